import { renderTemplate } from "../base/template.ts";
import type { Camp, CampFacts } from "../camp/camp.ts";
import { type Ask, NO_USAGE } from "../harness/events.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { ModelChoice } from "../roster/assignment.ts";
import type { Notice, WakeDelivered } from "../wake/owed-wake.ts";
import { clearWake } from "../wake/owed-wake.ts";
import { noticeOf, withWake } from "./notices.ts";
import {
  isActive,
  isClosed,
  isMidTurn,
  lastMessageId,
  NEW_ROUND,
  openAskId,
  type Question,
  questionOf,
  type Task,
  type TaskState,
} from "./task.ts";
import { type Ending, judge, missingProof } from "./verdict.ts";

export type TaskEvent =
  | { type: "pitched"; camp: Camp }
  /** A soldier is about to be started. `handover` is the first message of one that takes over from another. */
  | { type: "enlisted"; handover?: string }
  | { type: "accepted"; message: string }
  | { type: "working" }
  | { type: "asked"; ask: Ask }
  | { type: "ended"; turn: string; ending: Ending; facts: CampFacts }
  | { type: "failed"; cause: string; reason: string }
  | { type: "vanished"; reason: string; resumable?: boolean }
  | { type: "switched"; choice: ModelChoice; reason: string }
  /** vx itself holds the task up. */
  | { type: "paused"; question: Question }
  | { type: "resumed" }
  /** `answers` is the soldier's question, if the text is a reply to one. */
  | { type: "prompted"; from: "commander" | "vx"; text: string; answers?: string; attachments?: string[] }
  | { type: "stopped" }
  | { type: "attached"; by: ProcessIdentity }
  | { type: "detached"; facts: CampFacts }
  | { type: "restarted" }
  | { type: "shipped"; url: string | null }
  | { type: "landed"; commit: string; from?: string; head: string; notice?: Notice }
  | { type: "struck" }
  | { type: "chore_done"; rescueRef?: string | null }
  | { type: "announced"; notice: Notice }
  | WakeDelivered;

/** Why a soldier was relieved, where the next one must not hear of its work. */
export const FRESH_START = "the task was started afresh";

/** The task after an event. It is the same object if the event changes nothing. */
export function transition(task: Task, event: TaskEvent, now: number): Task {
  if (event.type === "wake_delivered") return clearWake(task, event);
  if (event.type === "chore_done") return finishChore(task, event.rescueRef);
  // Whatever a soldier or a slow command reports late, a closed task never opens again.
  if (isClosed(task)) return task;
  if (event.type === "announced") return withWake(task, event.notice, now);
  const next = apply(task, event, now);
  if (next.state === task.state) return next;
  const notice = event.type === "landed" ? event.notice : noticeOf(next);
  return withWake({ ...next, changedAt: now }, notice, now);
}

type Change = Exclude<TaskEvent, { type: "wake_delivered" | "chore_done" | "announced" }>;

function apply(task: Task, event: Change, now: number): Task {
  switch (event.type) {
    case "pitched":
      return task.state.status === "queued" ? run({ ...task, camp: event.camp }) : { ...task, camp: event.camp };
    case "enlisted":
      return enlist(task, event.handover);
    case "accepted": {
      const at = task.outbox.findIndex((message) => message.id === event.message);
      return at < 0 ? task : { ...task, outbox: task.outbox.slice(at + 1) };
    }
    case "working":
      return task.state.status === "running" || !task.camp ? task : run(task);
    case "asked": {
      const { id: askId, ...ask } = event.ask;
      if (!isMidTurn(task) || openAskId(task) === askId) return task;
      const options = ask.kind === "permission" ? ["allow", "deny"] : ask.options;
      return { ...task, state: { status: "blocked", question: { ...ask, options, askId } } };
    }
    case "ended":
      return endTurn({ ...task, lastTurn: event.turn }, event.ending, event.facts);
    case "failed":
      return halt(task, { status: "failed", cause: event.cause, reason: event.reason });
    case "vanished": {
      const lost = event.resumable ? task : relieve(task, "its session was lost");
      return isMidTurn(task) ? halt(lost, { status: "interrupted", reason: event.reason, stopped: false }) : lost;
    }
    case "switched":
      return resume(relieve({ ...task, assignment: { ...task.assignment, choice: event.choice } }, event.reason));
    case "paused":
      return halt(task, { status: "blocked", question: event.question });
    case "resumed":
      return resume(task);
    case "prompted": {
      const text = event.answers === undefined ? event.text : `${event.answers}\nAnswer: ${event.text}`;
      const followUps = [...task.followUps, { at: now, from: event.from, text }];
      return run(tell({ ...task, followUps, round: NEW_ROUND }, event.text, event.attachments));
    }
    case "stopped":
      if (!isActive(task) && !questionOf(task)) return task;
      return halt(task, { status: "interrupted", reason: "It was stopped.", stopped: true });
    case "attached":
      return { ...(openAskId(task) ? run(task) : task), attachedBy: event.by };
    case "detached":
      return takeBack({ ...task, attachedBy: null }, event.facts);
    case "restarted":
      return { ...task, state: { status: "queued" }, pendingCleanup: { kind: "restart" } };
    case "shipped":
      return { ...task, state: { status: "shipped", url: event.url } };
    case "landed":
      return {
        ...task,
        state: { status: "landed", commit: event.commit, from: event.from },
        pendingCleanup: { kind: "close", landedHead: event.head },
      };
    case "struck":
      return { ...task, state: { status: "struck" }, pendingCleanup: { kind: "close" } };
  }
}

