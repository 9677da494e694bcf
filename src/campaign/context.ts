import type { Log } from "../base/log.ts";
import type { Camps } from "../camp/camps.ts";
import type { Configs } from "../config/configs.ts";
import { DEFAULTS } from "../config/schema.ts";
import type { Landing } from "../delivery/landing/landing.ts";
import type { Shipping } from "../delivery/shipping/shipping.ts";
import type { Host } from "../host/host.ts";
import { contextOf } from "../project/context.ts";
import type { Environments } from "../project/environments.ts";
import type { Projects } from "../project/projects.ts";
import type { Roster } from "../roster/roster.ts";
import type { Requester } from "../task/request.ts";
import { usageOf } from "../task/task.ts";
import type { Tasks } from "../task/tasks.ts";
import type { Wakes } from "../wake/wakes.ts";
import type { Campaign, Conditions } from "./campaign.ts";
import { type Spending, spendingOf } from "./members.ts";
import type { CampaignStore } from "./store.ts";

export interface CampaignStoreDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  tasks: Tasks;
  wakes: Wakes;
}

export interface CampaignDeps extends CampaignStoreDeps {
  roster: Roster;
  campaignStore: CampaignStore;
  camps: Camps;
  host: Host;
  landing: Landing;
  shipping: Shipping;
}

/** The `kind` of a task's owner, where that is a campaign. */
export const OWNER_KIND = "campaign";

type Owner = Pick<Campaign, "projectId" | "origin">;

export function requesterOf({ projects }: CampaignDeps, { projectId, origin, commander }: Campaign): Requester {
  return { project: projects.get(projectId), origin, commander };
}

/** With what its running tasks have used so far. */
export function liveSpending({ tasks }: CampaignStoreDeps, campaign: Campaign): Spending {
  const usages = campaign.members.map((member) => {
    const task = tasks.find(member.task);
    return task ? usageOf(task) : member.usage;
  });
  return spendingOf(campaign, usages);
}

/** What counts against its budget. Tokens with no price count at the rate that the default caps on a task imply. */
export function dollarsUsed(deps: CampaignStoreDeps, campaign: Campaign): number {
  const { spent, unpriced } = liveSpending(deps, campaign);
  return (spent.cost ?? 0) + (unpriced * DEFAULTS.budget.task) / DEFAULTS.budget.taskTokens;
}

export function conditionsOf(deps: CampaignStoreDeps, owner: Owner, cost: number): Conditions {
  const { project, env } = contextOf(deps, owner);
  const { automation, maxSoldiers } = deps.configs.lastGood(project, env);
  const hasEnvironment = deps.environments.lookUp(owner.origin) !== undefined;
  return { now: Date.now(), automation, maxSoldiers, cost, hasEnvironment };
}
