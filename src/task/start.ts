import { VxError } from "../base/error.ts";
import type { TaskContext } from "./context.ts";
import type { Scheduler } from "./scheduler.ts";
import { removeTaskFiles } from "./steps.ts";
import type { Task } from "./task.ts";

/**
 * Waits for a task's start on behalf of its dispatcher, who hears of a failure as an error and so needs no wake. A task
 * that got no further than its record is then removed. `hasLeft` says that the dispatcher no longer waits.
 */
export async function awaitStart(
  engine: TaskContext,
  scheduler: Scheduler,
  id: string,
  hasLeft: () => boolean,
): Promise<Task> {
  const { store, taskCamps } = engine;
  const runner = scheduler.runner(id);
  let isHeard = false;
  runner.isStartAwaited = () => {
    isHeard = !hasLeft();
    return isHeard;
  };
  await runner
    .run(() => undefined)
    .finally(() => {
      runner.isStartAwaited = () => false;
    });
  const task = store.get(id);
  if (!isHeard || !runner.problem || task.state.status !== "failed") {
    await taskCamps.trySync(task);
    return store.get(id);
  }
  const { code, message, hint } = runner.problem;
  if (task.camp || code === "setup_failed") {
    await taskCamps.trySync(task);
    throw new VxError(code, `Task ${id} failed to start. ${message}`, {
      hint: `${hint} Then run \`vx redispatch ${id}\`.`,
    });
  }
  scheduler.dismiss(id);
  store.remove(id);
  await removeTaskFiles(engine, task).catch((error) => engine.log.problem(`Could not clear task ${id} away`, error));
  throw new VxError(code, message, { hint });
}
