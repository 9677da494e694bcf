// The rules from a goal to the gate. Like those of `building.ts`, they change a copy that `transition` has made.

import { clip, oneLine } from "../base/text.ts";
import type { Advice, Campaign, Conditions, Draft, ItemSpec, Member, TaskReport } from "./campaign.ts";
import { addMember } from "./members.ts";
import { readVerdict } from "./verdicts.ts";

/** How often the architect is sent back for faults in one draft, and for the reviewers' objections. */
const MAX_DRAFT_RETURNS = 2;
const MAX_REVISIONS = 2;
const MAX_ADVICE = 8000;

/** What vx found in the architect's camp. */
export type DraftResult = { draft: Draft } | { faults: string[] };

export function beginPlanning(campaign: Campaign): void {
  if (campaign.quick) startDrafting(campaign, {});
  else
    campaign.phase = {
      name: "gathering",
      awaited: [addMember(campaign, "explorer"), addMember(campaign, "librarian")],
    };
}

export function startDrafting(campaign: Campaign, { advice = [], wish }: { advice?: Advice[]; wish?: string }): void {
  const architect = campaign.members.find(({ role }) => role === "architect")?.task ?? addMember(campaign, "architect");
  campaign.phase = { name: "drafting", architect, faults: [], advice, wish: wish ?? null, returns: 0 };
}

export function adoptDraft(campaign: Campaign, { items, ...draft }: Draft): void {
  campaign.draft = draft;
  campaign.items = items.map((spec: ItemSpec) => ({
    ...spec,
    stage: { name: "pending" },
    engineer: null,
    work: null,
    problem: null,
    returns: { evidence: 0, audit: 0, merge: 0 },
    rejected: [],
    audits: [],
    diagnosis: null,
    lesson: "",
  }));
}

/** The explorer, the librarian, the analyst or the critic has answered. Planning goes on without one that could not. */
export function applyAdvice(campaign: Campaign, { task, role }: Member, report: TaskReport): void {
  const { phase } = campaign;
  if (!("awaited" in phase)) return;
  const awaited = phase.awaited.filter((other) => other !== task);
  const given = report.status === "done" ? [{ role, text: clip(report.text, MAX_ADVICE) }] : [];
  if (report.status !== "done") note(campaign, `The ${role} gave no report: ${report.reason}`);
  if (phase.name === "gathering") {
    campaign.context = [...campaign.context, ...given];
    campaign.phase = { ...phase, awaited };
    if (awaited.length === 0) startDrafting(campaign, {});
    return;
  }
  const advice = [...phase.advice, ...given.filter((each) => isObjection(campaign, each))];
  if (awaited.length > 0) campaign.phase = { ...phase, awaited, advice };
  else if (advice.length === 0 || (campaign.revisions ?? MAX_REVISIONS) >= MAX_REVISIONS) publish(campaign, advice);
  else {
    campaign.revisions = (campaign.revisions ?? 0) + 1;
    startDrafting(campaign, { advice });
  }
}

/** The architect has answered. `reading` is there if its task is done. */
export function applyDraft(
  campaign: Campaign,
  report: TaskReport,
  reading: DraftResult | undefined,
  now: number,
): void {
  const { phase } = campaign;
  if (phase.name !== "drafting") return;
  if (reading && "draft" in reading) {
    const { draft } = reading;
    const isUnchanged = draft.plan === campaign.draft?.plan && draft.todo === campaign.draft.todo;
    adoptDraft(campaign, draft);
    if (isUnchanged && phase.wish !== null) note(campaign, "The architect changed nothing.");
    if (campaign.quick || campaign.revisions === null || isUnchanged) publish(campaign, phase.advice);
    else {
      const analyst = campaign.revisions === 0 ? [addMember(campaign, "analyst")] : [];
      campaign.phase = { name: "reviewing", awaited: [...analyst, addMember(campaign, "critic")], advice: [] };
    }
    return;
  }
  const faults = reading?.faults ?? (report.status === "done" ? [] : [report.reason]);
  const isRepairable = report.status === "done" || report.status === "repairable";
  if (isRepairable && phase.returns < MAX_DRAFT_RETURNS) {
    campaign.phase = { ...phase, faults, returns: phase.returns + 1 };
  } else if (campaign.draft) {
    note(campaign, `The architect's revision was not usable, so this is the draft before it: ${faults.join(" ")}`);
    publish(campaign, phase.advice);
  } else {
    campaign.phase = { ...phase, faults: isRepairable ? faults : [], returns: 0 };
    const reason = isRepairable ? "The architect gave no valid plan, though sent back twice." : "The architect failed.";
    campaign.ending = { status: "failed", reason, quoted: faults.join("\n"), at: now };
  }
}

/** Passes the gate where nobody need be asked. */
export function advanceGate(campaign: Campaign, { automation }: Conditions): void {
  const isWaived = campaign.gate === "pass" || (campaign.gate === "ask" && automation);
  if (isWaived && !campaign.items.some((item) => item.needsApproval)) campaign.phase = { name: "branching" };
}

function isObjection(campaign: Campaign, { role, text }: Advice): boolean {
  if (role === "analyst") return readVerdict(text, ["CLEAR", "GAPS"]) !== "CLEAR";
  const verdict = readVerdict(text, ["APPROVE", "REJECT"]);
  if (!verdict) note(campaign, `The critic gave no readable verdict: ${text}`);
  return verdict === "REJECT";
}

function publish(campaign: Campaign, unmet: Advice[]): void {
  for (const { role, text } of unmet) note(campaign, `The ${role}'s objections stand: ${text}`);
  campaign.phase = { name: "publishing" };
}

function note(campaign: Campaign, text: string): void {
  campaign.notes = [...campaign.notes, oneLine(text, 600)];
}
