import { rm } from "node:fs/promises";
import { packagePath } from "../base/installation.ts";
import type { Overrun } from "../cost/ledger.ts";
import { contextOf } from "../project/context.ts";
import { isOn } from "../roster/limits.ts";
import { closePane, openPane } from "../terminal/panes.ts";
import { campOf, configOf, driverOf, soldierKey, type TaskContext, taskDirectory } from "./context.ts";
import { handoverText } from "./handover.ts";
import type { SoldierHandle } from "./soldier-handle.ts";
import { isThrowaway, type Question, type Task, usageOf } from "./task.ts";

/** The next thing to do for a task. It follows from the record alone, so a restart needs no path of its own. */
export type Step = "pendingCleanup" | "pitch" | "enlist" | "send";

export function nextStep(task: Task, isAdmitted: boolean): Step | undefined {
  if (task.pendingCleanup) return "pendingCleanup";
  if (task.attachedBy) return undefined;
  if (task.state.status === "queued") return isAdmitted ? "pitch" : undefined;
  if (task.state.status !== "running") return undefined;
  if (task.soldiers.at(-1)?.relieved !== null) return "enlist";
  return task.outbox.length > 0 ? "send" : undefined;
}

export interface StepTools {
  engine: TaskContext;
  post: SoldierHandle;
  signal: AbortSignal;
  progress(text: string): void;
}

export async function takeStep(step: Step, task: Task, tools: StepTools): Promise<void> {
  const question = step === "pendingCleanup" ? undefined : obstacle(tools.engine, task);
  if (question) tools.engine.store.apply(task.id, { type: "paused", question });
  else await { pendingCleanup, pitch, enlist, send }[step](task, tools);
}

function obstacle(engine: TaskContext, task: Task): Question | undefined {
  if (!engine.environments.lookUp(task.origin)) {
    const text =
      "The sentinel restarted, and vx never stores a caller's keys. The task goes on with the next vx command from where it was dispatched.";
    return { kind: "environment", text, options: ["continue", "stop"] };
  }
  return budgetQuestion(engine, task);
}

export function budgetQuestion(engine: TaskContext, task: Task): Question | undefined {
  const overrun: Overrun | undefined = engine.ledger.overrun(
    usageOf(task),
    task.allowance,
    contextOf(engine, task),
    task.id,
  );
  return overrun && { kind: "budget", text: overrun.text, options: ["continue", "stop"], overrun };
}

async function pitch(task: Task, { engine, signal, progress }: StepTools): Promise<void> {
  const context = contextOf(engine, task);
  const earlier = task.after.map((id) => engine.store.get(id)).filter((other) => other?.state.status !== "landed");
  const camp = await engine.camps.pitch(context, {
    taskId: task.id,
    title: task.title,
    startPoint: task.startPoint,
    onTopOf: [...task.onTopOf, ...earlier.flatMap((other) => other?.work?.head ?? [])],
    warm: async (directory) => {
      const driver = await driverOf(engine, task, configOf(engine, task).harness ?? task.assignment.choice.harness);
      await driver.warm?.({ env: context.env, directory });
    },
    progress,
    signal,
  });
  await avoidLimitedModel(engine, task);
  // A first soldier needs no handover, so one write serves for both events.
  engine.store.apply(
    task.id,
    { type: "pitched", camp },
    ...(task.soldiers.length === 0 ? [{ type: "enlisted" } as const] : []),
  );
}

/** The model was chosen at dispatch, and its provider may have refused other tasks while this one waited. */
async function avoidLimitedModel(engine: TaskContext, task: Task): Promise<void> {
  const { roster, commanders, store, log } = engine;
  if (!roster.limits().some((limit) => isOn(limit, task.assignment.choice))) return;
  const commander = task.origin.commander === null ? undefined : commanders.get(task.origin.commander);
  try {
    const assignment = await roster.assign(task.wishes, contextOf(engine, task), commander ?? null);
    store.jot(task.id, (latest) => ({ ...latest, assignment }));
  } catch (error) {
    log.problem(`Could not choose another model for task ${task.id}`, error);
  }
}

async function enlist(task: Task, { engine, post }: StepTools): Promise<void> {
  let handover: string | undefined;
  if (task.soldiers.length > 0) {
    await post.retire(task);
    const facts = await engine.camps.inspect(contextOf(engine, task), campOf(task));
    handover = handoverText(task, engine.store.keptLog(soldierKey(task)) ?? [], facts);
  }
  engine.store.apply(task.id, { type: "enlisted", handover });
}

async function send(task: Task, { engine, post }: StepTools): Promise<void> {
  const [message] = task.outbox;
  if (!message) return;
  const camp = await engine.camps.restore(contextOf(engine, task), task.id, campOf(task));
  if (camp.gitDir !== task.camp?.gitDir) {
    post.forget();
    engine.store.apply(task.id, { type: "pitched", camp });
    return;
  }
  await (await post.soldier(task)).prompt(message);
  engine.store.apply(task.id, { type: "accepted", message: message.id });
  await showPane(engine, task).catch((error) => engine.log.problem(`Could not show task ${task.id} in a pane`, error));
}

async function showPane(engine: TaskContext, task: Task): Promise<void> {
  if (!task.pane || task.pane.shown) return;
  const { beside } = task.pane;
  const { capabilities } = await driverOf(engine, task, task.assignment.choice.harness);
  // Attaching takes the soldier away from vx, unless the harness's UI can share it.
  const words = capabilities.sharedUi ? ["attach", task.id] : ["logs", task.id, "--follow"];
  const shown = await openPane(beside, `vx ${task.id}`, {
    command: process.execPath,
    args: [packagePath("bin", "vx"), ...words],
    cwd: contextOf(engine, task).project.root,
    env: { ...task.origin.places, VX_HOME: engine.home },
  });
  engine.store.update(task.id, (latest) => ({ ...latest, pane: { beside, shown } }));
}

async function pendingCleanup(task: Task, { engine, post }: StepTools): Promise<void> {
  let rescueRef: string | null = null;
  if (task.pendingCleanup?.kind === "halt") await post.halt(task);
  else {
    await post.retire(task);
    const landedHead = task.pendingCleanup?.kind === "close" ? task.pendingCleanup.landedHead : undefined;
    const options = { landedHead, throwaway: isThrowaway(task) };
    const context = contextOf(engine, task);
    if (task.camp) ({ rescueRef } = await engine.camps.strike(context, task.id, task.camp, options));
    // A crash can have kept a finished camp off the record.
    else await engine.camps.abandon(context, { taskId: task.id, title: task.title, startPoint: task.startPoint });
  }
  if (task.pendingCleanup?.kind === "close") {
    const shown = task.pane?.shown;
    if (shown)
      await closePane(shown).catch((error) => engine.log.problem(`Could not close the pane of task ${task.id}`, error));
    await rm(taskDirectory(engine.home, task.id), { recursive: true, force: true });
  }
  // A stop's chore may have been overtaken by a landing's, which is still to do.
  if (engine.store.get(task.id)?.pendingCleanup?.kind === task.pendingCleanup?.kind)
    engine.store.apply(task.id, { type: "chore_done", rescueRef });
}
