import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import { unifiedDiff } from "../git/commits.ts";
import type { LogEntry } from "../harness/events.ts";
import type { Launch } from "../harness/soldier.ts";
import type { ProjectContext } from "../project/context.ts";
import { contextOf, gitOf } from "../project/context.ts";
import type { Notice } from "../wake/owed-wake.ts";
import * as commands from "./commands.ts";
import type { TaskContext, TaskDeps } from "./context.ts";
import type { DeliveryEvent, DeliveryRequest, Repair } from "./delivery.ts";
import { activeRequest, inProgress } from "./delivery.ts";
import type { TaskEvent } from "./machine.ts";
import { draftTask, type Requester, type TaskRequest } from "./request.ts";
import { Scheduler } from "./scheduler.ts";
import { keptLogs } from "./soldier-handle.ts";
import { awaitStart } from "./start.ts";
import { TaskStore } from "./store.ts";
import { isActive, isClosed, type Task } from "./task.ts";
import { TaskCamps } from "./task-camps.ts";

/** Everything that can be done with tasks. Methods take full ids; `resolve` turns what a person typed into one. */
export class Tasks {
  /** After each change to a record, usage included. Compare the two states to see a transition. */
  readonly changed: Listeners<[task: Task, before: Task | undefined]>;
  readonly announced: Listeners<[taskId: string, notice: Notice]>;
  readonly activityChanged: Listeners<[taskId: string]>;
  readonly logged = new Listeners<[taskId: string, entry: LogEntry]>();
  readonly camps: TaskCamps;
  readonly #engine: TaskContext;
  readonly #store: TaskStore;
  readonly #scheduler: Scheduler;

  constructor(deps: TaskDeps) {
    this.#store = new TaskStore(deps);
    this.camps = new TaskCamps(deps, this.#store);
    this.#engine = { ...deps, store: this.#store, taskCamps: this.camps, logged: this.logged };
    this.#scheduler = new Scheduler(this.#engine);
    this.changed = this.#store.changed;
    this.announced = this.#store.announced;
    this.activityChanged = this.#scheduler.activityChanged;
  }

  start(): void {
    this.#scheduler.start();
  }

  close(): void {
    this.#scheduler.close();
  }

  get busy(): boolean {
    return this.#store
      .working()
      .some((task) => isActive(task) || task.state.status === "blocked" || task.pendingCleanup);
  }

  /** Open or closed. */
  find(id: string): Task | undefined {
    return this.#store.find(id);
  }

  get(id: string): Task {
    return this.#store.get(id);
  }

  resolve(prefix: string, projectId?: string): Task {
    const ids = this.#store.matching(prefix.toLowerCase(), projectId);
    if (ids.length <= 1) return this.get(ids[0] ?? prefix);
    throw new VxError("ambiguous_task", `"${prefix}" starts ${ids.length} task ids: ${ids.slice(0, 8).join(", ")}.`, {
      hint: "Give more of the id.",
    });
  }

  /** Oldest first, of one project or of all. */
  open(projectId?: string): Task[] {
    return this.#store
      .working()
      .filter((task) => !isClosed(task) && (projectId === undefined || task.projectId === projectId));
  }

  /** Oldest first. It reads the project's whole archive. */
  closed(projectId: string): Task[] {
    return this.#store.closed(projectId);
  }

  damagedRecords(): string[] {
    return this.#store.damaged();
  }

  activity(task: Task): string | null {
    return this.#scheduler.activity(task);
  }

  /** The task's project, and its dispatcher's environment: the whole of it if it is known, else only its path variables. */
  context(task: Task): ProjectContext {
    return contextOf(this.#engine, task);
  }

  /** The whole environment of the task's dispatcher, or undefined after a restart until its next command. */
  environment(task: Task): Environment | undefined {
    return this.#engine.environments.lookUp(task.origin);
  }

  /** Checks the request and stores the task. It resolves with the task queued; the camp and the soldier follow. */
  async dispatch(request: TaskRequest, by: Requester): Promise<Task> {
    const existing = request.id === undefined ? undefined : this.find(request.id);
    if (existing) return existing;
    const task = await draftTask(this.#engine, request, by);
    // No branch holds the person's edits.
    if (task.startPoint.changes) await this.camps.holdStart(task);
    this.#store.add(task);
    this.#scheduler.startQueued();
    return task;
  }

  /**
   * Resolves once a new task is running or waits for its turn, and throws if it could not start. A task that got no
   * further than its record is then removed, unless `hasLeft` says that its dispatcher already holds the id.
   */
  started(id: string, hasLeft: () => boolean): Promise<Task> {
    return awaitStart(this.#engine, this.#scheduler, id, hasLeft);
  }

  /** Looks again at what waits for a free soldier or a budget, as the configuration may have changed. */
  reconsider(): void {
    this.#scheduler.startQueued();
  }

  /** Resolves once the task is neither queued nor running. */
  settled(id: string, signal?: AbortSignal): Promise<Task> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const task = this.get(id);
      if (!isActive(task)) return resolve(task);
      const stop = this.changed.add((changed) => {
        if (changed.id !== id || isActive(changed)) return;
        stop();
        resolve(changed);
      });
      signal?.addEventListener("abort", () => {
        stop();
        reject(signal.reason);
      });
    });
  }

  /** A follow-up, which sets the task running and calls off its landing. `from` is `vx` for the product's own. */
  prompt(id: string, text: string, from: "commander" | "vx", by?: Requester, attachments?: string[]): Promise<Task> {
    return this.#command(id, { by }, (command) =>
      commands.prompt(command, { type: "prompted", from, text, attachments }),
    );
  }

