// Has an ordinary task do one round for a campaign. Nothing here is remembered: after a crash it is simply run again.

import { toProblem } from "../base/error.ts";
import { NO_USAGE } from "../harness/events.ts";
import { isClosed, questionOf, type Task, usageOf } from "../task/task.ts";
import type { Notice } from "../wake/owed-wake.ts";
import type { Campaign, Hold, Member, TaskReport } from "./campaign.ts";
import { findItem } from "./campaign.ts";
import { type CampaignDeps, conditionsOf, requesterOf } from "./context.ts";
import { readArchitectsDraft } from "./drafts.ts";
import type { JobEvent } from "./machine.ts";
import { planFilesOf } from "./plan-files.ts";
import { followUpFor, orderFor } from "./prompts.ts";

export interface JobContext {
  deps: CampaignDeps;
  campaign: Campaign;
  /** Aborted once the job is no longer due. */
  signal: AbortSignal;
  /** For what happens on the way. A job's last event is its result. */
  emit(event: JobEvent): void;
}

/** Failures of a task that are the model's own doing. */
const REPAIRABLE_CAUSES = ["empty", "truncation", "permission"];

export async function runMember(member: Member, tools: JobContext): Promise<JobEvent> {
  const { deps, campaign } = tools;
  const reported = { type: "reported", task: member.task } as const;
  if (!deps.tasks.find(member.task)) {
    const isUnattended = campaign.gate === "pass" || conditionsOf(deps, campaign, 0).automation;
    try {
      await deps.tasks.dispatch(orderFor(campaign, member, isUnattended), requesterOf(deps, campaign));
    } catch (error) {
      return { ...reported, report: { status: "gone", reason: reasonOf(error), at: Date.now() }, usage: NO_USAGE };
    }
  }
  tools.signal.throwIfAborted();
  await tell(member, tools);
  const { task, report } = await outcome(member, tools);
  const event = { ...reported, report, usage: usageOf(task) };
  if (member.role !== "architect" || report.status !== "done" || !task.camp) return event;
  try {
    return { ...event, reading: await readArchitectsDraft(deps, campaign, task.id) };
  } catch (error) {
    return { ...event, report: { status: "failed", reason: reasonOf(error), at: report.at } };
  }
}

export async function haltMember({ task: id }: Member, { deps: { tasks } }: JobContext): Promise<JobEvent> {
  const open = tasks.find(id);
  const task = open && !isClosed(open) ? await tasks.stop(id) : undefined;
  return { type: "halted", task: id, at: task?.state.status === "interrupted" ? task.changedAt : null };
}

/** A scout leaves nothing to lose, and an engineer's work is kept under a rescue ref. */
export async function strikeMember({ task: id }: Member, { deps: { tasks } }: JobContext): Promise<JobEvent> {
  const task = tasks.find(id) && (await tasks.strike(id, { discard: true }));
  return { type: "retired", task: id, usage: task && usageOf(task) };
}

export function reasonOf(error: unknown): string {
  const { message, hint } = toProblem(error);
  return `${message} ${hint}`;
}

/** Starts the task's next round, unless it has moved on since its last outcome was taken in. */
async function tell(member: Member, { deps, campaign }: JobContext): Promise<void> {
  const { id, state, changedAt, camp } = deps.tasks.get(member.task);
  const { status } = state;
  if (changedAt !== member.seen || !["done", "unconfirmed", "failed", "interrupted"].includes(status)) return;
  const by = requesterOf(deps, campaign);
  const text = status === "interrupted" ? undefined : followUpFor(campaign, member);
  const { phase } = campaign;
  // The person may have edited the files at the gate, and the architect is to revise those.
  if (text && camp && phase.name === "drafting" && phase.wish && phase.faults.length === 0)
    await deps.host.writeCampFiles({ camp: deps.tasks.camps.get(id).ref, files: planFilesOf(campaign) });
  const cause = member.role === "engineer" && findItem(campaign, member.item)?.problem;
  if (text && cause) {
    const problem = { code: cause.kind, message: cause.reason, hint: `See \`vx campaign status ${campaign.id}\`.` };
    await deps.tasks.sendBack(id, { goal: "land", by: "owner" }, { problem, text }, by);
  } else if (text) await deps.tasks.prompt(id, text, "vx", by);
  else if (status !== "done") {
    // Where no model can be had, the task stays failed, and that is reported.
    await deps.tasks.redispatch(id, { fresh: false }, by).catch((error) => {
      if (status !== "failed") throw error;
    });
  }
}

/** Resolves when the task's round is over, and until then says what holds it up. */
function outcome(
  member: Member,
  { deps, campaign, signal, emit }: JobContext,
): Promise<{ task: Task; report: TaskReport }> {
  const { tasks } = deps;
  let stops: (() => void)[] = [];
  return new Promise<{ task: Task; report: TaskReport }>((resolve, reject) => {
    signal.throwIfAborted();
    let held = member.hold?.since;
    const look = async (): Promise<void> => {
      const task = tasks.get(member.task);
      const report = reportOf(task);
      if (report) return resolve({ task, report });
      const lacksKeys = questionOf(task)?.kind === "environment";
      const hold = lacksKeys ? null : holdOf(task);
      if (hold?.since !== held) emit({ type: "held", task: task.id, hold });
      held = hold?.since;
      // The campaign has been resumed from another terminal since this task was dispatched.
      if (lacksKeys) await tasks.redispatch(task.id, { fresh: false }, requesterOf(deps, campaign));
    };
    stops = [
      tasks.changed.add((task, before) => {
        if (task.id === member.task && task.state !== before?.state) look().catch(reject);
      }),
      tasks.announced.add((id, notice) => {
        if (id === member.task) emit({ type: "announced", notice: passOn(notice, member) });
      }),
    ];
    signal.addEventListener("abort", () => reject(signal.reason));
    look().catch(reject);
  }).finally(() => {
    for (const stop of stops) stop();
  });
}

/** A task's own notice, as that it is silent or held up, in the campaign's name. */
function passOn(notice: Notice, { task, role, item }: Member): Notice {
  return { ...notice, what: `waits for its ${role}${item ? ` of ${item}` : ""}. Task ${task} ${notice.what}` };
}

function reportOf({ id, state, changedAt: at, result, work, camp }: Task): TaskReport | undefined {
  switch (state.status) {
    case "done":
      return {
        status: "done",
        at,
        text: result ?? "",
        work: work && camp && { head: work.head, start: camp.baseCommit },
      };
    case "unconfirmed":
      return { status: "repairable", at, reason: state.reason };
    case "failed":
      return { status: REPAIRABLE_CAUSES.includes(state.cause) ? "repairable" : "failed", at, reason: state.reason };
    case "interrupted":
      return state.stopped ? undefined : { status: "interrupted", at, reason: state.reason };
    case "struck":
    case "landed":
    case "shipped":
      return { status: "gone", at, reason: `Its task ${id} was ${state.status} from outside the campaign.` };
    default:
      return undefined;
  }
}

function holdOf(task: Task): Hold | null {
  const since = task.changedAt;
  if (task.state.status === "interrupted") return { kind: "stopped", text: "its task was stopped", options: [], since };
  const question = questionOf(task);
  return question ? { kind: question.kind, text: question.text, options: question.options, since } : null;
}
