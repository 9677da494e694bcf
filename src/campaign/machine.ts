import { isDeepStrictEqual } from "node:util";
import { NO_USAGE, type Usage } from "../harness/events.ts";
import type { Notice, WakeDelivered } from "../wake/owed-wake.ts";
import { clearWake } from "../wake/owed-wake.ts";
import {
  advanceItems,
  applyCheck,
  applyMerge,
  applyReport,
  type CheckResult,
  type MergeResult,
  retry,
  skip,
} from "./building.ts";
import {
  type Campaign,
  type Conditions,
  type Draft,
  findItem,
  findMember,
  type Hold,
  type TaskReport,
} from "./campaign.ts";
import { addMember, awaited, halt, removeMember } from "./members.ts";
import { withWake } from "./notices.ts";
import {
  adoptDraft,
  advanceGate,
  applyAdvice,
  applyDraft,
  beginPlanning,
  type DraftResult,
  startDrafting,
} from "./planning.ts";

/** What came of a job. One that the campaign no longer waits for changes nothing. */
export type JobEvent =
  | { type: "reported"; task: string; report: TaskReport; usage: Usage; reading?: DraftResult }
  | { type: "held"; task: string; hold: Hold | null }
  /** `at` is the task's `changedAt`, if it is now stopped. */
  | { type: "halted"; task: string; at: number | null }
  | { type: "retired"; task: string; usage?: Usage }
  | { type: "announced"; notice: Notice }
  | { type: "published" }
  | { type: "branched"; branch: string; commit: string }
  | { type: "checked"; item: string; commit: string; check: CheckResult }
  | { type: "merged"; item: string; commit: string; merge: MergeResult }
  | { type: "tidied"; rescueRef: string | null }
  /** vx could not write the plan or make the branch. */
  | { type: "broke"; reason: string };

/** What someone asked for. A `draft` is the plan and todo as they now stand in the checkout. */
export type Command =
  | { type: "proceeded"; draft: Draft }
  | { type: "modified"; draft: Draft; wish: string; gate?: Campaign["gate"] }
  | { type: "retried"; item: string; words: string }
  | { type: "skipped"; item: string }
  | { type: "raised"; budget: number }
  | { type: "stopped" }
  | { type: "aborted"; discard: boolean }
  | { type: "resumed" }
  | { type: "adopted"; origin: Campaign["origin"]; commander: Campaign["commander"] }
  | { type: "shipped"; url: string | null }
  | { type: "landed"; from: string | null; to: string; head?: string; notice?: Notice }
  | { type: "undone" };

export type CampaignEvent = JobEvent | Command | WakeDelivered | { type: "reconsidered" };

export type NewCampaign = Pick<
  Campaign,
  | "id"
  | "projectId"
  | "origin"
  | "commander"
  | "title"
  | "goal"
  | "base"
  | "branch"
  | "files"
  | "quick"
  | "gate"
  | "budget"
>;

/** How often a soldier that was cut off, as by a reboot, is resumed within one round. */
const MAX_REVIVALS = 3;

/** A new campaign. With the person's own `draft` it starts at the gate. */
export function createCampaign(fields: NewCampaign, draft: Draft | undefined, conditions: Conditions): Campaign {
  const campaign: Campaign = {
    ...fields,
    createdAt: conditions.now,
    phase: { name: "gate", since: conditions.now },
    context: [],
    draft: null,
    revisions: draft ? null : 0,
    notes: [],
    items: [],
    members: [],
    memberCount: 0,
    spent: NO_USAGE,
    unpriced: 0,
    pause: null,
    ending: null,
    shipped: null,
    landed: null,
    closure: null,
    rescueRef: null,
    owedWake: null,
    topic: null,
    wakeCount: 0,
  };
  if (draft) adoptDraft(campaign, draft);
  else beginPlanning(campaign);
  return transition(campaign, { type: "reconsidered" }, conditions);
}

/** The campaign after an event. It is the same object if the event changes nothing. */
export function transition(before: Campaign, event: CampaignEvent, conditions: Conditions): Campaign {
  if (event.type === "wake_delivered") return clearWake(before, event);
  const copy = <Value extends object>(value: Value): Value => ({ ...value });
  const campaign = { ...before, items: before.items.map(copy), members: before.members.map(copy) };
  if (event.type !== "reconsidered") apply(campaign, event, conditions.now);
  advance(campaign, conditions);
  const next = withWake(campaign, "notice" in event ? event.notice : undefined, conditions.now);
  return isDeepStrictEqual(next, before) ? before : next;
}

