import type { Problem } from "../base/error.ts";
import { renderTemplate } from "../base/template.ts";
import type { Camp } from "../camp/camp.ts";
import type { Allowance } from "../cost/budget.ts";
import { type Ask, NO_USAGE } from "../harness/events.ts";
import type { CampFacts } from "../host/camps.ts";
import type { ProcessIdentity } from "../process/identity.ts";
import type { Origin } from "../project/environments.ts";
import type { Assignment, ModelChoice } from "../roster/assignment.ts";
import type { Pane } from "../terminal/panes.ts";
import { clearWake, type Notice, type WakeDelivered } from "../wake/owed-wake.ts";
import {
  activeRequest,
  afterDone,
  afterPrompt,
  calledOff,
  type DeliveryEvent,
  type DeliveryRequest,
  inProgress,
  isFinishedWork,
  nextDelivery,
  sentBack,
} from "./delivery.ts";
import { withOwedWake } from "./notices.ts";
import {
  isActive,
  isClosed,
  isMidTurn,
  lastMessageId,
  NEW_ROUND,
  openAskId,
  type Question,
  questionOf,
  type SoldierRecord,
  type Task,
  type TaskState,
} from "./task.ts";
import { type Ending, judge, missingProof } from "./verdict.ts";

/** Facts to keep, which change neither the status nor the delivery. */
type RecordEvent =
  | { type: "base_changed"; base: string; tip: string }
  | { type: "soldier_reported"; report: Partial<Pick<SoldierRecord, "session" | "model" | "usage">> }
  | { type: "answered"; question: string; answer: string }
  | { type: "allowance_raised"; allowance: Allowance }
  | { type: "reassigned"; assignment: Assignment }
  /** Whoever takes a task up lends it their environment, once its dispatcher's is lost. */
  | { type: "adopted"; origin: Origin }
  | { type: "pane_shown"; pane: Pane };

type WorkEvent =
  | { type: "camp_created"; camp: Camp }
  /** A soldier is about to be started. `handover` is the first message of one that takes over from another. */
  | { type: "soldier_added"; handover?: string }
  | { type: "accepted"; message: string }
  | { type: "working" }
  | { type: "went_silent"; notice: Notice }
  | { type: "asked"; ask: Ask }
  | { type: "ended"; turn: string; ending: Ending; facts: CampFacts }
  /** `isHeard`: a command is reporting the failure to its caller, so no wake is owed. */
  | { type: "failed"; cause: string; reason: string; isHeard?: boolean }
  | { type: "vanished"; reason: string; resumable?: boolean }
  | { type: "switched"; choice: ModelChoice; reason: string }
  /** vx itself holds the task up. */
  | { type: "paused"; question: Question }
  | { type: "resumed" }
  /** `answers` is the soldier's question, if the text is a reply to one. */
  | { type: "prompted"; from: "commander" | "vx"; text: string; answers?: string; attachments?: string[] }
  | ({ type: "sent_back"; problem: Problem; text: string } & DeliveryRequest)
  | { type: "stopped" }
  | { type: "attached"; by: ProcessIdentity }
  | { type: "detached"; facts: CampFacts }
  | { type: "restarted" }
  /** Without `isCurrent`, the task has moved on from what was pushed, and keeps its status. */
  | { type: "shipped"; url: string | null; isCurrent: boolean }
  | { type: "landed"; commit: string; from?: string; head: string; via: "queue" | "pull_request" }
  | { type: "struck" }
  | { type: "announced"; notice: Notice };

/** An event with a `notice` owes that as its wake, in place of the one that the change itself would owe. */
export type TaskEvent =
  | ((RecordEvent | WorkEvent | DeliveryEvent) & { notice?: Notice })
  | { type: "cleanup_done"; rescueRef?: string | null }
  | { type: "landing_undone"; by: string }
  | WakeDelivered;

/** What holds outside the record when an event comes. */
export interface Conditions {
  now: number;
  isYolo: boolean;
}

/** Why a soldier was replaced, where the next one must not hear of its work. */
export const FRESH_START = "the task was started afresh";

/** These would set the soldier to work, or end the task, after its landing has gone too far to be called off. */
const REFUSED_WHILE_LANDING: TaskEvent["type"][] = ["prompted", "stopped", "restarted", "attached", "struck"];

/** The task after an event. It is the same object if the event changes nothing. */
export function transition(task: Task, event: TaskEvent, { now, isYolo }: Conditions): Task {
  if (event.type === "wake_delivered") return clearWake(task, event);
  if (event.type === "cleanup_done") return finishCleanup(task, event.rescueRef);
  if (event.type === "landing_undone") {
    return task.delivery?.state === "landed" ? { ...task, delivery: { ...task.delivery, undoneBy: event.by } } : task;
  }
  // Whatever a soldier or a slow command reports late, a closed task never opens again.
  if (isClosed(task)) return task;
  if (task.delivery?.state === "landing" && REFUSED_WHILE_LANDING.includes(event.type)) return task;
  let next = apply(task, event, now);
  if (next.state !== task.state) {
    next = { ...next, changedAt: now };
    if (next.state.status === "done") next.delivery = afterDone(next, isYolo);
  }
  return withOwedWake(task, next, event, now);
}

