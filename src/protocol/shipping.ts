import { z } from "zod";
import type { CampaignSummary } from "./campaigns.ts";
import { method, nameParam, type Progress } from "./method.ts";
import type { TaskView } from "./tasks.ts";

/** The shipped task or campaign. `url` is null where the branch was pushed but no pull request could be opened. */
export type ShipResult = (TaskView | CampaignSummary) & { url: string | null; head: string; notes: string[] };

export const shippingMethods = {
  ship: method<ShipResult, Progress>()(z.object({ id: nameParam, fix: z.boolean() })),
};
