import { VxError } from "../../base/error.ts";
import type { Listeners } from "../../base/listeners.ts";
import { oneLine } from "../../base/text.ts";
import { requireBranch } from "../../git/refs.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import type { Task } from "../../task/task.ts";
import { commitsChange, revertChange } from "./change.ts";
import { runChecks } from "./checks.ts";
import { type LandingCaller, type LandingReport, type MissionDeps, Missions } from "./missions.ts";
import { type CheckRun, type Checks, type Landed, type LandingOutcome, type LandOptions, refusal } from "./outcome.ts";
import { noteOf } from "./policy.ts";
import { MergeQueue } from "./queue.ts";
import { Yolo } from "./yolo.ts";

/** Everything that puts work on a base branch, or takes it off again. No method rejects for work that does not land. */
export class Landing {
  /** The merge queue has changed. */
  readonly changed: Listeners;
  readonly #deps: MissionDeps;
  readonly #queue: MergeQueue;
  readonly #missions: Missions;
  readonly #yolo: Yolo;
  #landShipped: ((task: Task) => Promise<unknown> | undefined) | undefined;

  constructor(deps: MissionDeps) {
    this.#deps = deps;
    this.#queue = new MergeQueue(deps);
    this.#yolo = new Yolo(deps);
    this.#missions = new Missions(deps, this.#queue, this.#yolo);
    this.changed = this.#queue.changed;
  }

  /** Called once at each start, just before the tasks'. */
  start(): void {
    this.#missions.start();
  }

