// The rules from the gate to the end. They change a copy that `transition` has made: fields of the campaign, an item or
// a member are assigned, and whatever lies deeper is replaced.

import { clip } from "../base/text.ts";
import { MAX_REPAIRS } from "../delivery/repair.ts";
import {
  type Campaign,
  type Conditions,
  countItems,
  findMember,
  type Item,
  type ItemProblem,
  isUnderWay,
  type Proof,
  type TaskReport,
} from "./campaign.ts";
import { addMember, awaitedBy, halt, removeMember } from "./members.ts";
import { readLesson, readVerdict } from "./verdicts.ts";

const MAX_FINDINGS = 4000;
const KEPT_AUDITS = 10;

export type CheckResult =
  | { result: "passed"; proof: Proof }
  /** `tree` is missing where vx could not get as far as the work. */
  | { result: "rejected"; problem: ItemProblem; tree?: string }
  /** The tree is one that was sent back before. */
  | { result: "unchanged" }
  /** Someone has set the engineer to work again, so there will be another commit to judge. */
  | { result: "moved" };

export type MergeResult = { result: "merged"; tip: string } | Extract<CheckResult, { result: "rejected" | "moved" }>;

/** Starts what can start, skips what never can, and ends the campaign when nothing is left. */
export function advanceItems(campaign: Campaign, tip: string, { automation, maxSoldiers, now }: Conditions): void {
  const { items } = campaign;
  const byId = new Map(items.map((item) => [item.id, item]));
  const stageOf = (id: string) => byId.get(id)?.stage.name;
  for (const item of items) if (item.stage.name === "stuck" && automation) item.stage = { name: "failed" };
  for (let isSpreading = true; isSpreading; ) {
    isSpreading = false;
    for (const item of items) {
      const because = item.after.find((id) => stageOf(id) === "failed" || stageOf(id) === "skipped");
      if (item.stage.name !== "pending" || !because) continue;
      item.stage = { name: "skipped", because };
      isSpreading = true;
    }
  }

  const holdOn = (item: Item): string | undefined => findMember(campaign, awaitedBy(item))?.hold?.kind;
  const moving = items.filter((item) => isUnderWay(item) && !holdOn(item));
  for (const item of moving) {
    // Siblings that rebase over the same file at once would only conflict again, each with the next to get in.
    const isRival = (other: Item): boolean =>
      other.stage.name !== "conflicted" &&
      Boolean(other.problem?.repair?.files.some((file) => item.problem?.repair?.files.includes(file)));
    if (item.stage.name === "conflicted" && !moving.some(isRival)) build(campaign, item);
  }
  // Items are not all queued at once: a later one starts from a newer branch, with more lessons, and behind no audit.
  const ready = items.filter(
    ({ stage, after }) => stage.name === "pending" && after.every((id) => stageOf(id) === "done"),
  );
  // What holds one item up from outside, such as a spent quota, would hold up the next too, so it keeps its place.
  const stalled = items.filter((item) =>
    item.stage.name === "stuck" ? item.problem?.kind === "outside" : ["budget", "model"].includes(holdOn(item) ?? ""),
  );
  for (const item of ready.slice(0, Math.max(0, maxSoldiers - moving.length - stalled.length))) {
    if (item.claimed && item.engineer === null) item.stage = { name: "checking", commit: tip };
    else build(campaign, item);
  }

  if (items.every(({ stage }) => ["done", "failed", "skipped"].includes(stage.name)))
    campaign.ending = {
      status: countItems(campaign, "failed") > 0 ? "failed" : "done",
      reason: "",
      quoted: "",
      at: now,
    };
}

/** The item's engineer, auditor or specialist has answered. */
export function applyReport(campaign: Campaign, item: Item, report: TaskReport, now: number): void {
  const { stage } = item;
  if (stage.name === "diagnosing") {
    item.diagnosis = report.status === "done" ? clip(report.text, MAX_FINDINGS) : null;
    item.stage = { name: "stuck", since: now };
  } else if (stage.name === "auditing") applyAudit(campaign, item, stage, report, now);
  else if (report.status !== "done") {
    const isRepairable = report.status === "repairable";
    const reason = isRepairable
      ? "Its engineer handed in no finished, committed work."
      : "Its engineer could not work.";
    if (report.status === "gone") Object.assign(item, { engineer: null, work: null, claimed: false });
    sendBack(campaign, item, { kind: isRepairable ? "evidence" : "outside", reason, quoted: report.reason }, now);
  } else if (report.work) {
    item.work = report.work;
    item.lesson = readLesson(report.text) || item.lesson;
    item.stage = { name: "checking", commit: report.work.head };
  } else sendBack(campaign, item, { kind: "evidence", reason: "Its engineer made no commit.", quoted: "" }, now);
}

export function applyCheck(campaign: Campaign, item: Item, check: CheckResult, now: number): void {
  if (check.result === "passed") {
    const { proof } = check;
    if (!item.critical) admit(campaign, item, proof);
    else item.stage = { name: "auditing", proof, auditor: addMember(campaign, "auditor", item.id), reasked: false };
  } else if (check.result === "unchanged") {
    const { kind = "evidence", reason = "", quoted = "" } = item.problem ?? {};
    giveUp(campaign, item, { kind, reason: `${reason} Its engineer then changed nothing.`.trim(), quoted }, now);
  } else if (check.result === "moved") follow(item);
  else sendBack(campaign, item, check.problem, now, check.tree);
}

