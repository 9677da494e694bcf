// How a campaign's branch reaches its base, through the merge queue or its pull request.

import { VxError } from "../base/error.ts";
import { landedNotice, whyNotLanded } from "../delivery/landing/messages.ts";
import type { LandingOutcome } from "../delivery/landing/outcome.ts";
import type { LandingCaller } from "../delivery/landing/task-landings.ts";
import { unifiedDiff } from "../git/commits.ts";
import { requireBranch } from "../git/refs.ts";
import { readWork } from "../git/work.ts";
import { contextOf, gitOf } from "../project/context.ts";
import type { Notice } from "../wake/owed-wake.ts";
import type { Campaign } from "./campaign.ts";
import type { CampaignDeps } from "./context.ts";
import { assertFinished } from "./shippable.ts";
import { statusOf } from "./status.ts";
import type { CampaignStore } from "./store.ts";

export async function landCampaign(
  deps: CampaignDeps,
  store: CampaignStore,
  id: string,
  caller: LandingCaller,
): Promise<LandingOutcome> {
  const campaign = store.get(id);
  const { base, landed, phase } = campaign;
  const moved = (from: string, to: string): LandingOutcome => ({
    result: "landed",
    landed: { base, from, to },
    checks: [],
  });
  if (landed?.undone) {
    throw new VxError("already_undone", `The landing of campaign ${id} has been reverted.`, {
      hint: `\`git revert\` of that revert on ${base} brings the work back.`,
    });
  }
  if (landed) return moved(landed.to, landed.to);
  if (phase.name === "building" && deps.shipping.hasPullRequest(id))
    return moved(phase.baseCommit, await deps.shipping.merge(id));
  const branch = { ...campaign, baseCommit: assertFinished(campaign) };
  const outcome = await deps.landing.landBranch(callerContext(deps, campaign, caller), branch, {
    progress: caller.progress,
  });
  // A slow check can outlast a commander's shell tool.
  const notice = caller.signal?.aborted ? landingNotice(campaign, outcome) : undefined;
  if (outcome.result === "landed") {
    store.apply(id, { type: "landed", ...outcome.landed, notice });
    deps.landing.forget(id);
  } else if (notice) store.apply(id, { type: "announced", notice });
  return outcome;
}

export async function undoCampaign(
  deps: CampaignDeps,
  store: CampaignStore,
  id: string,
  caller: LandingCaller,
): Promise<LandingOutcome> {
  const campaign = store.get(id);
  const { landed, base } = campaign;
  if (!landed?.from || landed.undone) {
    const [code, why] = !landed
      ? ["not_landed", `is ${statusOf(campaign)}, so there is no landing to undo`]
      : landed.undone
        ? ["already_undone", "was reverted already"]
        : ["not_landed_here", "landed through a pull request, so revert that"];
    throw new VxError(code, `Campaign ${id} ${why}.`, { hint: `See \`vx campaign status ${id}\`.` });
  }
  const range = { base, from: landed.from, to: landed.to };
  const outcome = await deps.landing.undo(callerContext(deps, campaign, caller), campaign, range, {
    progress: caller.progress,
  });
  if (outcome.result === "landed") {
    store.apply(id, { type: "undone" });
    deps.landing.forget(id);
  }
  return outcome;
}

/** What its branch adds to the base: before it has landed, or as it landed. */
export async function diffCampaign(deps: CampaignDeps, campaign: Campaign): Promise<string> {
  const { phase, landed, closure, base } = campaign;
  if (phase.name !== "building") return "";
  const git = gitOf(contextOf(deps, campaign));
  if (landed?.from) return unifiedDiff(git, landed.from, landed.to);
  if (closure) return unifiedDiff(git, phase.baseCommit, landed?.head ?? campaign.rescueRef ?? phase.tip);
  const { tip } = await requireBranch(git, campaign.branch);
  const { start } = await readWork(git, tip, { base, baseCommit: phase.baseCommit });
  return unifiedDiff(git, start ?? tip, tip);
}

/** Records a landing that went through just before a crash. */
export async function recoverLanding(deps: CampaignDeps, store: CampaignStore, campaign: Campaign): Promise<void> {
  const landed = campaign.ending && (await deps.landing.recovered(contextOf(deps, campaign), campaign.id));
  if (!landed) return;
  const notice = landingNotice(campaign, { result: "landed", landed, checks: [] });
  // The crash may have come just after the record was written, or the command has been sent again since.
  if (!store.get(campaign.id).landed) store.apply(campaign.id, { type: "landed", ...landed, notice });
  deps.landing.forget(campaign.id);
}

function landingNotice({ id, base }: Campaign, outcome: LandingOutcome): Notice {
  if (outcome.result === "landed") return { ...landedNotice(id, outcome, null), detail: undefined };
  return {
    what: "did not land.",
    detail: whyNotLanded(outcome, base).message,
    next: `\`vx land ${id}\` tries again, and says what to do.`,
  };
}

function callerContext(deps: CampaignDeps, campaign: Campaign, { env }: LandingCaller): ReturnType<typeof contextOf> {
  return { ...contextOf(deps, campaign), env: deps.environments.lookUp(campaign.origin) ?? env };
}
