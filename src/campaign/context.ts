import type { Camps } from "../camp/camps.ts";
import type { Configs } from "../config/configs.ts";
import { DEFAULTS } from "../config/schema.ts";
import type { Landing } from "../landing/landing.ts";
import type { Log } from "../log.ts";
import type { Projects } from "../project/projects.ts";
import type { Roster } from "../roster/roster.ts";
import type { Shipping } from "../shipping/shipping.ts";
import { settingOf } from "../task/context.ts";
import type { Environments } from "../task/environments.ts";
import type { Dispatcher } from "../task/order.ts";
import { usageOf } from "../task/task.ts";
import type { Tasks } from "../task/tasks.ts";
import type { Wakes } from "../wake/wakes.ts";
import type { Campaign, Conditions } from "./campaign.ts";
import { type Spending, spendingOf } from "./crew.ts";

export interface CampaignDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  roster: Roster;
  camps: Camps;
  tasks: Tasks;
  landing: Landing;
  shipping: Shipping;
  wakes: Wakes;
}

/** The `kind` of a task's owner, where that is a campaign. */
export const OWNER_KIND = "campaign";

type Whose = Pick<Campaign, "projectId" | "origin">;

export function dispatcherOf({ projects }: CampaignDeps, { projectId, origin, commander }: Campaign): Dispatcher {
  return { project: projects.get(projectId), origin, commander };
}

/** With what its running tasks have used so far. */
export function liveSpending({ tasks }: CampaignDeps, campaign: Campaign): Spending {
  const usages = campaign.crew.map((member) => {
    const task = tasks.find(member.task);
    return task ? usageOf(task) : member.usage;
  });
  return spendingOf(campaign, usages);
}

/** What counts against its budget. Tokens with no price count at the rate that the default caps on a task imply. */
export function dollarsUsed(deps: CampaignDeps, campaign: Campaign): number {
  const { spent, unpriced } = liveSpending(deps, campaign);
  return (spent.cost ?? 0) + (unpriced * DEFAULTS.budget.task) / DEFAULTS.budget.taskTokens;
}

export function conditionsOf(deps: CampaignDeps, whose: Whose, cost: number): Conditions {
  const { project, env } = settingOf(deps, whose);
  const { automation, maxSoldiers } = deps.configs.lastGood(project, env);
  const hasEnvironment = deps.environments.lookUp(whose.origin) !== undefined;
  return { now: Date.now(), automation, maxSoldiers, cost, hasEnvironment };
}
