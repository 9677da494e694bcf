import { VxError } from "../base/error.ts";
import type { Shippable } from "../delivery/shipping/shippable.ts";
import { requireBranch } from "../git/refs.ts";
import { contextOf, gitOf } from "../project/context.ts";
import type { Campaign } from "./campaign.ts";
import { countItems } from "./campaign.ts";
import type { CampaignStoreDeps } from "./context.ts";
import { statusOf } from "./status.ts";
import type { CampaignStore } from "./store.ts";

export function shippableCampaign(
  deps: Pick<CampaignStoreDeps, "projects" | "environments">,
  store: CampaignStore,
  campaign: Campaign,
): Shippable {
  const { id, projectId, origin, title, branch, base, phase, items } = campaign;
  const done = items.filter(({ stage }) => stage.name === "done").map((item) => `- ${item.id}: ${item.title}`);
  return {
    id,
    projectId,
    origin,
    title,
    brief: `${campaign.goal || title}\n\nThe items that were built:\n\n${done.join("\n")}`,
    branch,
    base,
    baseCommit: phase.name === "building" ? phase.baseCommit : "",
    isClosed: campaign.closure !== null,
    isCalledOff: false,
    async head() {
      assertFinished(store.get(id));
      return (await requireBranch(gitOf(contextOf(deps, campaign)), branch)).tip;
    },
    report(event) {
      if (event.type === "shipped" && event.isCurrent) store.apply(id, { type: "shipped", url: event.url });
      if (event.notice) store.apply(id, { type: "announced", notice: event.notice });
    },
    markLanded: async ({ commit, head, notice }) =>
      store.apply(id, { type: "landed", from: null, to: commit, head, notice }),
    announce: (notice) => void store.apply(id, { type: "announced", notice }),
  };
}

/** Throws unless it has ended with work on its branch, and returns the commit at which that branch began. */
export function assertFinished(campaign: Campaign): string {
  const { id, phase, ending, closure } = campaign;
  if (ending && !closure && phase.name === "building" && countItems(campaign, "done") > 0) return phase.baseCommit;
  const why = closure ? "is closed" : ending ? "has no finished item" : `is still ${statusOf(campaign)}`;
  throw new VxError("not_done", `Campaign ${id} ${why}.`, { hint: `See \`vx campaign status ${id}\`.` });
}
