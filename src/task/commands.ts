import { VxError } from "../base/error.ts";
import type { Launch } from "../harness/soldier.ts";
import { identifyProcess } from "../process/identity.ts";
import { contextOf } from "../project/context.ts";
import { interpretAnswer } from "./answer.ts";
import { hasSharedUi, type TaskContext } from "./context.ts";
import type { TaskEvent } from "./machine.ts";
import type { Requester } from "./request.ts";
import type { TaskRunner } from "./runner.ts";
import { resumeOnModel } from "./runner.ts";
import { isActive, isClosed, isThrowaway, questionOf, type Task } from "./task.ts";

/** What a command works with, once its runner has come to it. */
export interface Command {
  engine: TaskContext;
  runner: TaskRunner;
  task: Task;
}

export function prompt(
  { engine, task }: Command,
  followUp: Extract<TaskEvent, { type: "prompted" | "sent_back" }>,
): void {
  assertFree(task);
  const question = questionOf(task);
  if (question && question.kind !== "decision" && question.kind !== "environment") {
    throw new VxError("task_blocked", `Task ${task.id} is blocked on a ${question.kind} question.`, {
      hint: `Read it with \`vx status ${task.id}\`, and answer it with \`vx decide ${task.id} <answer>\`.`,
    });
  }
  engine.store.apply(task.id, followUp);
}

export async function decide({ engine, runner, task }: Command, text: string | null): Promise<void> {
  const { store } = engine;
  const question = questionOf(task);
  if (!question) {
    throw new VxError("not_blocked", `Task ${task.id} is ${task.state.status}, and has no open question.`, {
      hint: `To tell its soldier something, run \`vx prompt ${task.id} "<text>"\`.`,
    });
  }
  assertFree(task);
  const reply = interpretAnswer(task.id, question, text);
  if (reply.action === "answer") {
    const { answer, askId } = reply;
    await runner.soldier.answer(task, askId, answer);
    if (answer.kind === "text") {
      store.applyInMemory(task.id, { type: "answered", question: question.text, answer: answer.text });
    }
    runner.events.closeAsk(askId);
  } else if (reply.action === "prompt")
    store.apply(task.id, { type: "prompted", from: "commander", text: reply.text, answers: question.text });
  else if (reply.action === "stop") store.apply(task.id, { type: "stopped" });
  else if (question.kind === "model") resumeOnModel(engine, task);
  else {
    if (question.kind === "budget") {
      const allowance = engine.ledger.raise(question.overrun, task.allowance, contextOf(engine, task), reply.limit);
      store.applyInMemory(task.id, { type: "allowance_raised", allowance });
    }
    store.apply(task.id, { type: "resumed" });
  }
}

export async function redispatch({ engine, task }: Command, fresh: boolean, by?: Requester): Promise<void> {
  assertFree(task);
  const { status } = task.state;
  const question = questionOf(task);
  const canResume =
    status === "interrupted" || status === "failed" || status === "unconfirmed" || question?.kind === "environment";
  // The command itself may have just brought the environment that the task was waiting for.
  if (isActive(task) && !fresh) return;
  if (!fresh && !canResume) {
    const next = `vx ${question ? "decide" : "prompt"} ${task.id} "<text>"`;
    throw new VxError("not_resumable", `Task ${task.id} is ${status}.`, { hint: `Run \`${next}\`.` });
  }
  const current = task.assignment.choice;
  let choice = current;
  // The person may have fixed a failure by configuring another model.
  if (fresh || status === "failed") {
    const assignment = await engine.roster.assign(task.requested, contextOf(engine, task), by?.commander ?? null);
    engine.store.applyInMemory(task.id, { type: "reassigned", assignment });
    choice = assignment.choice;
  }
  assertFree(engine.store.get(task.id));
  if (fresh) engine.store.apply(task.id, { type: "restarted" });
  else if (choice.harness === current.harness && choice.model === current.model)
    engine.store.apply(task.id, { type: "resumed" });
  else engine.store.apply(task.id, { type: "switched", choice, reason: "another model was chosen" });
}

export async function strike({ engine, task }: Command, discard: boolean): Promise<void> {
  if (isClosed(task)) return;
  assertFree(task);
  if (!discard && task.state.status === "running") {
    throw new VxError("task_running", `Task ${task.id} is still running.`, {
      hint: `Run \`vx stop ${task.id}\` first, or \`vx strike ${task.id} --discard\` to give it up.`,
    });
  }
  if (!discard && task.camp && !isThrowaway(task)) await engine.taskCamps.get(task.id).assertLanded();
  assertNotLanding(engine.store.get(task.id));
  engine.store.apply(task.id, { type: "struck" });
}

/** `pid` is the `vx attach` process. The soldier is the person's for as long as that runs. */
export async function attach({ engine, runner, task }: Command, pid: number): Promise<Launch> {
  assertFree(task);
  if (!runner.soldier.exists(task)) {
    throw new VxError("no_soldier", `Task ${task.id} has no soldier yet.`, {
      hint: `See why with \`vx status ${task.id}\`.`,
    });
  }
  // Asked first, so that a harness with no UI refuses before its soldier is disturbed.
  const launch = await runner.soldier.attach(task);
  if (await hasSharedUi(engine, task)) return launch;
  const by = identifyProcess(pid);
  if (!by)
    throw new VxError("not_local", "The sentinel cannot see this process.", {
      hint: "Run `vx attach` in a plain terminal.",
    });
  assertFree(engine.store.get(task.id));
  await runner.soldier.stop(engine.store.apply(task.id, { type: "attached", by }));
  return launch;
}

export function assertOpen(task: Task): void {
  if (isClosed(task)) throw closedError(task);
}

export function closedError(task: Task): VxError {
  return new VxError("task_closed", `Task ${task.id} is ${task.state.status}, and its camp is gone.`, {
    hint: "Dispatch a new task with `vx dispatch`.",
  });
}

/** Until the base begins to move, a command calls a landing off. From then on the landing wins. */
export function assertNotLanding({ id, delivery, startPoint }: Task): void {
  if (delivery?.state !== "landing") return;
  throw new VxError(
    "task_landing",
    `Task ${id} is being put on ${startPoint.base} at this moment, so nothing was done.`,
    {
      hint: `See the outcome with \`vx status ${id}\`. For more work after it, dispatch a new task.`,
    },
  );
}

function assertFree(task: Task): void {
  assertOpen(task);
  assertNotLanding(task);
  if (!task.attachedBy) return;
  throw new VxError("task_attached", `The person has task ${task.id} open in its harness.`, {
    hint: "Try again once they have left `vx attach`.",
  });
}
