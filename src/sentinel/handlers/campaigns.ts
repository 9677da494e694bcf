import type { CampaignSummary, campaignMethods } from "../../protocol/campaigns.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function campaignHandlers(_services: Services): Handlers<typeof campaignMethods> {
  return {}; // SEAM
}

/** The campaign that an id or prefix names, if any. */
export function findCampaign(_services: Services, _prefix: string): CampaignSummary | undefined {
  return undefined; // SEAM
}

export function openCampaigns(_services: Services, _projectId: string): CampaignSummary[] {
  return []; // SEAM
}
