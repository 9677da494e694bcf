import { packagePath } from "../base/installation.ts";
import { releaseCommits } from "../camp/held-refs.ts";
import type { Overrun } from "../cost/ledger.ts";
import { contextOf, gitOf } from "../project/context.ts";
import { isOn } from "../roster/limits.ts";
import { closePane, openPane } from "../terminal/panes.ts";
import { removeAttachments } from "./attachments.ts";
import { configOf, harnessOf, hasSharedUi, soldierKey, type TaskContext } from "./context.ts";
import { findEarlierWork } from "./earlier-work.ts";
import { handoverText } from "./handover.ts";
import type { SoldierHandle } from "./soldier-handle.ts";
import { isThrowaway, type Question, startingCommits, type Task, usageOf } from "./task.ts";

/** The next thing to do for a task. It follows from the record alone, so a restart needs no path of its own. */
export type Step = "clean_up" | "create_camp" | "start_soldier" | "send";

export function nextStep(task: Task, isAdmitted: boolean): Step | undefined {
  if (task.pendingCleanup) return "clean_up";
  if (task.attachedBy) return undefined;
  if (task.state.status === "queued") return isAdmitted ? "create_camp" : undefined;
  if (task.state.status !== "running") return undefined;
  if (task.soldiers.at(-1)?.relieved !== null) return "start_soldier";
  return task.outbox.length > 0 ? "send" : undefined;
}

export interface StepContext {
  engine: TaskContext;
  soldier: SoldierHandle;
  /** Aborted by a stop or a strike. */
  signal: AbortSignal;
  progress(text: string): void;
}

export async function takeStep(step: Step, task: Task, context: StepContext): Promise<void> {
  if (step === "clean_up") return cleanUp(task, context);
  const question = obstacle(context.engine, task);
  if (question) context.engine.store.apply(task.id, { type: "paused", question });
  else if (step === "create_camp") await createCamp(task, context);
  else if (step === "start_soldier") await startSoldier(task, context);
  else await send(task, context);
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

async function createCamp(task: Task, { engine, signal, progress }: StepContext): Promise<void> {
  const request = {
    taskId: task.id,
    title: task.title,
    startPoint: task.startPoint,
    onTopOf: [...task.onTopOf, ...(await findEarlierWork(engine, task))],
    harness: harnessOf(engine, task, configOf(engine, task).harness ?? task.assignment.choice.harness),
  };
  const camp = await engine.camps.create(contextOf(engine, task), request, { signal, progress });
  await avoidLimitedModel(engine, task);
  // A first soldier needs no handover, so one write serves for both events.
  const first = task.soldiers.length === 0 ? [{ type: "soldier_added" } as const] : [];
  engine.store.apply(task.id, { type: "camp_created", camp }, ...first);
}

/** The model was chosen at dispatch, and its provider may have refused other tasks while this one waited. */
async function avoidLimitedModel(engine: TaskContext, task: Task): Promise<void> {
  const { roster, commanders, store, log } = engine;
  if (!roster.limits().some((limit) => isOn(limit, task.assignment.choice))) return;
  const commander = task.origin.commander === null ? undefined : commanders.get(task.origin.commander);
  try {
    const assignment = await roster.assign(task.requested, contextOf(engine, task), commander ?? null);
    store.applyInMemory(task.id, { type: "reassigned", assignment });
  } catch (error) {
    log.problem(`Could not choose another model for task ${task.id}`, error);
  }
}

async function startSoldier(task: Task, { engine, soldier }: StepContext): Promise<void> {
  let handover: string | undefined;
  if (task.soldiers.length > 0) {
    await soldier.end(task);
    const facts = await engine.taskCamps.get(task.id).inspect();
    handover = handoverText(task, engine.store.keptLog(soldierKey(task)) ?? [], facts);
  }
  engine.store.apply(task.id, { type: "soldier_added", handover });
}

async function send(task: Task, { engine, soldier, signal, progress }: StepContext): Promise<void> {
  const [message] = task.outbox;
  if (!message) return;
  const camp = engine.taskCamps.get(task.id);
  // A harness's process that has lived through the change of its camp may no longer write there.
  if (!task.isInTurn && (await camp.prepareTurn({ signal, progress })).wasRepaired) await soldier.release(task);
  await soldier.prompt(task, message);
  engine.store.apply(task.id, { type: "accepted", message: message.id });
  engine.taskCamps.syncSoon(task.id);
  await showPane(engine, task).catch((error) => engine.log.problem(`Could not show task ${task.id} in a pane`, error));
}

async function showPane(engine: TaskContext, task: Task): Promise<void> {
  if (!task.pane || task.pane.shown) return;
  // Attaching takes the soldier away from vx, unless the harness's UI can share it.
  const words = (await hasSharedUi(engine, task)) ? ["attach", task.id] : ["logs", task.id, "--follow"];
  const pane = await openPane(task.pane.beside, `vx ${task.id}`, {
    command: process.execPath,
    args: [packagePath("bin", "vx"), ...words],
    cwd: contextOf(engine, task).project.root,
    env: { ...task.origin.pathVariables, VX_HOME: engine.home },
  });
  engine.store.apply(task.id, { type: "pane_shown", pane });
}

async function cleanUp(task: Task, { engine, soldier }: StepContext): Promise<void> {
  const { id, pendingCleanup: cleanup } = task;
  const context = contextOf(engine, task);
  let rescueRef: string | null = null;
  if (cleanup?.kind === "halt") await soldier.stop(task);
  else {
    await soldier.end(task);
    const landedHead = cleanup?.kind === "close" ? cleanup.landedHead : undefined;
    if (task.camp) rescueRef = await engine.taskCamps.get(id).strike({ landedHead, throwaway: isThrowaway(task) });
    else await engine.camps.strikeUnrecorded(context, id);
  }
  if (cleanup?.kind === "restart") {
    await releaseCommits(gitOf(context), id, startingCommits(task));
  }
  if (cleanup?.kind === "close") {
    const shown = task.pane?.shown;
    if (shown)
      await closePane(shown).catch((error) => engine.log.problem(`Could not close the pane of task ${id}`, error));
    await removeTaskFiles(engine, task);
  }
  // A stop's clean-up may have been overtaken by a landing's, which is still to do.
  if (engine.store.get(id).pendingCleanup?.kind !== cleanup?.kind) return;
  engine.store.apply(id, { type: "cleanup_done", rescueRef });
  if (cleanup?.kind === "halt") engine.taskCamps.syncSoon(id);
}

/** Removes a closed task's attachments, its soldiers' files and the refs that held its commits. */
export async function removeTaskFiles(engine: TaskContext, task: Task): Promise<void> {
  await releaseCommits(gitOf(contextOf(engine, task)), task.id);
  await engine.host.clearTask({ task: task.id });
  await removeAttachments(engine.home, task.id);
}