export function applyMerge(campaign: Campaign, item: Item, proof: Proof, merge: MergeResult, now: number): void {
  if (merge.result === "moved") follow(item);
  else if (merge.result === "rejected") sendBack(campaign, item, merge.problem, now, proof.tree);
  else {
    if (campaign.phase.name === "building") campaign.phase = { ...campaign.phase, tip: merge.tip };
    removeMember(campaign, item.engineer);
    finish(campaign, item, proof, merge.tip);
  }
}

/**
 * The items built beside this one, whose checks it must not break if they get in first: their order is mere chance.
 * One that a later item has begun to build on is left out, since that may rightly have replaced what it checked.
 */
export function siblingsOf({ items }: Campaign, item: Item): Item[] {
  const orderOf = ({ stage }: Item): number => (stage.name === "done" ? stage.order : -1);
  const start = items.filter(({ stage }) => stage.name === "done" && stage.mergedAs === item.work?.start);
  const lastSeen = Math.max(-1, ...start.map(orderOf));
  const since = items.filter((other) => other !== item && (orderOf(other) > lastSeen || isUnderWay(other)));
  const followed = new Set([item, ...since].flatMap(({ after }) => after));
  return since.filter(({ id }) => !followed.has(id));
}

/** Gives a failed item all its rounds again. `words` are the person's, for its engineer. */
export function retry(campaign: Campaign, item: Item, words: string): void {
  Object.assign(item, { returns: { evidence: 0, audit: 0, merge: 0 }, rejected: [] });
  const isWorkSound = item.problem?.kind === "outside" && words === "";
  if (isWorkSound && item.work) item.stage = { name: "checking", commit: item.work.head };
  else if (isWorkSound && item.engineer === null) item.stage = { name: "pending" };
  else build(campaign, item, words);
}

export function skip(campaign: Campaign, item: Item): void {
  halt(campaign.members.filter((member) => member.item === item.id && member.hold));
  item.stage = { name: "skipped", because: null };
}

function applyAudit(
  campaign: Campaign,
  item: Item,
  stage: Extract<Item["stage"], { name: "auditing" }>,
  report: TaskReport,
  now: number,
): void {
  const { commit, tree } = stage.proof;
  if (report.status !== "done" && report.status !== "repairable") {
    giveUp(campaign, item, { kind: "outside", reason: "Its auditor could not work.", quoted: report.reason }, now);
    return;
  }
  const verdict = report.status === "done" ? readVerdict(report.text, ["PASS", "FAIL"], commit) : undefined;
  if (!verdict && !stage.reasked) {
    item.stage = { ...stage, reasked: true };
    return;
  }
  const findings = clip(report.status === "done" ? report.text : report.reason, MAX_FINDINGS);
  const audit = { commit, verdict: verdict ?? "UNREADABLE", findings: clip(findings, 600) } as const;
  item.audits = [...item.audits, audit].slice(-KEPT_AUDITS);
  if (verdict === "PASS") admit(campaign, item, stage.proof);
  else if (verdict === "FAIL")
    sendBack(campaign, item, { kind: "audit", reason: "Its audit failed.", quoted: findings }, now, tree);
  else {
    const reason = "Its auditor gave no readable verdict, though asked twice.";
    giveUp(campaign, item, { kind: "outside", reason, quoted: findings }, now);
  }
}

/** Work with evidence, and with a PASS if it needs one, goes to the merge queue. A claim is on the branch already. */
function admit(campaign: Campaign, item: Item, proof: Proof): void {
  const { phase } = campaign;
  const isAlone = phase.name === "building" && item.work?.start === phase.tip && countItems(campaign, "merging") === 0;
  if (item.engineer === null) finish(campaign, item, proof, proof.commit);
  else item.stage = { name: "merging", proof, recheck: !isAlone };
}

function finish(campaign: Campaign, item: Item, proof: Proof, mergedAs: string): void {
  const stage = { name: "done", proof, mergedAs, order: countItems(campaign, "done") };
  Object.assign(item, { stage, problem: null, diagnosis: null, rejected: [] });
}

function sendBack(campaign: Campaign, item: Item, problem: ItemProblem, now: number, tree?: string): void {
  const { kind } = problem;
  if (kind === "outside" || item.returns[kind] >= MAX_REPAIRS.item[kind]) {
    giveUp(campaign, item, problem, now);
    return;
  }
  item.problem = problem;
  // A ticked box that did not hold costs the engineer, who has yet to start, none of its rounds.
  if (item.engineer !== null) {
    item.returns = { ...item.returns, [kind]: item.returns[kind] + 1 };
    if (tree) item.rejected = [...item.rejected, tree];
  }
  if (kind === "merge") item.stage = { name: "conflicted" };
  else build(campaign, item);
}

function giveUp(campaign: Campaign, item: Item, { kind, reason, quoted }: ItemProblem, now: number): void {
  Object.assign(item, { problem: { kind, reason, quoted }, diagnosis: null });
  if (kind === "outside") item.stage = { name: "stuck", since: now };
  else item.stage = { name: "diagnosing", specialist: addMember(campaign, "specialist", item.id) };
}

function build(campaign: Campaign, item: Item, order: string | null = null): void {
  item.engineer ??= addMember(campaign, "engineer", item.id);
  item.stage = { name: "building", order };
}

function follow(item: Item): void {
  Object.assign(item, { stage: { name: "building", order: null }, work: null });
}