/** The task with one more message for its soldier. */
export function tell(task: Task, text: string, attachments: string[] = []): Task {
  const next = { ...task, messages: task.messages + 1 };
  return { ...next, outbox: [...task.outbox, { id: lastMessageId(next), text, attachments }] };
}

function run(task: Task): Task {
  const status = task.camp && task.pendingCleanup?.kind !== "restart" ? "running" : "queued";
  return task.state.status === status ? task : { ...task, state: { status } };
}

function resume(task: Task): Task {
  const ready = { ...task, round: NEW_ROUND };
  return run(task.outbox.length > 0 ? ready : tell(ready, renderTemplate("soldier/resume")));
}

function halt(task: Task, state: TaskState): Task {
  return {
    ...task,
    state,
    pendingCleanup: task.pendingCleanup ?? (task.soldiers.length > 0 ? { kind: "halt" } : null),
  };
}

function relieve(task: Task, reason: string): Task {
  const soldier = task.soldiers.at(-1);
  if (!soldier || soldier.relieved !== null) return task;
  return { ...task, soldiers: task.soldiers.with(-1, { ...soldier, relieved: reason }) };
}

function enlist(task: Task, handover: string | undefined): Task {
  const soldier = { choice: task.assignment.choice, session: null, model: null, usage: NO_USAGE, relieved: null };
  const next = { ...task, soldiers: [...task.soldiers, soldier], lastTurn: null };
  return handover === undefined ? next : tell({ ...next, outbox: [] }, handover, task.attachments);
}

function endTurn(task: Task, ending: Ending, facts: CampFacts): Task {
  const answer = ending.kind === "interrupted" ? "" : task.round.partial + ending.text;
  const verdict = judge(task, ending, answer, facts);
  const next = withWork(task, facts);
  switch (verdict.action) {
    case "settle":
      return {
        ...next,
        state: verdict.state,
        result: answer.trim() || task.result,
        round: { ...task.round, partial: "" },
      };
    case "remind": {
      const round = { ...task.round, reminded: true, partial: "" };
      return run(tell({ ...next, round }, renderTemplate("soldier/reminder", verdict)));
    }
    case "continue": {
      const continuations = task.round.continuations + 1 + (ending.kind === "truncated" ? ending.continuations : 0);
      const round = { ...task.round, continuations, partial: answer };
      return run(tell({ ...next, round }, renderTemplate("soldier/continue")));
    }
  }
}

/** The person may have changed anything while attached, so the proof is read again. */
function takeBack(task: Task, facts: CampFacts): Task {
  const { status } = task.state;
  if (status === "running") return resume(task);
  const next = withWork(task, facts);
  if (task.assignment.kind === "scout" || !facts.exists || (status !== "done" && status !== "unconfirmed")) return next;
  const lacking = missingProof(facts);
  if (lacking) return status === "done" ? { ...next, state: { status: "unconfirmed", reason: lacking } } : next;
  return status === "done" && facts.head === task.work?.head ? next : { ...next, state: { status: "done" } };
}

function withWork(task: Task, facts: CampFacts): Task {
  if (!facts.exists) return task;
  return { ...task, work: facts.stat.commits > 0 ? { head: facts.head, stat: facts.stat } : null };
}

function finishChore(task: Task, rescueRef: string | null | undefined): Task {
  const next = {
    ...task,
    pendingCleanup: null,
    rescueRefs: rescueRef ? [...task.rescueRefs, rescueRef] : task.rescueRefs,
  };
  if (task.pendingCleanup?.kind !== "restart") return next;
  const last = task.soldiers.at(-1);
  const soldiers = last ? task.soldiers.with(-1, { ...last, relieved: FRESH_START }) : [];
  const cleared = { ...next, soldiers, camp: null, work: null, result: null, round: NEW_ROUND };
  return task.outbox.length > 0 ? cleared : tell(cleared, task.prompt, task.attachments);
}