function apply(task: Task, event: RecordEvent | WorkEvent | DeliveryEvent, now: number): Task {
  switch (event.type) {
    case "base_changed": {
      const { base, tip } = event;
      const baseTips = [...(task.camp?.baseTips ?? []).filter((other) => other !== tip), tip];
      return { ...task, startPoint: { ...task.startPoint, base }, camp: task.camp && { ...task.camp, base, baseTips } };
    }
    case "soldier_reported":
      return withSoldier(task, event.report);
    case "answered":
      // A soldier that takes over, and a reviewer, must know what was decided.
      return withFollowUp(task, "commander", `${event.question}\nAnswer: ${event.answer}`, now);
    case "allowance_raised":
      return { ...task, allowance: event.allowance };
    case "reassigned":
      return { ...task, assignment: event.assignment };
    case "adopted":
      return { ...task, origin: { ...event.origin, commander: task.origin.commander } };
    case "pane_shown":
      return { ...task, pane: task.pane && { ...task.pane, shown: event.pane } };
    case "announced":
      return task;

    case "camp_created": {
      const next = { ...task, camp: event.camp, startPoint: { ...task.startPoint, base: event.camp.base } };
      return task.state.status === "queued" ? run(next) : next;
    }
    case "soldier_added":
      return addSoldier(task, event.handover);
    case "accepted": {
      const at = task.outbox.findIndex((message) => message.id === event.message);
      return at < 0 ? task : { ...task, outbox: task.outbox.slice(at + 1), isInTurn: true };
    }
    case "working":
      if (task.state.status === "running" || !task.camp) return task;
      return run({ ...leaveFinished(task), isInTurn: true });
    case "went_silent":
      return { ...task, round: { ...task.round, silent: true } };
    case "asked": {
      const { id: askId, ...ask } = event.ask;
      if (!isMidTurn(task) || openAskId(task) === askId) return task;
      const options = ask.kind === "permission" ? ["allow", "deny"] : ask.options;
      return { ...task, state: { status: "blocked", question: { ...ask, options, askId } } };
    }
    case "ended":
      return endTurn({ ...leaveFinished(task), lastTurn: event.turn, isInTurn: false }, event.ending, event.facts);
    case "failed":
      return halt(task, { status: "failed", cause: event.cause, reason: event.reason });
    case "vanished": {
      const lost = event.resumable ? task : replaceSoldier(task, "its session was lost");
      return isMidTurn(task) ? halt(lost, { status: "interrupted", reason: event.reason, stopped: false }) : lost;
    }
    case "switched": {
      const assignment = { ...task.assignment, choice: event.choice };
      return resume(replaceSoldier({ ...task, assignment }, event.reason));
    }
    case "paused":
      return halt(task, { status: "blocked", question: event.question });
    case "resumed":
      return resume(task);
    case "prompted": {
      const { from, text, answers, attachments } = event;
      if (answers !== undefined) return prompt(withFollowUp(task, from, `${answers}\nAnswer: ${text}`, now), text);
      return prompt(withFollowUp({ ...task, delivery: afterPrompt(task) }, from, text, now), text, attachments);
    }
    case "sent_back": {
      const delivery = sentBack(task, event, event.problem);
      return prompt(withFollowUp({ ...task, delivery }, "vx", event.text, now), event.text);
    }
    case "stopped": {
      const next = withDelivery(task, calledOff(task, "the task was stopped"));
      if (!isActive(task) && !questionOf(task)) return next;
      return halt(next, { status: "interrupted", reason: "It was stopped.", stopped: true });
    }
    case "attached": {
      const isLanding = inProgress(task)?.goal === "land";
      const next = isLanding ? withDelivery(task, calledOff(task, "the person opened it in its harness")) : task;
      return { ...(openAskId(task) ? run(next) : next), attachedBy: event.by };
    }
    case "detached":
      return takeBack({ ...task, attachedBy: null, isInTurn: false }, event.facts);
    case "restarted": {
      const queued: Task = { ...task, state: { status: "queued" }, pendingCleanup: { kind: "restart" } };
      return { ...queued, delivery: calledOff({ ...queued, delivery: afterPrompt(task) }, FRESH_START) };
    }
    case "shipped": {
      // A landing that has begun meanwhile keeps its place.
      const delivery = activeRequest(task)?.goal === "land" ? task.delivery : ({ state: "shipped" } as const);
      const state =
        event.isCurrent && isFinishedWork(task) ? ({ status: "shipped", url: event.url } as const) : task.state;
      return { ...task, hasShipped: true, delivery, state };
    }
    case "landed":
      return {
        ...task,
        state: { status: "landed", commit: event.commit, from: event.from },
        delivery: { state: "landed", via: event.via, undoneBy: null },
        pendingCleanup: { kind: "close", landedHead: event.head },
      };
    case "struck":
      return { ...task, state: { status: "struck" }, delivery: null, pendingCleanup: { kind: "close" } };
    default:
      return withDelivery(task, nextDelivery(task, event));
  }
}

