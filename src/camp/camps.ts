import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { Log } from "../base/log.ts";
import type { Configs } from "../config/configs.ts";
import { unifiedDiff } from "../git/commits.ts";
import { branchRef, resolveCommit } from "../git/refs.ts";
import { snapshotTree } from "../git/snapshot.ts";
import { readStatus } from "../git/status.ts";
import { readWork } from "../git/work.ts";
import { linkWorktree, removeFolder, worktreeGitDir } from "../git/worktree.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { Project, Projects } from "../project/projects.ts";
import { unlessMissing } from "../store/files.ts";
import { branchName, branchOff } from "./branch.ts";
import type { Camp, CampFacts, StartPoint } from "./camp.ts";
import { Inspector } from "./inspector.ts";
import { Outfit, type OutfitOptions } from "./outfit.ts";
import { diskUse, Pool } from "./pool.ts";
import { latestRescue } from "./rescue.ts";
import { setupFingerprint, setupInputMatcher } from "./setup.ts";
import { isClean, type Slot, Slots, withoutLeavings } from "./slots.ts";
import { startingCommit, survey } from "./start-point.ts";
import { assess, dropBranch, mend, refuseToLose, type Stake, secure } from "./strike.ts";

export type { ProjectContext };

export interface PitchOrder {
  taskId: string;
  title: string;
  startPoint: StartPoint;
  /** Commits of other tasks to start on top of, merged if there are several. */
  onTopOf: string[];
  /** Called with each spare camp made for this project, to open it in the soldiers' harness. */
  warm(path: string): Promise<void>;
  progress(text: string): void;
  signal: AbortSignal;
}

export interface PoolSummary {
  spares: number;
  inUse: number;
  bytes: number;
}

interface CampDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
}

export class Camps {
  readonly #deps: CampDeps;
  readonly #slots: Slots;
  readonly #pool: Pool;
  readonly #inspector: Inspector;

  constructor(deps: CampDeps) {
    this.#deps = deps;
    this.#slots = new Slots(deps);
    this.#pool = new Pool(deps, this.#slots);
    this.#inspector = new Inspector(this.#slots);
  }

  /** Checks that a task can start here, and on which branch. It makes no camp and no branch. */
  survey(context: ProjectContext, wish: { base?: string; withChanges: boolean }): Promise<StartPoint> {
    return survey(context, wish);
  }

  /** Whether the person's checkout has uncommitted changes. */
  async hasChanges(context: ProjectContext): Promise<boolean> {
    // On one thread, as a soldier is starting at that moment.
    const status = [
      "-c",
      "core.preloadIndex=false",
      "status",
      "--porcelain",
      "--untracked-files=normal",
      "--no-renames",
    ];
    return (await gitOf(context).run(status)) !== "";
  }

