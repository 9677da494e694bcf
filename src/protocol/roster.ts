import { z } from "zod";
import type { Explained } from "../config/keys.ts";
import type { CostBreakdown, NamedSpending } from "../cost/breakdown.ts";
import type { Cap } from "../cost/budget.ts";
import type { GuideFacts, RosterOverview } from "../roster/guide.ts";
import { method, nameParam } from "./method.ts";

export interface RolesView extends GuideFacts {
  ponytail: string;
  /** All of the above, as Markdown for the commander. */
  guide: string;
}

export interface ModelsView extends RosterOverview {
  /** Models that refused work, and are passed over until `until`. */
  limits: { model: string; provider: string; cause: string; until: string; text: string }[];
  /** With `all`: every installed harness's models, or why it cannot tell. */
  offers?: { harness: string; problem: string | null; models: { name: string; variants: string[]; note: string }[] }[];
}

export interface CostView extends CostBreakdown {
  /** The first day that is counted, `YYYY-MM-DD`. */
  since: string;
  scope: "project" | "all";
  tasks: (NamedSpending & { id: string; title: string })[];
  /** Today's caps. */
  budgets: Cap[];
}

export interface ConfigView {
  key: string | null;
  /** Null where no layer sets the key. */
  value: unknown;
  /** Where a single value comes from; null for a group of them. */
  layer: string | null;
  source: string | null;
  entries: Explained[];
  layers: { layer: string; source: string }[];
  warnings: string[];
}

const readOnly = { readOnly: true };
const keyParam = z.string().min(1).max(1000);

export const rosterMethods = {
  roles: method<RolesView>()(z.object({}), readOnly),
  models: method<ModelsView>()(z.object({ all: z.boolean(), harness: nameParam.optional() }), readOnly),
  forgetLimits: method<null>()(z.object({})),
  cost: method<CostView>()(z.object({ days: z.int().min(1).max(3660), all: z.boolean() }), readOnly),
  config: method<ConfigView>()(z.object({ key: keyParam.optional(), refresh: z.boolean() }), readOnly),
  setConfig: method<ConfigView & { file: string }>()(
    z.object({ key: keyParam, value: z.string(), global: z.boolean() }),
  ),
  configSchema: method<object>()(z.object({}), readOnly),
};