/** The task with one more message for its soldier. */
export function tell(task: Task, text: string, attachments: string[] = []): Task {
  const next = { ...task, messages: task.messages + 1 };
  return { ...next, outbox: [...task.outbox, { id: lastMessageId(next), text, attachments }] };
}

function prompt(task: Task, text: string, attachments?: string[]): Task {
  return run(tell({ ...task, round: NEW_ROUND }, text, attachments));
}

function run(task: Task): Task {
  const status = task.camp && task.pendingCleanup?.kind !== "restart" ? "running" : "queued";
  return task.state.status === status ? task : { ...task, state: { status } };
}

function resume(task: Task): Task {
  const ready = { ...leaveFinished(task), round: NEW_ROUND };
  return run(task.outbox.length > 0 ? ready : tell(ready, renderTemplate("soldier/resume")));
}

function halt(task: Task, state: TaskState): Task {
  const pendingCleanup = task.pendingCleanup ?? (task.soldiers.length > 0 ? { kind: "halt" as const } : null);
  return { ...leaveFinished(task), state, pendingCleanup };
}

/** Finished work that changes again, however that comes about, must not land on a request that was for what it was. */
function leaveFinished(task: Task): Task {
  return isFinishedWork(task) ? withDelivery(task, afterPrompt(task)) : task;
}

function withDelivery(task: Task, delivery: Task["delivery"]): Task {
  return delivery === task.delivery ? task : { ...task, delivery };
}

function withFollowUp(task: Task, from: "commander" | "vx", text: string, at: number): Task {
  return { ...task, followUps: [...task.followUps, { at, from, text }] };
}

function withSoldier(task: Task, change: Partial<SoldierRecord>): Task {
  const soldier = task.soldiers.at(-1);
  return soldier ? { ...task, soldiers: task.soldiers.with(-1, { ...soldier, ...change }) } : task;
}

function replaceSoldier(task: Task, reason: string): Task {
  return task.soldiers.at(-1)?.relieved === null ? withSoldier(task, { relieved: reason }) : task;
}

function addSoldier(task: Task, handover: string | undefined): Task {
  const soldier = { choice: task.assignment.choice, session: null, model: null, usage: NO_USAGE, relieved: null };
  const next = { ...task, soldiers: [...task.soldiers, soldier], lastTurn: null, isInTurn: false };
  return handover === undefined ? next : tell({ ...next, outbox: [] }, handover, task.attachments);
}

function endTurn(task: Task, ending: Ending, facts: CampFacts): Task {
  const answer = ending.kind === "interrupted" ? "" : task.round.partial + ending.text;
  const verdict = judge(task, ending, answer, facts);
  const next = withWork(task, facts);
  switch (verdict.action) {
    case "settle":
      return {
        ...(verdict.state.status === "done" ? withIgnoredFiles(next, facts) : next),
        state: verdict.state,
        result: answer.trim() || task.result,
        round: { ...task.round, partial: "" },
      };
    case "remind": {
      const { lacking, ignored } = verdict;
      const round = { ...task.round, reminded: task.round.reminded || lacking !== undefined, partial: "" };
      const reminded = {
        ...withIgnoredFiles(next, facts),
        round: { ...round, toldOfIgnored: round.toldOfIgnored || ignored !== undefined },
      };
      return run(tell(reminded, renderTemplate("soldier/reminder", verdict)));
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
  const next = withIgnoredFiles(withWork(task, facts), facts);
  if (task.assignment.kind === "scout" || !facts.exists || (status !== "done" && status !== "unconfirmed")) return next;
  const lacking = missingProof(facts);
  if (lacking && status !== "done") return next;
  if (lacking) return { ...leaveFinished(next), state: { status: "unconfirmed", reason: lacking } };
  const isSame = status === "done" && facts.head === task.work?.head;
  return isSame ? next : { ...leaveFinished(next), state: { status: "done" } };
}

function withWork(task: Task, facts: CampFacts): Task {
  if (!facts.exists) return task;
  return { ...task, work: facts.stat.commits > 0 ? { head: facts.head, stat: facts.stat } : null };
}

/** A file that is recorded counts as pointed out, so none is until its soldier is told or the task is done. */
function withIgnoredFiles(task: Task, facts: CampFacts): Task {
  return facts.exists && task.assignment.kind === "mission" ? { ...task, ignoredFiles: facts.ignoredFiles } : task;
}

function finishCleanup(task: Task, rescueRef: string | null | undefined): Task {
  const rescueRefs =
    rescueRef && !task.rescueRefs.includes(rescueRef) ? [...task.rescueRefs, rescueRef] : task.rescueRefs;
  const next = { ...task, pendingCleanup: null, isInTurn: false, rescueRefs };
  if (task.pendingCleanup?.kind !== "restart") return next;
  const fresh = { camp: null, work: null, result: null, ignoredFiles: [], round: NEW_ROUND };
  const cleared = { ...withSoldier(next, { relieved: FRESH_START }), ...fresh };
  return task.outbox.length > 0 ? cleared : tell(cleared, task.prompt, task.attachments);
}
