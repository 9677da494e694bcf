import { VxError } from "../base/error.ts";
import type { Launch } from "../harness/soldier.ts";
import { identifyProcess } from "../process/identity.ts";
import { contextOf } from "../project/context.ts";
import { rule } from "./answer.ts";
import { driverOf, type TaskContext } from "./context.ts";
import type { Requester } from "./request.ts";
import { type Runner, resumeOnModel } from "./runner.ts";
import { isActive, isClosed, isThrowaway, questionOf, type Task } from "./task.ts";

/** What a command works with, once it is the task's turn in its runner. */
export interface Turn {
  engine: TaskContext;
  runner: Runner;
  task: Task;
}

export function prompt(
  { engine, task }: Turn,
  followUp: { text: string; from: "commander" | "vx"; attachments: string[] },
): void {
  assertFree(task);
  const question = questionOf(task);
  if (question && question.kind !== "decision" && question.kind !== "environment") {
    throw new VxError("task_blocked", `Task ${task.id} is blocked on a ${question.kind} question.`, {
      hint: `Read it with \`vx status ${task.id}\`, and answer it with \`vx decide ${task.id} <answer>\`.`,
    });
  }
  engine.store.apply(task.id, { type: "prompted", ...followUp });
}

export async function decide({ engine, runner, task }: Turn, reply: string | null): Promise<void> {
  const { store } = engine;
  const question = questionOf(task);
  if (!question) {
    throw new VxError("not_blocked", `Task ${task.id} is ${task.state.status}, and has no open question.`, {
      hint: `To tell its soldier something, run \`vx prompt ${task.id} "<text>"\`.`,
    });
  }
  assertFree(task);
  const ruling = rule(task.id, question, reply);
  if (ruling.action === "answer") {
    const { answer, askId } = ruling;
    await (await runner.post.soldier(task)).answer(askId, answer);
    if (answer.kind === "text") {
      // A soldier that takes over, and a reviewer, must know what was decided.
      const followUp = { at: Date.now(), from: "commander", text: `${question.text}\nAnswer: ${answer.text}` } as const;
      store.jot(task.id, (latest) => ({ ...latest, followUps: [...latest.followUps, followUp] }));
    }
    runner.watch.closeAsk(askId);
  } else if (ruling.action === "prompt")
    store.apply(task.id, { type: "prompted", from: "commander", text: ruling.text, answers: question.text });
  else if (ruling.action === "stop") store.apply(task.id, { type: "stopped" });
  else if (question.kind === "model") resumeOnModel(engine, task);
  else {
    if (question.kind === "budget") {
      const allowance = engine.ledger.raise(question.overrun, task.allowance, contextOf(engine, task), ruling.limit);
      store.jot(task.id, (latest) => ({ ...latest, allowance }));
    }
    store.apply(task.id, { type: "resumed" });
  }
}

export async function redispatch({ engine, task }: Turn, fresh: boolean, by?: Requester): Promise<void> {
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
  // The person may have mended a failure by configuring another model.
  if (fresh || status === "failed") {
    const assignment = await engine.roster.assign(task.wishes, contextOf(engine, task), by?.commander ?? null);
    engine.store.jot(task.id, (latest) => ({ ...latest, assignment }));
    choice = assignment.choice;
  }
  if (fresh) engine.store.apply(task.id, { type: "restarted" });
  else if (choice.harness === current.harness && choice.model === current.model)
    engine.store.apply(task.id, { type: "resumed" });
  else engine.store.apply(task.id, { type: "switched", choice, reason: "another model was chosen" });
}

export async function strike({ engine, task }: Turn, discard: boolean): Promise<void> {
  if (isClosed(task)) return;
  assertFree(task);
  if (!discard && task.state.status === "running") {
    throw new VxError("task_running", `Task ${task.id} is still running.`, {
      hint: `Run \`vx stop ${task.id}\` first, or \`vx strike ${task.id} --discard\` to give it up.`,
    });
  }
  if (!discard && task.camp && !isThrowaway(task)) await engine.camps.assertLanded(contextOf(engine, task), task.camp);
  engine.store.apply(task.id, { type: "struck" });
}

/** `pid` is the `vx attach` process. The soldier is the person's for as long as that runs. */
export async function attach({ engine, runner, task }: Turn, pid: number): Promise<Launch> {
  assertFree(task);
  const record = task.soldiers.at(-1);
  if (!record || !runner.post.isManned(task)) {
    throw new VxError("no_soldier", `Task ${task.id} has no soldier yet.`, {
      hint: `See why with \`vx status ${task.id}\`.`,
    });
  }
  const { capabilities } = await driverOf(engine, task, record.choice.harness);
  const soldier = await runner.post.soldier(task);
  // Asked first, so that a harness with no UI refuses before its soldier is disturbed.
  const launch = await soldier.attach();
  if (capabilities.sharedUi) return launch;
  const by = identifyProcess(pid);
  if (!by)
    throw new VxError("not_local", "The sentinel cannot see this process.", {
      hint: "Run `vx attach` in a plain terminal.",
    });
  await runner.post.halt(engine.store.apply(task.id, { type: "attached", by }));
  return launch;
}

export function assertOpen(task: Task): void {
  if (!isClosed(task)) return;
  throw new VxError("task_closed", `Task ${task.id} is ${task.state.status}, and its camp is gone.`, {
    hint: "Dispatch a new task with `vx dispatch`.",
  });
}

function assertFree(task: Task): void {
  assertOpen(task);
  if (!task.attachedBy) return;
  throw new VxError("task_attached", `The person has task ${task.id} open in its harness.`, {
    hint: "Try again once they have left `vx attach`.",
  });
}
