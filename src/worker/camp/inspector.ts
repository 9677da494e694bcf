import { unifiedDiff } from "../../git/commits.ts";
import { Git } from "../../git/git.ts";
import { findCheckout } from "../../git/repository.ts";
import { snapshotTree } from "../../git/snapshot.ts";
import { operationUnderWay, readStatus } from "../../git/status.ts";
import { type Bounds, readWork, type Work } from "../../git/work.ts";
import type { CampFacts, CampRef } from "../../host/camps.ts";
import { peekCampBranch } from "./branches.ts";
import { conditionOf, type OpenCamp, openCamp } from "./condition.ts";
import { findIgnoredWork } from "./ignored.ts";
import { type CampRecord, type CampRecords, withoutSetupFiles } from "./records.ts";

/** Reads the facts for a task's proof. It remembers what each camp's commits change, which leaves one `git status`. */
export class Inspector {
  readonly #records: CampRecords;
  readonly #known = new WeakMap<CampRecord, { key: string; work: Promise<Work> }>();

  constructor(records: CampRecords) {
    this.#records = records;
  }

  /** It is on the way to every wake, and takes no lock. */
  async inspect(camp: CampRef): Promise<CampFacts> {
    const opened = await openCamp(this.#records, camp);
    if (!opened) return { exists: false };
    const { git, record } = opened;
    const reading = readStatus(git, { withIgnored: true });
    this.readAhead(camp);
    const { head, branch, dirty, ignored } = await reading;
    const { changedPaths, stat } = await this.#work(opened, camp, head ?? camp.baseCommit);
    const operation = operationUnderWay(findCheckout(record.path)?.gitDir ?? record.path);
    const offBranch = branch === camp.branch && head ? null : `HEAD is not on the task's branch, ${camp.branch}`;
    return {
      exists: true,
      head: head ?? camp.baseCommit,
      dirtyPaths: withoutSetupFiles(record, dirty),
      ignoredFiles: findIgnoredWork(record, ignored).files,
      unfinished: operation ? `a ${operation} is under way` : offBranch,
      changedPaths,
      stat,
    };
  }

  /** Starts to read a soldier's new commits, so that `inspect` has less to do. Returns the tip of the task's branch. */
  readAhead(camp: CampRef): string | undefined {
    const record = this.#records.find(camp);
    const tip = record && conditionOf(record) === "sound" ? peekCampBranch(record.path, camp.branch) : undefined;
    if (!record || !tip) return undefined;
    // Whatever fails here fails again in `inspect`, which reports it.
    this.#work({ record, git: new Git(record.path, camp.env), isWorktree: false }, camp, tip).catch(() => {});
    return tip;
  }

  async diff(camp: CampRef): Promise<string | null> {
    const opened = await openCamp(this.#records, camp);
    if (!opened) return null;
    const { git, record } = opened;
    const { head, dirty, misreported } = await readStatus(git);
    const tip = head ?? camp.baseCommit;
    const { start = tip } = await this.#work(opened, camp, tip);
    const work = new Set(withoutSetupFiles(record, dirty));
    const without = [...misreported, ...dirty.filter((path) => path.endsWith("/") || !work.has(path))];
    return unifiedDiff(git, start, work.size > 0 ? await snapshotTree(git, { without }) : tip);
  }

  #work({ record, git, isWorktree }: OpenCamp, { base, baseCommit, baseTips }: CampRef, head: string): Promise<Work> {
    const bounds: Bounds = { baseCommit, baseTips };
    // A worktree shares the person's base, and may have taken in any tip of it.
    if (isWorktree) return readWork(git, head, { ...bounds, base });
    const key = JSON.stringify([head, bounds]);
    const known = this.#known.get(record);
    if (known?.key === key) return known.work;
    const work = readWork(git, head, bounds);
    this.#known.set(record, { key, work });
    work.catch(() => this.#known.delete(record));
    return work;
  }
}
