import { join } from "node:path";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { type LogEntry, logEntrySchema } from "../harness/events.ts";
import type { Projects } from "../project/projects.ts";
import { Records } from "../store/records.ts";
import type { Notice } from "../wake/owed-wake.ts";
import { type TaskEvent, transition } from "./machine.ts";
import { taskMigrations } from "./migrations.ts";
import { isClosed, type Task, taskSchema } from "./task.ts";

const logSchema = z.object({ entries: z.array(logEntrySchema) });
const KEPT_LOG_ENTRIES = 5000;

/** The tasks' records. Open ones are in memory; a closed one moves to its project's archive, and is read on demand. */
export class TaskStore {
  readonly changed = new Listeners<[task: Task, before: Task | undefined]>();
  /** A notice about a task whose state has not changed. One with an owner wakes nobody, so the owner passes it on. */
  readonly announced = new Listeners<[taskId: string, notice: Notice]>();
  readonly #deps: { home: string; log: Log; projects: Projects };
  readonly #records: Records<Task>;
  readonly #logs: Records<z.infer<typeof logSchema>>;
  readonly #open = new Map<string, Task>();

  constructor(deps: { home: string; log: Log; projects: Projects }) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "tasks"), taskSchema, deps.log, {
      spare: true,
      migrations: taskMigrations,
    });
    this.#logs = new Records(join(deps.home, "logs"), logSchema, deps.log);
    for (const task of this.#records.readAll().sort(byAge)) this.#open.set(task.id, task);
  }

  /** Oldest first. It includes a closed task until its camp is struck and its last wake delivered. */
  working(): Task[] {
    return [...this.#open.values()];
  }

  get(id: string): Task | undefined {
    const open = this.#open.get(id);
    if (open) return open;
    for (const project of this.#deps.projects.all()) {
      const closed = this.#archive(project.id).read(id);
      if (closed) return closed;
    }
    return undefined;
  }

  require(id: string): Task {
    const task = this.get(id);
    if (task) return task;
    throw new VxError("unknown_task", `There is no task "${id}".`, { hint: "List the tasks with `vx status --all`." });
  }

  /** A project's closed tasks, oldest first. */
  closed(projectId: string): Task[] {
    const archived = this.#archive(projectId)
      .readAll()
      .filter((task) => !this.#open.has(task.id));
    return [...archived, ...this.working().filter((task) => task.projectId === projectId && isClosed(task))].sort(
      byAge,
    );
  }

  /** The ids that start with a prefix. Open tasks come before the archive, which is only read if none matches. */
  matching(prefix: string, projectId: string | undefined): string[] {
    const open = [...this.#open.keys()].filter((id) => id.startsWith(prefix));
    if (open.length > 0) return open;
    if (this.get(prefix)) return [prefix];
    return projectId === undefined
      ? []
      : this.#archive(projectId)
          .ids()
          .filter((id) => id.startsWith(prefix));
  }

  damaged(): string[] {
    return this.#records.damaged();
  }

  apply(id: string, ...events: TaskEvent[]): Task {
    const task = this.update(id, (before) =>
      events.reduce((next, event) => transition(next, event, Date.now()), before),
    );
    for (const event of events) if (event.type === "announced") this.announced.emit(id, event.notice);
    return task;
  }

  update(id: string, change: (task: Task) => Task): Task {
    const before = this.require(id);
    const task = change(before);
    if (task !== before) this.save(task, before);
    return task;
  }

  save(task: Task, before?: Task): void {
    if (isClosed(task) && task.pendingCleanup === null && task.owedWake === null) {
      this.#archive(task.projectId).write(task.id, task);
      this.remove(task.id);
    } else {
      this.#records.write(task.id, task);
      this.#open.set(task.id, task);
    }
    this.changed.emit(task, before);
  }

  /** A change that the harness reports again after a restart, so it can wait for the next write. */
  jot(id: string, change: (task: Task) => Task): void {
    const before = this.#open.get(id);
    if (!before) return;
    const task = change(before);
    this.#open.set(id, task);
    this.changed.emit(task, before);
  }

  remove(id: string): void {
    this.#records.remove(id);
    this.#open.delete(id);
  }

  /** What a soldier that has ended said and did. */
  keptLog(soldierKey: string): LogEntry[] | undefined {
    return this.#logs.read(soldierKey)?.entries;
  }

  keepLog(soldierKey: string, entries: LogEntry[]): void {
    this.#logs.write(soldierKey, { entries: entries.slice(-KEPT_LOG_ENTRIES) });
  }

  #archive(projectId: string): Records<Task> {
    return new Records(join(this.#deps.home, "archive", projectId), taskSchema, this.#deps.log, {
      migrations: taskMigrations,
    });
  }
}

function byAge(a: Task, b: Task): number {
  return a.createdAt - b.createdAt;
}
