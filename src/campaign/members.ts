import { addUsage, NO_USAGE, totalTokens, type Usage } from "../harness/events.ts";
import { idFor } from "../store/id.ts";
import type { Campaign, Item, Member, Role } from "./campaign.ts";

/** Adds a task that is yet to be dispatched. Its id follows from the record, so a crash cannot make a second one. */
export function addMember(campaign: Campaign, role: Role, item: string | null = null): string {
  campaign.memberCount += 1;
  const task = idFor(`${campaign.id}-${campaign.memberCount}`);
  campaign.members.push({ task, role, item, seen: null, hold: null, halting: false, revivals: 0, usage: NO_USAGE });
  return task;
}

/** Forgets a closed task, but for what it used. */
export function removeMember(campaign: Campaign, task: string | null, usage?: Usage): void {
  const member = campaign.members.find((each) => each.task === task);
  if (!member) return;
  Object.assign(campaign, spendingOf(campaign, [usage ?? member.usage]));
  campaign.members = campaign.members.filter((each) => each !== member);
}

export type Spending = Pick<Campaign, "spent" | "unpriced">;

/** What was spent before, with what some tasks have used. */
export function spendingOf({ spent, unpriced }: Spending, usages: Usage[]): Spending {
  return {
    spent: usages.reduce(addUsage, spent),
    unpriced: usages.reduce((total, usage) => total + (usage.cost === null ? totalTokens(usage) : 0), unpriced),
  };
}

/** The task on whose answer an item waits. */
export function awaitedBy({ stage, engineer }: Item): string | null {
  if (stage.name === "building") return engineer;
  if (stage.name === "auditing") return stage.auditor;
  return stage.name === "diagnosing" ? stage.specialist : null;
}

/** The tasks on whose answers the campaign waits, or will once it is resumed. */
export function awaited({ phase, items, members }: Campaign): Member[] {
  const tasks = new Set(
    phase.name === "drafting" ? [phase.architect] : "awaited" in phase ? phase.awaited : items.map(awaitedBy),
  );
  return members.filter((member) => tasks.has(member.task));
}

/** The tasks to strike. An engineer's camp holds work, so it stays unless that is given up. */
export function unneeded(campaign: Campaign): Member[] {
  const { closure, phase, members } = campaign;
  if (closure) return members.filter(({ role }) => role !== "engineer" || closure.discard);
  const needed = awaited(campaign);
  const isPlanning = phase.name !== "branching" && phase.name !== "building";
  return members.filter(
    (member) => !needed.includes(member) && member.role !== "engineer" && !(member.role === "architect" && isPlanning),
  );
}

export function halt(members: Member[]): void {
  for (const member of members) Object.assign(member, { halting: true, hold: null });
}
