import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import type { LogEntry } from "../harness/events.ts";
import type { Launch } from "../harness/soldier.ts";
import type { ProjectContext } from "../project/context.ts";
import { contextOf } from "../project/context.ts";
import type { Notice } from "../wake/owed-wake.ts";
import * as commands from "./commands.ts";
import { campOf, type TaskContext, type TaskDeps } from "./context.ts";
import { draftTask, type Requester, type TaskRequest } from "./request.ts";
import { Scheduler } from "./scheduler.ts";
import { keptLogs } from "./soldier-handle.ts";
import { awaitStart } from "./start.ts";
import { TaskStore } from "./store.ts";
import { isActive, isClosed, type Task } from "./task.ts";

/** Everything that can be done with tasks. Methods take full ids; `resolve` turns what a person typed into one. */
export class Tasks {
  /** After each change to a record, usage included. Compare the two states to see a transition. */
  readonly changed: Listeners<[task: Task, before: Task | undefined]>;
  readonly announced: Listeners<[taskId: string, notice: Notice]>;
  readonly activityChanged: Listeners<[taskId: string]>;
  readonly logged = new Listeners<[taskId: string, entry: LogEntry]>();
  readonly #engine: TaskContext;
  readonly #store: TaskStore;
  readonly #field: Scheduler;

  constructor(deps: TaskDeps) {
    this.#store = new TaskStore(deps);
    this.#engine = { ...deps, store: this.#store, logged: this.logged };
    this.#field = new Scheduler(this.#engine);
    this.changed = this.#store.changed;
    this.announced = this.#store.announced;
    this.activityChanged = this.#field.activityChanged;
  }

  start(): void {
    this.#field.start();
  }

  close(): void {
    this.#field.close();
  }

  get busy(): boolean {
    return this.#store
      .working()
      .some((task) => isActive(task) || task.state.status === "blocked" || task.pendingCleanup);
  }

  /** Open or closed. */
  find(id: string): Task | undefined {
    return this.#store.get(id);
  }

  get(id: string): Task {
    return this.#store.require(id);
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
    return this.#field.activity(task);
  }

