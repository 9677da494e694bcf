import { VxError } from "../../base/error.ts";
import type { Listeners } from "../../base/listeners.ts";
import { oneLine } from "../../base/text.ts";
import { followBranch, requireBranch } from "../../git/refs.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import type { Yolo } from "../../project/yolo.ts";
import { activeRequest, inProgress } from "../../task/delivery.ts";
import type { Task } from "../../task/task.ts";
import { commitsChange, revertChange } from "./change.ts";
import { type Landed, type LandingOutcome, type LandOptions, refusal } from "./outcome.ts";
import { assertLandable } from "./policy.ts";
import { MergeQueue } from "./queue.ts";
import { type LandingCaller, type LandingDeps, type LandingReport, TaskLandings } from "./task-landings.ts";

/** Everything that puts work on a base branch, or takes it off again. No method rejects for work that does not land. */
export class Landing {
  /** The merge queue has changed. */
  readonly changed: Listeners;
  readonly #deps: LandingDeps & { yolo: Yolo };
  readonly #queue: MergeQueue;
  readonly #tasks: TaskLandings;

  constructor(deps: LandingDeps & { yolo: Yolo }) {
    this.#deps = deps;
    this.#queue = new MergeQueue(deps);
    this.#tasks = new TaskLandings(deps, this.#queue);
    this.changed = this.#queue.changed;
  }

  start(): void {
    this.#tasks.start();
  }

  /** Until this resolves, just after a start, a task that has landed may still read as `done`. */
  get ready(): Promise<unknown> {
    return this.#tasks.ready;
  }

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return this.#queue.busy || this.#tasks.busy;
  }

  /** What is in a project's merge queue, in order, and what is being done with it. */
  queue(projectId: string): { id: string; step: string }[] {
    return this.#queue.list(projectId);
  }

  /** `vx land` of one task. Calls made in one tick go as one batch. A conflict or failed check goes back to the soldier. */
  async land(task: Task, caller: LandingCaller): Promise<LandingReport> {
    if (task.owner && task.state.status !== "landed") {
      const { kind, id } = task.owner;
      const hint = `See where that stands with \`vx status\`, and land all of it with \`vx land ${id}\`.`;
      return { outcome: refusal(new VxError("task_owned", `It belongs to ${kind} ${id}.`, { hint })) };
    }
    return undoneBy(task) ? { outcome: refusal(nothingToUndo(task)) } : this.#tasks.land(task.id, caller);
  }

  /** For `vx land --onto`: makes another branch the task's base. Only its own commits will land there. */
  async changeBase(task: Task, name: string): Promise<void> {
    const { tasks } = this.#deps;
    if (task.state.status === "landed" || task.owner || task.startPoint.base === name) return;
    assertLandable(task);
    const { tip } = await requireBranch(gitOf(tasks.context(task)), name);
    if (inProgress(tasks.get(task.id))?.state !== "waiting" && activeRequest(tasks.get(task.id))) {
      throw new VxError("task_landing", `It is being landed on ${task.startPoint.base}.`, {
        hint: `Call that off with \`vx stop ${task.id}\`, then land it again.`,
      });
    }
    await tasks.camps.get(task.id).changeBase({ name, tip });
  }

  /** Lands a campaign's task on its base and strikes its camp. If it does not land, the task is left as it is. */
  async landTask(taskId: string, options?: LandOptions): Promise<LandingOutcome> {
    return (await this.#tasks.land(taskId, undefined, options)).outcome;
  }

  /** `vx land --undo` of one task, which stays `landed`. */
  async undoTask(task: Task, { env, progress }: LandingCaller): Promise<LandingOutcome> {
    const { tasks } = this.#deps;
    const { state, delivery, startPoint } = task;
    const isUndoable = delivery?.state === "landed" && delivery.via === "queue" && !delivery.undoneBy;
    if (state.status !== "landed" || !isUndoable) return refusal(nothingToUndo(task));
    const landed = { base: startPoint.base, from: state.from ?? state.commit, to: state.commit };
    const outcome = await this.undo({ ...tasks.context(task), env }, task, landed, { progress });
    if (outcome.result === "landed") tasks.deliver(task.id, { type: "landing_undone", by: outcome.landed.to });
    this.#queue.journal.remove(undoId(task.id));
    return outcome;
  }

  /** Lands a branch's commits past `baseCommit`. Safe to repeat after a crash; call `forget` once it is recorded. */
  async landBranch(
    context: ProjectContext,
    { id, branch, base: named, baseCommit }: { id: string; branch: string; base: string; baseCommit: string },
    options: LandOptions = {},
  ): Promise<LandingOutcome> {
    const git = gitOf(context);
    const base = await currentName(context, named);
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
    return (await this.#queue.submit({ ...options, id, context, base: await currentName(context, landed.base), read }))
      .outcome;
  }

  /** A branch's landing that went through just before a crash. */
  async recovered(context: ProjectContext, id: string): Promise<Landed | undefined> {
    return (await this.#queue.journal.recover(context, id))?.landed;
  }

  /** Says that a branch's landing, or its undoing, is now in its owner's record. */
  forget(id: string): void {
    for (const key of [id, undoId(id)]) this.#queue.journal.remove(key);
  }

  /** Turning it off also calls off the landings that it began. */
  setYolo(projectId: string, on: boolean): void {
    const { yolo, tasks } = this.#deps;
    yolo.turn(projectId, on);
    for (const task of on ? [] : tasks.open(projectId)) {
      const isYolos = activeRequest(task)?.by === "yolo" && task.delivery?.state !== "landing";
      if (isYolos) tasks.deliver(task.id, { type: "delivery_cancelled" });
    }
    this.changed.emit();
  }
}

/** The name that a base has now. One that is gone keeps its name, which the queue then reports. */
async function currentName(context: ProjectContext, base: string): Promise<string> {
  return (await followBranch(gitOf(context), context.project.commonDir, base))?.name ?? base;
}

function undoneBy({ delivery }: Task): string | null {
  return delivery?.state === "landed" ? delivery.undoneBy : null;
}

function undoId(id: string): string {
  return `undo-${id}`;
}

function landedOutcome(landed: Landed): LandingOutcome {
  return { result: "landed", landed, checks: [] };
}

function nothingToUndo(task: Task): VxError {
  const { id, state } = task;
  const revert = undoneBy(task);
  if (revert) {
    return new VxError("already_undone", `Its landing has been reverted, by ${revert.slice(0, 7)}.`, {
      hint: `\`git revert ${revert.slice(0, 7)}\` brings the work back.`,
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