  /** Until this resolves, just after a start, a task that has landed may still read as `done`. */
  get ready(): Promise<unknown> {
    return this.#missions.ready;
  }

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return this.#queue.busy || this.#missions.busy;
  }

  /** What is in a project's merge queue, in order, and what is being done with it. */
  queue(projectId: string): { id: string; step: string }[] {
    return this.#queue.list(projectId);
  }

  /** `vx land` of one task. Calls made in one tick go as one batch. A setback goes back to the soldier. */
  async land(task: Task, caller: LandingCaller): Promise<LandingReport> {
    if (task.owner && task.state.status !== "landed") {
      const { kind, id } = task.owner;
      const hint = `See where that stands with \`vx status\`, and land all of it with \`vx land ${id}\`.`;
      return { outcome: refusal(new VxError("task_owned", `It belongs to ${kind} ${id}.`, { hint })) };
    }
    const { undoneBy } = noteOf(task);
    if (undoneBy) return { outcome: refusal(nothingToUndo(task, undoneBy)) };
    const merging = task.state.status === "shipped" ? this.#landShipped?.(task) : undefined;
    if (merging) {
      caller.progress?.("Merging its pull request");
      return merging.then(() => this.#merged(task.id)).catch((error) => ({ outcome: refusal(error) }));
    }
    return this.#missions.land(task.id, { caller, repairs: true });
  }

  /** Takes over `vx land` of a shipped task, and marks it landed. Where it returns undefined, the queue lands the task. */
  onShipped(land: (task: Task) => Promise<unknown> | undefined): void {
    this.#landShipped = land;
  }

  /** Keeps tasks from landing by themselves, such as those on their way to a pull request. */
  exempt(isExempt: (task: Task) => boolean): void {
    this.#missions.exempt(isExempt);
  }

  /** Lands a task's proved head on its base and strikes its camp. If it does not land, the task is left as it is. */
  async landTask(taskId: string, options?: LandOptions): Promise<LandingOutcome> {
    return (await this.#missions.land(taskId, { repairs: false }, options)).outcome;
  }

  /** `vx land --undo` of one task, which stays `landed`. */
  async undoTask(task: Task, { env, progress }: LandingCaller): Promise<LandingOutcome> {
    const { tasks } = this.#deps;
    const { landed, undoneBy } = noteOf(task);
    if (task.state.status !== "landed" || !landed || undoneBy) return refusal(nothingToUndo(task, undoneBy));
    const context = { ...tasks.context(task), env };
    const outcome = await this.undo(context, task, landed, { progress });
    if (outcome.result === "landed") this.#missions.note(task.id, { undoneBy: outcome.landed.to });
    this.#queue.journal.remove(undoId(task.id));
    return outcome;
  }

  /** Lands a branch's commits past `baseCommit`. Safe to repeat after a crash; call `forget` once it is recorded. */
  async landBranch(
    context: ProjectContext,
    { id, branch, base, baseCommit }: { id: string; branch: string; base: string; baseCommit: string },
    options: LandOptions = {},
  ): Promise<LandingOutcome> {
    const git = gitOf(context);
    const tip = async () => (await requireBranch(git, branch)).tip;
    const earlier = await this.#queue.journal.recover(context, id);
    if (earlier && earlier.head === (await tip().catch(() => earlier.head))) return landedOutcome(earlier.landed);
    const read = async () => commitsChange(git, await tip(), { base, baseCommit });
    return (await this.#queue.submit({ ...options, id, context, base, read })).outcome;
  }

  /** Adds one commit that reverts a landing, checked like any other. Call `forget` once it is recorded. */
  async undo(
    context: ProjectContext,
    subject: { id: string; title: string },
    landed: Landed,
    options: LandOptions = {},
  ): Promise<LandingOutcome> {
    const id = undoId(subject.id);
    const earlier = await this.#queue.journal.recover(context, id);
    if (earlier) return landedOutcome(earlier.landed);
    const range = `${landed.from.slice(0, 12)}..${landed.to.slice(0, 12)}`;
    const message = `Revert "${oneLine(subject.title, 60)}"\n\nThis reverts ${range}, which landed ${subject.id}.\n`;
    const read = async () => revertChange(gitOf(context), landed, message);
    return (await this.#queue.submit({ ...options, id, context, base: landed.base, read })).outcome;
  }

  /** A branch's landing that went through just before a crash. */
  async recovered(context: ProjectContext, id: string): Promise<Landed | undefined> {
    return (await this.#queue.journal.recover(context, id))?.landed;
  }

  /** Says that a branch's landing, or its undoing, is now in its owner's record. */
  forget(id: string): void {
    for (const key of [id, undoId(id)]) this.#queue.journal.remove(key);
  }

  /** Runs only these checks, on exactly one commit's tree, until one fails. */
  check(
    context: ProjectContext,
    commit: string,
    checks: Checks,
    options?: Omit<LandOptions, "checks">,
  ): Promise<CheckRun[]> {
    return runChecks(this.#deps, context, commit, Object.entries(checks), options);
  }

  isYolo(projectId: string): boolean {
    return this.#yolo.since(projectId) !== undefined;
  }

  setYolo(projectId: string, on: boolean): void {
    this.#yolo.turn(projectId, on);
    this.#missions.reconsider();
    this.changed.emit();
  }

  #merged(id: string): LandingReport {
    const { state, startPoint } = this.#deps.tasks.get(id);
    if (state.status !== "landed") {
      throw new VxError("not_merged", "Its pull request is not merged yet.", {
        hint: `Follow it with \`vx status ${id}\`.`,
      });
    }
    return { outcome: landedOutcome({ base: startPoint.base, from: state.commit, to: state.commit }), merged: true };
  }
}

function undoId(id: string): string {
  return `undo-${id}`;
}

function landedOutcome(landed: Landed): LandingOutcome {
  return { result: "landed", landed, checks: [] };
}

function nothingToUndo({ id, state }: Task, undoneBy: string | undefined): VxError {
  if (undoneBy) {
    return new VxError("already_undone", `Its landing has been reverted, by ${undoneBy.slice(0, 7)}.`, {
      hint: `\`git revert ${undoneBy.slice(0, 7)}\` brings the work back.`,
    });
  }
  if (state.status === "landed") {
    return new VxError("not_landed_here", "It landed through a pull request.", {
      hint: `Revert that, or run \`git revert ${state.commit.slice(0, 7)}\`.`,
    });
  }
  return new VxError("not_landed", `It is ${state.status}, so there is no landing to undo.`, {
    hint: `See \`vx status ${id}\`.`,
  });
}