  /** The task's project, and its dispatcher's environment: the whole of it if it is known, else only its places. */
  context(task: Task): ProjectContext {
    return contextOf(this.#engine, task);
  }

  /** The whole environment of the task's dispatcher, or undefined after a restart until its next command. */
  environment(task: Task): Environment | undefined {
    return this.#engine.environments.lookUp(task.origin);
  }

  /** Checks the order and stores the task. It resolves with the task queued; the camp and the soldier follow. */
  async dispatch(order: TaskRequest, by: Requester): Promise<Task> {
    const existing = order.id === undefined ? undefined : this.find(order.id);
    if (existing) return existing;
    const task = await draftTask(this.#engine, order, by);
    this.#store.save(task);
    return task;
  }

  /**
   * Resolves once a new task is running or waits for its turn, and throws if it could not start. A task that got no
   * further than its record is then removed, unless `keep` says that its dispatcher already holds the id.
   */
  started(id: string, keep: () => boolean): Promise<Task> {
    return awaitStart(this.#engine, this.#field, id, keep);
  }

  /** Looks again at what waits for a free soldier or a budget, as the configuration may have changed. */
  reconsider(): void {
    this.#field.reconsider();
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

  /** A follow-up, which sets the task running. `from` is `vx` for the product's own, such as a failed check. */
  prompt(
    id: string,
    text: string,
    from: "commander" | "vx",
    by?: Requester,
    attachments: string[] = [],
  ): Promise<Task> {
    return this.#command(id, { by }, (turn) => commands.prompt(turn, { text, from, attachments }));
  }

  /** Answers a blocked task's question; null dismisses it. */
  decide(id: string, reply: string | null, by?: Requester): Promise<Task> {
    return this.#command(id, { by }, (turn) => commands.decide(turn, reply));
  }

  /** Ends a settled task's leftover processes too, and leaves its status as it is. */
  stop(id: string): Promise<Task> {
    commands.assertOpen(this.get(id));
    return this.#command(id, { isUrgent: true }, async ({ runner }) => {
      const task = this.#store.apply(id, { type: "stopped" });
      if (!task.pendingCleanup && !task.attachedBy) await runner.post.halt(task);
    });
  }

  redispatch(id: string, options: { fresh: boolean }, by?: Requester): Promise<Task> {
    return this.#command(id, { by }, (turn) => commands.redispatch(turn, options.fresh, by));
  }

  async strike(id: string, options: { discard: boolean }): Promise<Task> {
    const task = this.get(id);
    if (isClosed(task) && !task.pendingCleanup) return task;
    return this.#command(id, { isUrgent: true }, (turn) => commands.strike(turn, options.discard));
  }

  /** Finishes what a project's closed tasks still owe, before the project is forgotten. */
  async retire(projectId: string): Promise<void> {
    for (const { id } of this.#store.working().filter((task) => task.projectId === projectId && isClosed(task))) {
      const { owedWake } = await this.strike(id, { discard: false });
      if (owedWake) this.#store.apply(id, { type: "wake_delivered", wake: owedWake.id });
    }
  }

  attach(id: string, pid: number): Promise<Launch> {
    commands.assertOpen(this.get(id));
    const runner = this.#field.runner(id);
    return runner.run((task) => commands.attach({ engine: this.#engine, runner, task }, pid));
  }

  detach(id: string): Promise<Task> {
    return this.#command(id, {}, ({ runner, task }) => runner.takeBack(task));
  }

  /**
   * Records a landing before it returns, and resolves once the camp is struck. `head` is the task's own head that
   * landed: anything else in the camp is rescued. `notice` is a wake to owe for it.
   */
  async markLanded(
    id: string,
    landing: { commit: string; from?: string; head: string; notice?: Notice },
  ): Promise<Task> {
    const task = this.#store.apply(id, { type: "landed", ...landing });
    return task.pendingCleanup ? this.#command(id, {}, () => undefined) : task;
  }

  markShipped(id: string, url: string | null): Task {
    return this.#store.apply(id, { type: "shipped", url });
  }

  /** Owes the commander a wake about an open task, in place of any other, until its state next changes. */
  announce(id: string, notice: Notice): void {
    this.#store.apply(id, { type: "announced", notice });
  }

  /** Stores a value with an open or closed task, to be read back from `task.notes[key]`. */
  note(id: string, key: string, value: unknown): Task {
    return this.#store.update(id, (task) => ({ ...task, notes: { ...task.notes, [key]: value } }));
  }

  /** Keeps a task's wake back while `isHeld` says so. It stays on disk; call `reofferWake` when that changes. */
  holdWakes(isHeld: (task: Task) => boolean): void {
    this.#field.holdWakes(isHeld);
  }

  reofferWake(id: string): void {
    this.#field.offerWake(this.get(id));
  }

  async log(id: string): Promise<LogEntry[]> {
    const task = this.get(id);
    return isClosed(task) && !task.pendingCleanup
      ? keptLogs(this.#engine, task)
      : this.#field.runner(id).post.log(task);
  }

  async diff(id: string): Promise<string> {
    const task = this.get(id);
    const { camps } = this.#engine;
    if (!isClosed(task)) return camps.diff(this.context(task), campOf(task));
    const { state } = task;
    if (state.status === "landed" && state.from) return camps.diffCommits(this.context(task), state.from, state.commit);
    const end = (state.status === "struck" ? task.rescueRefs.at(-1) : undefined) ?? task.work?.head;
    return end && task.camp ? camps.diffCommits(this.context(task), task.camp.baseCommit, end) : "";
  }

  async #command(
    id: string,
    { by, isUrgent }: { by?: Requester; isUrgent?: boolean },
    act: (turn: commands.Turn) => Promise<void> | void,
  ): Promise<Task> {
    const runner = this.#field.runner(id);
    try {
      await runner[isUrgent ? "runUrgently" : "run"]((task) =>
        act({ engine: this.#engine, runner, task: by ? this.#adopt(task, by) : task }),
      );
    } finally {
      const task = this.get(id);
      if (isClosed(task) && !task.pendingCleanup) this.#field.dismiss(id);
    }
    return this.get(id);
  }

  /** A task whose dispatcher's environment was lost goes on with that of whoever takes it up. */
  #adopt(task: Task, { origin }: Requester): Task {
    if (isClosed(task) || this.environment(task)) return task;
    return this.#store.update(task.id, () => ({ ...task, origin: { ...origin, commander: task.origin.commander } }));
  }
}
