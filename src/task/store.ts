import { join } from "node:path";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { type LogEntry, logEntrySchema } from "../harness/events.ts";
import { StateStore } from "../machine/store.ts";
import type { Projects } from "../project/projects.ts";
import type { Yolo } from "../project/yolo.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { Records } from "../store/records.ts";
import type { Notice } from "../wake/owed-wake.ts";
import type { Wakes } from "../wake/wakes.ts";
import { type TaskEvent, transition } from "./machine.ts";
import { taskMigrations as migrations } from "./migrations.ts";
import { isClosed, type Task, taskSchema } from "./task.ts";

const logSchema = z.object({ entries: z.array(logEntrySchema) });
const KEPT_LOG_ENTRIES = 5000;

interface TaskStoreDeps {
  home: string;
  log: Log;
  projects: Projects;
  yolo: Yolo;
  wakes: Wakes;
}

/** The tasks' records, with an archive for each project, and the logs of soldiers that have ended. */
export class TaskStore extends StateStore<Task, TaskEvent> {
  /** A notice about a task whose state has not changed. One with an owner wakes nobody, so the owner passes it on. */
  readonly announced = new Listeners<[taskId: string, notice: Notice]>();
  readonly #deps: TaskStoreDeps;
  readonly #logs: Records<z.infer<typeof logSchema>>;

  constructor(deps: TaskStoreDeps) {
    super(new CachedRecords(join(deps.home, "tasks"), taskSchema, deps.log, { spare: true, migrations }), deps.wakes);
    this.#deps = deps;
    this.#logs = new Records(join(deps.home, "logs"), logSchema, deps.log);
  }

  /** Owes the commander a wake about an open task, in place of any other, until its state next changes. */
  announce(id: string, notice: Notice, type: "announced" | "went_silent" = "announced"): void {
    this.apply(id, { type, notice });
    this.announced.emit(id, notice);
  }

  /** A project's closed tasks, oldest first. */
  closed(projectId: string): Task[] {
    const archived = this.archiveOf({ projectId })
      .readAll()
      .filter(({ id }) => !this.isWorking(id));
    const closing = this.working().filter((task) => task.projectId === projectId && isClosed(task));
    return [...archived, ...closing].sort((a, b) => a.createdAt - b.createdAt);
  }

  /** The ids that start with a prefix. Open tasks come before the archive, which is only read if none matches. */
  matching(prefix: string, projectId: string | undefined): string[] {
    const open = this.working().flatMap(({ id }) => (id.startsWith(prefix) ? id : []));
    if (open.length > 0) return open;
    if (this.find(prefix)) return [prefix];
    const archived = projectId === undefined ? [] : this.archiveOf({ projectId }).ids();
    return archived.filter((id) => id.startsWith(prefix));
  }

  /** What a soldier that has ended said and did. */
  keptLog(soldierKey: string): LogEntry[] | undefined {
    return this.#logs.read(soldierKey)?.entries;
  }

  keepLog(soldierKey: string, entries: LogEntry[]): void {
    this.#logs.write(soldierKey, { entries: entries.slice(-KEPT_LOG_ENTRIES) });
  }

  protected transition(task: Task, event: TaskEvent): Task {
    return transition(task, event, { now: Date.now(), isYolo: this.#deps.yolo.isOn(task.projectId) });
  }

  protected isFinished(task: Task): boolean {
    return isClosed(task) && task.pendingCleanup === null;
  }

  protected archiveOf({ projectId }: Pick<Task, "projectId">): Records<Task> {
    return new Records(join(this.#deps.home, "archive", projectId), taskSchema, this.#deps.log, { migrations });
  }

  protected readArchived(id: string): Task | undefined {
    for (const { id: projectId } of this.#deps.projects.all()) {
      const closed = this.archiveOf({ projectId }).read(id);
      if (closed) return closed;
    }
    return undefined;
  }

  protected notFound(id: string): Error {
    return new VxError("unknown_task", `There is no task "${id}".`, { hint: "List the tasks with `vx status --all`." });
  }
}