function apply(campaign: Campaign, event: JobEvent | Command, now: number): void {
  const { phase } = campaign;
  const member = "task" in event ? findMember(campaign, event.task) : undefined;
  const item = "item" in event ? findItem(campaign, event.item) : undefined;
  switch (event.type) {
    case "reported":
      applyAnswer(campaign, event, now);
      break;
    case "held":
      if (member && !member.halting && awaited(campaign).includes(member)) member.hold = event.hold;
      break;
    case "halted":
      if (member) Object.assign(member, { halting: false, seen: event.at ?? member.seen });
      break;
    case "retired":
      removeMember(campaign, event.task, event.usage);
      break;
    case "published":
      if (phase.name !== "publishing") break;
      Object.assign(campaign, { phase: { name: "gate", since: now }, revisions: null, context: [] });
      campaign.files = { ...campaign.files, source: null };
      break;
    case "branched":
      if (phase.name !== "branching") break;
      campaign.branch = event.branch;
      campaign.files = { ...campaign.files, source: null };
      campaign.phase = { name: "building", baseCommit: event.commit, tip: event.commit };
      break;
    case "checked":
      if (item?.stage.name === "checking" && item.stage.commit === event.commit)
        applyCheck(campaign, item, event.check, now);
      break;
    case "merged":
      if (item?.stage.name === "merging" && item.stage.proof.commit === event.commit)
        applyMerge(campaign, item, item.stage.proof, event.merge, now);
      break;
    case "tidied":
      if (campaign.closure) campaign.closure = { ...campaign.closure, state: "closed" };
      campaign.rescueRef = event.rescueRef;
      break;
    case "broke":
      campaign.ending ??= { status: "failed", reason: "vx could not go on.", quoted: event.reason, at: now };
      break;
    case "proceeded":
    case "modified":
      if (phase.name !== "gate" || campaign.ending) break;
      adoptDraft(campaign, event.draft);
      if (event.type === "proceeded") campaign.phase = { name: "branching" };
      else if (event.wish === "") campaign.gate = event.gate ?? campaign.gate;
      else {
        campaign.notes = [];
        startDrafting(campaign, { wish: event.wish });
      }
      break;
    case "retried":
      if (item?.stage.name === "stuck") retry(campaign, item, event.words);
      break;
    case "skipped":
      if (item && item.stage.name !== "done") skip(campaign, item);
      break;
    case "raised":
      campaign.budget = event.budget;
      break;
    case "stopped":
      if (!campaign.ending && phase.name !== "gate") pause(campaign, "stopped", now);
      break;
    case "aborted":
      if (!campaign.ending) halt(awaited(campaign));
      campaign.ending ??= { status: "aborted", reason: "", quoted: "", at: now };
      campaign.pause = null;
      if (event.discard) campaign.closure ??= { state: "closing", discard: true };
      break;
    case "resumed":
      resume(campaign);
      break;
    case "adopted":
      Object.assign(campaign, { origin: event.origin, commander: event.commander });
      break;
    case "shipped":
      campaign.shipped = { url: event.url };
      break;
    case "landed":
      campaign.landed ??= { from: event.from, to: event.to, head: event.head ?? null, undone: false };
      campaign.closure ??= { state: "closing", discard: false };
      break;
    case "undone":
      campaign.landed &&= { ...campaign.landed, undone: true };
  }
}

function applyAnswer(campaign: Campaign, event: Extract<JobEvent, { type: "reported" }>, now: number): void {
  const { report, usage, reading } = event;
  const member = awaited(campaign).find(({ task }) => task === event.task);
  if (!member || member.halting || campaign.ending) return;
  const isRevived = report.status === "interrupted" && member.revivals < MAX_REVIVALS;
  Object.assign(member, { seen: report.at, hold: null, usage, revivals: isRevived ? member.revivals + 1 : 0 });
  if (isRevived) return;
  if (report.status === "gone") removeMember(campaign, member.task);
  const item = findItem(campaign, member.item);
  if (item) applyReport(campaign, item, report, now);
  else if (member.role === "architect") applyDraft(campaign, report, reading, now);
  else applyAdvice(campaign, member, report);
}

function advance(campaign: Campaign, conditions: Conditions): void {
  if (campaign.ending || campaign.pause?.kind === "stopped") return;
  if (campaign.phase.name === "gate") advanceGate(campaign, conditions);
  const { phase, budget } = campaign;
  if (phase.name === "building") advanceItems(campaign, phase.tip, conditions);
  const isOverBudget = budget !== null && conditions.cost >= budget && awaited(campaign).length > 0;
  if (campaign.ending || phase.name === "gate") campaign.pause = null;
  else if (isOverBudget) pause(campaign, "budget", conditions.now);
  else if (!conditions.hasEnvironment) pause(campaign, "environment", conditions.now);
  else campaign.pause = null;
}

function pause(campaign: Campaign, kind: NonNullable<Campaign["pause"]>["kind"], now: number): void {
  if (campaign.pause?.kind === kind) return;
  campaign.pause = { kind, since: now };
  // Soldiers that outlived the sentinel still have their keys, and can finish meanwhile.
  if (kind !== "environment") halt(awaited(campaign));
}

function resume(campaign: Campaign): void {
  if (campaign.closure || campaign.shipped) return;
  const { phase, ending } = campaign;
  for (const member of campaign.members)
    if (member.hold?.kind === "stopped") Object.assign(member, { seen: member.hold.since, hold: null });
  if (campaign.pause?.kind === "stopped") campaign.pause = null;
  for (const item of campaign.items)
    if (item.stage.name === "stuck" && item.problem?.kind === "outside") retry(campaign, item, "");
  if (!ending || ending.status === "done") return;
  campaign.ending = null;
  if (phase.name === "drafting" && !findMember(campaign, phase.architect))
    campaign.phase = { ...phase, architect: addMember(campaign, "architect") };
  for (const item of campaign.items) {
    const { stage } = item;
    if (stage.name === "failed" || stage.name === "stuck") retry(campaign, item, "");
    // Those that must still stay out are skipped again straight away.
    else if (stage.name === "skipped" && stage.because !== null) item.stage = { name: "pending" };
  }
}
