import { peekBranch } from "../git/refs.ts";
import { operationUnderWay, readStatus } from "../git/status.ts";
import { readWork, type Work } from "../git/work.ts";
import { worktreeGitDir } from "../git/worktree.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { Camp, CampFacts } from "./camp.ts";
import { type Slot, type Slots, withoutLeavings } from "./slots.ts";
import { mend } from "./strike.ts";

/** Reads the facts for a task's proof. It remembers what each camp's commits change, which leaves one `git status`. */
export class Inspector {
  readonly #slots: Slots;
  readonly #known = new WeakMap<Slot, { key: string; work: Promise<Work> }>();

  constructor(slots: Slots) {
    this.#slots = slots;
  }

  async inspect(context: ProjectContext, camp: Camp): Promise<CampFacts> {
    const slot = this.#slots.at(camp.path);
    if (slot?.holder === null || !(await mend(context, camp))) return { exists: false };
    const reading = readStatus(gitOf(context).at(camp.path));
    this.anticipate(context, camp);
    const { head, branch, dirty } = await reading;
    const { changedPaths, stat } = await this.#work(context, camp, head ?? camp.baseCommit);
    const operation = operationUnderWay(worktreeGitDir(context.project, camp.path));
    const astray = branch === camp.branch && head ? null : `HEAD is not on the task's branch, ${camp.branch}`;
    return {
      exists: true,
      head: head ?? camp.baseCommit,
      dirtyPaths: withoutLeavings(slot, dirty),
      unfinished: operation ? `a ${operation} is under way` : astray,
      changedPaths,
      stat,
    };
  }

  anticipate(context: ProjectContext, camp: Camp): void {
    const { commonDir } = context.project;
    const head = peekBranch(commonDir, camp.branch);
    // Whatever fails here fails again in `inspect`, which reports it.
    if (head && peekBranch(commonDir, camp.base)) this.#work(context, camp, head).catch(() => {});
  }

  /** Which commits are the task's own depends on the base's tip too, so without that nothing is remembered. */
  #work(context: ProjectContext, camp: Camp, head: string): Promise<Work> {
    const slot = this.#slots.at(camp.path);
    const tip = peekBranch(context.project.commonDir, camp.base);
    const key = `${head} ${camp.baseCommit} ${tip}`;
    const known = slot && this.#known.get(slot);
    if (known?.key === key) return known.work;
    const work = readWork(gitOf(context).at(camp.path), head, camp);
    if (slot && tip) {
      this.#known.set(slot, { key, work });
      work.catch(() => this.#known.delete(slot));
    }
    return work;
  }
}
