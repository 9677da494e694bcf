import { rmSync } from "node:fs";
import { VxError } from "../base/error.ts";
import { type TaskContext, taskDirectory } from "./context.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Task } from "./task.ts";

/** Waits for a task's start on behalf of its dispatcher, who hears of a failure as an error and so needs no wake. */
export async function awaitStart(
  { store, home }: TaskContext,
  field: Scheduler,
  id: string,
  keep: () => boolean,
): Promise<Task> {
  const runner = field.runner(id);
  const release = field.holdWakes((task) => task.id === id && task.state.status === "failed");
  try {
    await runner.run(() => undefined);
    const task = store.require(id);
    if (!runner.problem || task.state.status !== "failed" || keep()) return task;
    const { code, message, hint } = runner.problem;
    if (task.owedWake) store.apply(id, { type: "wake_delivered", wake: task.owedWake.id });
    if (task.camp || code === "setup_failed") {
      throw new VxError(code, `Task ${id} failed to start. ${message}`, {
        hint: `${hint} Then run \`vx redispatch ${id}\`.`,
      });
    }
    field.dismiss(id);
    store.remove(id);
    rmSync(taskDirectory(home, id), { recursive: true, force: true });
    throw new VxError(code, message, { hint });
  } finally {
    release();
    const task = store.get(id);
    if (task) field.offerWake(task);
  }
}