  /**
   * Sends finished work back to its soldier, to go on towards its goal once it is repaired. False if the delivery has
   * been called off meanwhile.
   */
  async sendBack(id: string, request: DeliveryRequest, { problem, text }: Repair, by?: Requester): Promise<boolean> {
    let isSent = false;
    await this.#command(id, { by }, (command) => {
      // A campaign follows its task's work up by itself, so it needs no delivery to be under way.
      if (request.by !== "owner" && activeRequest(command.task)?.goal !== request.goal) return;
      if (inProgress(command.task)?.state === "landing") this.#store.applyInMemory(id, { type: "checks_started" });
      const event = { type: "sent_back", goal: request.goal, by: request.by, problem, text } as const;
      commands.prompt({ ...command, task: this.get(id) }, event);
      isSent = true;
    });
    return isSent;
  }

  /** Answers a blocked task's question; null dismisses it. */
  decide(id: string, reply: string | null, by?: Requester): Promise<Task> {
    return this.#command(id, { by }, (command) => commands.decide(command, reply));
  }

  /** Calls off its delivery. It ends a settled task's leftover processes too, and leaves its status as it is. */
  stop(id: string): Promise<Task> {
    commands.assertOpen(this.get(id));
    return this.#command(id, { isUrgent: true }, async ({ runner, task: before }) => {
      commands.assertNotLanding(before);
      const task = this.#store.apply(id, { type: "stopped" });
      if (!task.pendingCleanup && !task.attachedBy) await runner.soldier.stop(task);
    });
  }

  redispatch(id: string, options: { fresh: boolean }, by?: Requester): Promise<Task> {
    return this.#command(id, { by }, (command) => commands.redispatch(command, options.fresh, by));
  }

  async strike(id: string, options: { discard: boolean }): Promise<Task> {
    const task = this.get(id);
    if (isClosed(task) && !task.pendingCleanup) return task;
    return this.#command(id, { isUrgent: true }, (command) => commands.strike(command, options.discard));
  }

  /** Finishes what a project's closed tasks still owe, before the project is forgotten. */
  async finishClosed(projectId: string): Promise<void> {
    for (const { id } of this.#store.working().filter((task) => task.projectId === projectId && isClosed(task))) {
      const { owedWake } = await this.strike(id, { discard: false });
      if (owedWake) this.#store.apply(id, { type: "wake_delivered", wake: owedWake.id });
    }
  }

  attach(id: string, pid: number): Promise<Launch> {
    commands.assertOpen(this.get(id));
    const runner = this.#scheduler.runner(id);
    return runner.run((task) => commands.attach({ engine: this.#engine, runner, task }, pid));
  }

  detach(id: string): Promise<Task> {
    return this.#command(id, {}, ({ runner, task }) => runner.detach(task));
  }

  /** How landing and shipping move a task's delivery on. */
  deliver(id: string, event: Extract<TaskEvent, { type: DeliveryEvent["type"] | "shipped" | "landing_undone" }>): Task {
    // A restart takes a delivery up again from `waiting`, so these two need no write of their own.
    if (event.type !== "checks_started" && event.type !== "base_moving") return this.#store.apply(id, event);
    this.#store.applyInMemory(id, event);
    return this.get(id);
  }

  /**
   * Records a landing before it returns, and resolves once the camp is struck. `head` is the task's own head that
   * landed: anything else in the camp is rescued. `notice` is a wake to owe for it.
   */
  async markLanded(id: string, landing: Omit<Extract<TaskEvent, { type: "landed" }>, "type">): Promise<Task> {
    const task = this.#store.apply(id, { type: "landed", ...landing });
    return task.pendingCleanup ? this.#command(id, {}, () => undefined) : task;
  }

  /** Owes the commander a wake about an open task, in place of any other, until its state next changes. */
  announce(id: string, notice: Notice): void {
    this.#store.announce(id, notice);
  }

  async log(id: string): Promise<LogEntry[]> {
    const task = this.get(id);
    return isClosed(task) && !task.pendingCleanup
      ? keptLogs(this.#engine, task)
      : this.#scheduler.runner(id).soldier.log(task);
  }

  async diff(id: string): Promise<string> {
    const task = this.get(id);
    if (!isClosed(task)) return this.camps.get(id).diff();
    const git = gitOf(this.context(task));
    const { state } = task;
    if (state.status === "landed" && state.from) return unifiedDiff(git, state.from, state.commit);
    const end = (state.status === "struck" ? task.rescueRefs.at(-1) : undefined) ?? task.work?.head;
    return end && task.camp ? unifiedDiff(git, task.camp.baseCommit, end) : "";
  }

  async #command(
    id: string,
    { by, isUrgent }: { by?: Requester; isUrgent?: boolean },
    act: (command: commands.Command) => Promise<void> | void,
  ): Promise<Task> {
    const runner = this.#scheduler.runner(id);
    try {
      await runner[isUrgent ? "runUrgently" : "run"]((task) =>
        act({ engine: this.#engine, runner, task: by ? this.#adopt(task, by) : task }),
      );
    } finally {
      const task = this.get(id);
      if (isClosed(task) && !task.pendingCleanup) this.#scheduler.dismiss(id);
    }
    return this.get(id);
  }

  /** A task whose dispatcher's environment was lost goes on with that of whoever takes it up. */
  #adopt(task: Task, { origin }: Requester): Task {
    if (isClosed(task) || this.environment(task)) return task;
    return this.#store.apply(task.id, { type: "adopted", origin });
  }
}
