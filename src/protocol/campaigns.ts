import { z } from "zod";
import { method, nameParam, textParam } from "./method.ts";
import type { UsageView } from "./tasks.ts";

export type CampaignStatus = "running" | "blocked" | "done" | "failed" | "aborted" | "shipped" | "landed";
export type ItemStatus = "pending" | "running" | "blocked" | "done" | "failed" | "skipped";

/** What `vx status` and `vx wait` show of a campaign. */
export interface CampaignSummary {
  id: string;
  status: CampaignStatus;
  title: string;
  /** One line: its phase and progress, or its open question. */
  progress: string;
}

/** What vx saw when it ran an item's check. */
export interface EvidenceView {
  /** The commit that was checked. */
  commit: string;
  command: string;
  result: string;
  /** The campaign's branch once the item had joined it. */
  mergedAs: string;
  at: string;
}

export interface ItemView {
  id: string;
  title: string;
  status: ItemStatus;
  /** What it is doing or waiting for, or why it failed or was skipped. */
  detail: string | null;
  after: string[];
  /** From 1: one more than the latest wave that it comes after. */
  wave: number;
  check: string;
  critical: boolean;
  profile: string | null;
  /** The model that its engineer is to get, as `harness:name#effort`. */
  model: string | null;
  evidence: EvidenceView | null;
  audits: { commit: string; verdict: "PASS" | "FAIL" | "UNREADABLE"; findings: string }[];
  /** The shell policy says `ask` of its check, so only `vx decide` passes the gate. */
  needsApproval: boolean;
  /** The specialist's words on a failure. */
  diagnosis: string | null;
  /** Its engineer's task. */
  task: string | null;
}

/** What `vx decide` with the campaign's id answers. `modify` and `retry` may be followed by a colon and words. */
export interface CampaignQuestionView {
  /** `gate`, `stuck`, `budget`, `environment`, `stopped`, or `soldier` for what one of its soldiers asks. */
  kind: string;
  text: string;
  /** Another's words: a soldier's question or the specialist's diagnosis. */
  quoted: string | null;
  options: string[];
  item: string | null;
}

/** A campaign, as `--json` prints it. Times are ISO 8601. */
export interface CampaignView extends CampaignSummary {
  projectId: string;
  goal: string;
  phase: "planning" | "gate" | "building";
  /** It exists once the gate is passed. */
  branch: string;
  base: string;
  /** Absolute paths in the person's checkout, once the files are there. */
  files: { plan: string | null; todo: string | null };
  todo: ItemView[];
  question: CampaignQuestionView | null;
  /** Who will work on the items. `model` is `harness:name#effort`. */
  models: { role: string; profile: string | null; model: string }[];
  /** What planning left open, such as the critic's objections. They hold models' words. */
  notes: string[];
  /** Its open tasks. */
  tasks: { id: string; role: string; item: string | null }[];
  usage: UsageView;
  /** In US dollars. */
  budget: number | null;
  /** The base's commit once it has landed. */
  landedAs: string | null;
  pullRequest: string | null;
  rescueRef: string | null;
  /** It has landed or was given up, so nothing more can be done with it. */
  closed: boolean;
  createdAt: string;
  endedAt: string | null;
}

export interface CampaignDetail extends CampaignView {
  /** The plan's Markdown; empty for a todo that came without one. */
  plan: string;
}

/** Without one, the project's latest open campaign is meant. */
const id = nameParam.optional();
const budget = z.number().positive().optional();

export const campaignMethods = {
  campaignStart: method<CampaignView & { commander: string | null; warnings: string[] }>()(
    z
      .object({
        /** The same when the client sends a request again, so that it makes no second campaign. */
        nonce: nameParam,
        goal: textParam.optional(),
        todo: z.union([z.object({ path: z.string().startsWith("/") }), z.object({ text: textParam })]).optional(),
        gate: z.enum(["ask", "pass", "stop"]),
        quick: z.boolean(),
        beside: z.boolean(),
        base: nameParam.optional(),
        budget,
      })
      .refine(({ goal, todo }) => goal ?? todo, "give a goal or a todo"),
  ),
  /** Null where no id is given and the project has no open campaign. With `watch` it never ends. */
  campaign: method<CampaignView | null, CampaignView | null>()(z.object({ id, watch: z.boolean() }), {
    readOnly: true,
  }),
  campaignResume: method<CampaignView>()(z.object({ id, budget })),
  campaignAbort: method<CampaignView>()(z.object({ id, discard: z.boolean() })),
};
