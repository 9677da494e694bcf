import { Listeners } from "../base/listeners.ts";
import type { HostEvent } from "../host/host.ts";
import { configOf, recordSpending, type TaskContext } from "./context.ts";
import { TaskRunner } from "./runner.ts";
import { budgetQuestion } from "./steps.ts";
import { isActive, isClosed, questionOf, type Task } from "./task.ts";

const DAY = 24 * 60 * 60_000;

/** Keeps a runner for each open task, hands it its soldier's reports, and starts queued tasks in their turn. */
export class Scheduler {
  readonly activityChanged = new Listeners<[taskId: string]>();
  readonly #engine: TaskContext;
  readonly #runners = new Map<string, TaskRunner>();

  constructor(engine: TaskContext) {
    this.#engine = engine;
    engine.store.changed.add((task, before) => this.#onChange(task, before));
    engine.host.events.add((event) => this.#onHostEvent(event));
    engine.environments.learned.add(() => {
      this.#updateSoldiers();
      this.startQueued();
    });
  }

  start(): void {
    this.#engine.store.offerWakes();
    for (const task of this.#engine.store.working()) {
      // The ledger writes a moment after the task does, so a crash can come between them.
      if (Date.now() - task.changedAt < DAY) recordSpending(this.#engine, task);
      this.runner(task.id).catchUp();
      this.#engine.taskCamps.syncSoon(task.id);
    }
    this.startQueued();
  }

  close(): void {
    for (const runner of this.#runners.values()) runner.close();
  }

  runner(id: string): TaskRunner {
    const runner = this.#runners.get(id) ?? new TaskRunner(this.#engine, id, () => this.activityChanged.emit(id));
    this.#runners.set(id, runner);
    return runner;
  }

  dismiss(id: string): void {
    this.#runners.get(id)?.close();
    this.#runners.delete(id);
    this.#engine.taskCamps.forget(id);
  }

  activity(task: Task): string | null {
    if (task.attachedBy) return "attached by the person";
    const runner = this.#runners.get(task.id);
    if (task.state.status !== "queued" || runner?.activity) return runner?.activity ?? null;
    if (runner?.isAdmitted) return "making its camp";
    const awaited = this.#earlier(task).filter((other) => !hasWork(other));
    return awaited.length > 0
      ? `waiting for ${awaited.map((other) => other.id).join(", ")}`
      : "waiting for a free soldier";
  }

  /** Starts whatever no longer has a reason to wait. */
  startQueued(): void {
    const tasks = this.#engine.store.working();
    const soldiers = new Map<string, number>();
    const countSoldier = ({ projectId }: Task): void =>
      void soldiers.set(projectId, (soldiers.get(projectId) ?? 0) + 1);
    for (const task of tasks) {
      if (task.state.status === "running" || (isActive(task) && this.runner(task.id).isAdmitted)) countSoldier(task);
    }
    const full = new Set<string>();
    const hasRoom = (task: Task): boolean => {
      const { projectId } = task;
      if (!full.has(projectId) && (soldiers.get(projectId) ?? 0) >= configOf(this.#engine, task).maxSoldiers)
        full.add(projectId);
      return !full.has(projectId);
    };
    for (const task of tasks) {
      try {
        if (this.#admit(task, hasRoom)) countSoldier(task);
      } catch (error) {
        this.#engine.log.problem(`Could not start task ${task.id}`, error);
      }
    }
  }

  #admit(task: Task, hasRoom: (task: Task) => boolean): boolean {
    const { store } = this.#engine;
    if (this.#canResume(task)) {
      this.runner(task.id).enqueue(
        (latest) => void (this.#canResume(latest) && store.apply(task.id, { type: "resumed" })),
      );
    }
    if (task.state.status !== "queued" || this.runner(task.id).isAdmitted) return false;
    const runner = this.runner(task.id);
    const earlier = this.#earlier(task);
    const lost = earlier.find((other) => !hasWork(other) && !isActive(other) && !questionOf(other));
    if (lost) {
      const advice = isClosed(lost) ? "Dispatch it anew without --after." : "Have that one finished first.";
      const reason = `A task that it comes after is ${lost.state.status}, so it has nothing to start on. ${advice}`;
      runner.enqueue(
        (latest) =>
          void (latest.state === task.state && store.apply(task.id, { type: "failed", cause: "after", reason })),
      );
      return false;
    }
    if (!earlier.every(hasWork) || !hasRoom(task)) return false;
    runner.admit();
    return true;
  }

  #canResume(task: Task): boolean {
    const question = questionOf(task);
    if (question?.kind === "environment") return this.#engine.environments.lookUp(task.origin) !== undefined;
    return question?.kind === "budget" && !budgetQuestion(this.#engine, task);
  }

  #earlier(task: Task): Task[] {
    return task.after.flatMap((id) => this.#engine.store.find(id) ?? []);
  }

  #onHostEvent(event: HostEvent): void {
    if (event.type === "disconnected") {
      for (const runner of this.#runners.values()) runner.catchUp();
      return;
    }
    const [runner, task] = [this.#runners.get(event.task), this.#engine.store.find(event.task)];
    const report = task && runner?.soldier.accept(task, event);
    if (task && report) runner?.events.handle(task, report);
  }

  #updateSoldiers(): void {
    for (const task of this.#engine.store.working()) {
      const updating = this.#runners.get(task.id)?.soldier.update(task);
      updating?.catch((error) => this.#engine.log.problem(`Could not update the soldier of task ${task.id}`, error));
    }
  }

  #onChange(task: Task, before: Task | undefined): void {
    if (isClosed(task) && !task.pendingCleanup) this.dismiss(task.id);
    // A new task is started by `Tasks.dispatch`.
    if (!before || task.state.status === before.state.status) return;
    if (task.state.status !== "queued") {
      const runner = this.#runners.get(task.id);
      if (runner) runner.isAdmitted = false;
    }
    // A wake is on its way, and goes before the next task's start.
    if (isActive(task)) this.startQueued();
    else setImmediate(() => this.startQueued());
  }
}

function hasWork({ state }: Task): boolean {
  return state.status === "done" || state.status === "shipped" || state.status === "landed";
}