  /**
   * A camp for the task, set up, on its own branch at the base's present tip. After a crash, a second call for the same
   * task finishes the job. On failure or abort it leaves no camp or branch; a failed set-up throws `setup_failed`.
   */
  async pitch(
    context: ProjectContext,
    { taskId, title, startPoint, onTopOf, warm, progress, signal }: PitchOrder,
  ): Promise<Camp> {
    const { project } = context;
    const config = this.#deps.configs.lastGood(project, context.env);
    await this.abandon(context, { taskId, title, startPoint });
    if (config.camp.setup && this.#pool.isSettingUp(project.id)) progress("Waiting for a spare camp's set-up");
    const slot = await this.#pool.take(context, signal);
    try {
      const starting = startingCommit(context, startPoint, onTopOf, signal);
      await new Outfit(this.#slots, slot, context, { signal, progress }).prepare(starting, config);
      const start = await starting;
      signal.throwIfAborted();
      this.#slots.update(slot, { holder: taskId });
      const branch = await branchOff(gitOf(context).at(slot.path), branchName(taskId, title));
      this.#pool.expect({ context, base: startPoint.base, warm });
      return describe(project, slot, { branch, base: startPoint.base, baseCommit: start });
    } catch (error) {
      // A spare that was only read is as good as before.
      if (slot.holder || !isClean(slot)) await this.#pool.discard(context, slot);
      throw error;
    } finally {
      this.#pool.release(slot);
    }
  }

  /** Gives back a camp that was pitched for a task, if a crash kept the task from recording it. */
  async abandon(
    context: ProjectContext,
    { taskId, title, startPoint }: Pick<PitchOrder, "taskId" | "title" | "startPoint">,
  ): Promise<void> {
    const slot = this.#slots.of(context.project.id).find(({ holder }) => holder === taskId);
    if (!slot?.commit) return;
    const start = { branch: branchName(taskId, title), base: startPoint.base, baseCommit: slot.commit };
    await this.strike(context, taskId, describe(context.project, slot, start));
  }

  /** The facts for a task's proof. It is on the way to a wake, and takes no lock. */
  inspect(context: ProjectContext, camp: Camp): Promise<CampFacts> {
    return this.#inspector.inspect(context, camp);
  }

  /** Reads a soldier's new commits ahead of time, so that `inspect` has less to do. Cheap where there are none. */
  anticipate(context: ProjectContext, camp: Camp): void {
    this.#inspector.anticipate(context, camp);
  }

  /** The task's work as a unified diff from `baseCommit`, uncommitted and untracked files included. */
  async diff(context: ProjectContext, camp: Camp): Promise<string> {
    const exists = await mend(context, camp);
    const git = exists ? gitOf(context).at(camp.path) : gitOf(context);
    const head = exists ? "HEAD" : branchRef(camp.branch);
    const [{ start }, status] = await Promise.all([readWork(git, head, camp), exists ? readStatus(git) : undefined]);
    const dirty = status?.dirty ?? [];
    const work = new Set(withoutLeavings(this.#slots.at(camp.path), dirty));
    const without = dirty.filter((path) => path.endsWith("/") || !work.has(path));
    return unifiedDiff(git, start ?? camp.baseCommit, work.size > 0 ? await snapshotTree(git, { without }) : head);
  }

  /** The diff between two commits, for a task whose camp is gone. */
  diffCommits(context: ProjectContext, from: string, to: string): Promise<string> {
    return unifiedDiff(gitOf(context), from, to);
  }

  /** Makes a camp that was deleted by hand again, at the same path, from its branch. Does nothing to a sound one. */
  async restore(context: ProjectContext, taskId: string, camp: Camp): Promise<Camp> {
    const { project } = context;
    const known = this.#slots.at(camp.path);
    // A task's own camp is only ever half made if a crash cut an earlier restore short.
    if ((known && !isClean(known)) || !(await mend(context, camp))) {
      const slot = known ?? this.#adopt(project, taskId, camp);
      const tip = await resolveCommit(gitOf(context), branchRef(camp.branch));
      const config = this.#deps.configs.lastGood(project, context.env);
      try {
        await new Outfit(this.#slots, slot, context).prepare(tip ?? camp.baseCommit, config);
        await gitOf(context)
          .at(camp.path)
          .run(["switch", "--quiet", ...(tip ? [] : ["--create"]), camp.branch]);
      } catch (error) {
        await removeFolder(camp.path);
        throw error;
      }
    }
    const port = this.#slots.at(camp.path)?.port ?? camp.port;
    return { ...camp, port, gitDir: worktreeGitDir(project, camp.path) };
  }

  /** Throws `camp_dirty` or `unlanded` if striking would remove work that has not landed. */
  async assertLanded(context: ProjectContext, camp: Camp): Promise<void> {
    const slot = this.#slots.at(camp.path);
    refuseToLose(await assess(context, camp, { slot, inCamp: true }), camp, slot?.holder ?? undefined);
  }

  /**
   * Gives a camp back. Work that has not landed is first kept under `refs/vx/rescue/`, and that ref is returned.
   * `landedHead` is a head that is known to have landed. Safe to repeat, also once the path serves another task.
   */
  async strike(
    context: ProjectContext,
    taskId: string,
    camp: Camp,
    options: { landedHead?: string; throwaway?: boolean } = {},
  ): Promise<{ rescueRef: string | null }> {
    const { project } = context;
    const known = this.#slots.at(camp.path) ?? (existsSync(camp.path) ? this.#adopt(project, taskId, camp) : undefined);
    const slot = known?.holder === taskId ? known : undefined;
    const stake = await assess(context, camp, { slot, inCamp: slot !== undefined, landedHead: options.landedHead });
    const rescueRef = options.throwaway ? null : await secure(context, taskId, stake);
    if (slot?.holder === taskId) await this.#recycle(context, slot, camp, stake);
    await dropBranch(context, camp.branch, stake.tip);
    this.#pool.tendSoon(project.id);
    // A strike that a crash cut short may have done the rescue already.
    return { rescueRef: rescueRef ?? (slot ? null : await latestRescue(gitOf(context), taskId)) };
  }

  /** Lends a camp that is set up on exactly one commit's tree, with HEAD detached. What is left in it is thrown away. */
  async borrow<Result>(
    context: ProjectContext,
    commit: string,
    use: (camp: Pick<Camp, "path" | "port">) => Promise<Result>,
    options: OutfitOptions = {},
  ): Promise<Result> {
    const config = this.#deps.configs.lastGood(context.project, context.env);
    const slot = await this.#pool.take(context, options.signal);
    try {
      await new Outfit(this.#slots, slot, context, options).prepare(commit, config);
      this.#slots.update(slot, { state: "used" });
      // A set-up that rewrites tracked files must not change what is judged.
      if (Object.keys(slot.leavings).length > 0) await gitOf(context).at(slot.path).run(["reset", "--quiet", "--hard"]);
      const result = await use(slot);
      this.#pool.scrubSoon(context, slot, commit);
      return result;
    } finally {
      this.#pool.release(slot);
      this.#pool.tendSoon(context.project.id);
    }
  }

  /** Brings the project's spare camps up to date now, and resolves when they are ready. */
  tend(projectId: string): Promise<void> {
    return this.#pool.tend(projectId);
  }

  /** Keeps camps ready for `count` tasks that `owner` will soon start at once. 0 withdraws that. */
  forecast(projectId: string, owner: string, count: number): void {
    this.#pool.forecast(projectId, owner, count);
  }

  /** Has the spare camps follow a base that has moved, in the background. */
  tendSoon(projectId: string): void {
    this.#pool.tendSoon(projectId);
  }

  async pool(project: Project): Promise<PoolSummary> {
    const slots = this.#slots.of(project.id);
    const inUse = slots.filter((slot) => slot.holder !== null).length;
    const bytes = slots.length > 0 ? await diskUse(this.#deps.projects.campsDirectory(project.id)) : 0;
    return { spares: slots.length - inUse, inUse, bytes };
  }

  /** Removes the project's spare camps, for `vx uninstall`. */
  async clear(context: ProjectContext): Promise<void> {
    await this.#pool.rest(context.project.id);
    await this.#pool.trim(context, 0);
    await this.#pool.emptyTrash();
  }

  /** The paths of camps held by no task in `taskIds`. */
  orphans(projectId: string, taskIds: string[]): string[] {
    const folder = this.#deps.projects.campsDirectory(projectId);
    return (unlessMissing(() => readdirSync(folder)) ?? [])
      .map((name) => join(folder, name))
      .filter((path) => {
        const slot = this.#slots.at(path);
        return slot ? slot.holder !== null && !taskIds.includes(slot.holder) : existsSync(join(path, ".git"));
      });
  }

  start(): void {
    void this.#pool.emptyTrash();
    this.#deps.projects.moved.add((project) => {
      for (const slot of this.#slots.of(project.id)) linkWorktree(project, slot.path);
    });
  }

  /** Ends the work on spare camps. */
  stop(): Promise<void> {
    return this.#pool.rest();
  }

  async #recycle(context: ProjectContext, slot: Slot, camp: Camp, { unsaved, dirty }: Stake): Promise<void> {
    const config = this.#deps.configs.lastGood(context.project, context.env);
    // A soldier that changed set-up's inputs has most likely installed other dependencies too.
    const isIntact =
      unsaved?.head &&
      !dirty.some(setupInputMatcher(config.camp)) &&
      slot.setup === (await setupFingerprint(gitOf(context), unsaved.head, slot.copied, config.camp));
    // While the camp has the task's branch checked out, that cannot be deleted, and a crash would leave it for good.
    const head = unsaved?.head ?? camp.baseCommit;
    if (unsaved) await unsaved.git.run(["update-ref", "--no-deref", "HEAD", head]);
    const idle = this.#slots.of(slot.project).filter(({ holder }) => holder === null);
    if (!unsaved || idle.length >= this.#pool.bounds(slot.project, config).kept)
      return this.#pool.discard(context, slot);
    this.#pool.reserve(slot);
    try {
      this.#slots.update(slot, {
        holder: null,
        state: "used",
        setup: isIntact ? slot.setup : null,
        struckAt: Date.now(),
      });
      await new Outfit(this.#slots, slot, context)
        .scrub(camp.baseCommit)
        .catch(() => this.#pool.discard(context, slot));
    } finally {
      this.#pool.release(slot);
    }
  }

  /** Makes the record of a camp again, after it was damaged. */
  #adopt(project: Project, taskId: string, { path, port, baseCommit }: Camp): Slot {
    return this.#slots.add(project.id, taskId, {
      name: basename(path),
      path,
      port,
      state: "ready",
      commit: baseCommit,
    });
  }
}

function describe(project: Project, { path, port }: Slot, start: Pick<Camp, "branch" | "base" | "baseCommit">): Camp {
  return { path, ...start, gitDir: worktreeGitDir(project, path), port };
}
