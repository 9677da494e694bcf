import type { Camp } from "../camp/camp.ts";
import { holdCommits } from "../camp/held-refs.ts";
import type { TaskCamp } from "../camp/task-camp.ts";
import { contextOf, gitOf, type ProjectContext } from "../project/context.ts";
import { campOf, type TaskDeps } from "./context.ts";
import type { TaskStore } from "./store.ts";
import { isClosed, startingCommits, type Task } from "./task.ts";

/** The camp of each open task, tied to the task's record. */
export class TaskCamps {
  readonly #deps: TaskDeps;
  readonly #store: TaskStore;
  readonly #open = new Map<string, TaskCamp>();

  constructor(deps: TaskDeps, store: TaskStore) {
    this.#deps = deps;
    this.#store = store;
  }

  /** Its methods throw `no_camp` while the task has none. */
  get(id: string): TaskCamp {
    const [deps, store] = [this.#deps, this.#store];
    const camp =
      this.#open.get(id) ??
      deps.camps.open({
        id,
        get context(): ProjectContext {
          return contextOf(deps, store.get(id));
        },
        get camp(): Camp {
          return campOf(store.get(id));
        },
        get isIdle(): boolean {
          const { isInTurn, attachedBy } = store.get(id);
          return !isInTurn && !attachedBy;
        },
        recordBase: (base, tip) => void store.apply(id, { type: "base_changed", base, tip }),
      });
    if (store.isWorking(id)) this.#open.set(id, camp);
    return camp;
  }

  forget(id: string): void {
    this.#open.delete(id);
  }

  /** Makes sure that the person's repository has, and holds, all the commits of an open task. */
  async sync(task: Task): Promise<void> {
    if (isClosed(task) || task.pendingCleanup?.kind === "restart") return;
    if (task.camp) await this.get(task.id).sync();
    else await this.holdStart(task);
  }

  holdStart(task: Task): Promise<void> {
    return holdCommits(gitOf(contextOf(this.#deps, task)), task.id, startingCommits(task));
  }

  /** In the background, and after any wake that is on its way. */
  syncSoon(id: string): void {
    setImmediate(() => {
      const task = this.#store.find(id);
      if (task) void this.trySync(task);
    });
  }

  /** For a command that reads: waits for the fetch, but not for a deleted camp's set-up. It never rejects. */
  awaitSync(task: Task): Promise<void> {
    return task.camp && !isClosed(task) ? this.get(task.id).unlessRemaking(this.trySync(task)) : Promise.resolve();
  }

  /** As `awaitSync`, for many tasks at once: it starts no fetch, and waits only for those under way. */
  async awaitFetches(tasks: Task[]): Promise<void> {
    await Promise.all(tasks.flatMap(({ id }) => this.#open.get(id)?.idle() ?? []));
  }

  /** As `sync`, for a caller that goes on whether or not that works. */
  trySync(task: Task): Promise<void> {
    return this.sync(task).catch((error) => {
      if (this.#store.find(task.id)?.camp)
        this.#deps.log.problem(`Could not fetch the commits of task ${task.id}`, error);
    });
  }
}
