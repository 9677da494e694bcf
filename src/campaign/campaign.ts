import { z } from "zod";
import { usageSchema } from "../harness/events.ts";
import { originSchema } from "../project/environments.ts";
import { owedWakeFields } from "../wake/owed-wake.ts";

const itemSpecSchema = z.object({
  id: z.string(),
  title: z.string(),
  details: z.string(),
  after: z.array(z.string()),
  check: z.string(),
  critical: z.boolean(),
  profile: z.string().nullable(),
  /** The person's todo came with its box ticked, so its check is tried before an engineer is sent. */
  claimed: z.boolean(),
  /** The shell policy says `ask` of its check, so only a person can pass the gate. */
  needsApproval: z.boolean(),
});
export type ItemSpec = z.infer<typeof itemSpecSchema>;

/** vx ran the item's check on this commit, and it passed. */
const proofSchema = z.object({
  commit: z.string(),
  tree: z.string(),
  command: z.string(),
  result: z.string(),
  at: z.number(),
});
export type Proof = z.infer<typeof proofSchema>;

/** Why work was sent back or given up. `reason` is vx's own sentence, and `quoted` a check's or a model's words. */
const itemProblemSchema = z.object({
  /** `outside` is what the engineer cannot fix, such as a provider's failure. */
  kind: z.enum(["evidence", "audit", "merge", "outside"]),
  reason: z.string(),
  quoted: z.string(),
  /** For `merge`: how to rebase, and the files in conflict. */
  repair: z.object({ prompt: z.string(), files: z.array(z.string()) }).optional(),
});
export type ItemProblem = z.infer<typeof itemProblemSchema>;

const stageSchema = z.discriminatedUnion("name", [
  z.object({ name: z.literal("pending") }),
  /** `order` is a retry that the person asked for, with their words. */
  z.object({ name: z.literal("building"), order: z.string().nullable() }),
  z.object({ name: z.literal("checking"), commit: z.string() }),
  z.object({ name: z.literal("auditing"), proof: proofSchema, auditor: z.string(), reasked: z.boolean() }),
  /** `recheck`: other items get in first, so the tree that lands is not the one that was checked. */
  z.object({ name: z.literal("merging"), proof: proofSchema, recheck: z.boolean() }),
  /** It must be rebased, once no sibling is doing that to the same files. */
  z.object({ name: z.literal("conflicted") }),
  z.object({ name: z.literal("diagnosing"), specialist: z.string() }),
  /** It has failed, and the person has yet to say what then. */
  z.object({ name: z.literal("stuck"), since: z.number() }),
  z.object({ name: z.literal("done"), proof: proofSchema, mergedAs: z.string(), order: z.number() }),
  z.object({ name: z.literal("failed") }),
  /** `because` is the item that it comes after and that stayed out; null if the person skipped it. */
  z.object({ name: z.literal("skipped"), because: z.string().nullable() }),
]);
export type Stage = z.infer<typeof stageSchema>;

const itemSchema = itemSpecSchema.extend({
  stage: stageSchema,
  engineer: z.string().nullable(),
  /** What its engineer last handed in, and the commit of the branch that its camp began on. */
  work: z.object({ head: z.string(), start: z.string() }).nullable(),
  problem: itemProblemSchema.nullable(),
  /** How often it was sent back for each cause, and the trees that were, since the person last asked for a retry. */
  returns: z.object({ evidence: z.number(), audit: z.number(), merge: z.number() }),
  rejected: z.array(z.string()),
  audits: z.array(
    z.object({ commit: z.string(), verdict: z.enum(["PASS", "FAIL", "UNREADABLE"]), findings: z.string() }),
  ),
  diagnosis: z.string().nullable(),
  lesson: z.string(),
});
export type Item = z.infer<typeof itemSchema>;

/** A task's own question, or `stopped` if someone stopped it. `since` is the task's `changedAt`. */
const holdSchema = z.object({ kind: z.string(), text: z.string(), options: z.array(z.string()), since: z.number() });
export type Hold = z.infer<typeof holdSchema>;

const roleSchema = z.enum([
  "explorer",
  "librarian",
  "architect",
  "analyst",
  "critic",
  "engineer",
  "auditor",
  "specialist",
]);
export type Role = z.infer<typeof roleSchema>;

/** One of the campaign's tasks, from just before it is dispatched until it is closed. */
const memberSchema = z.object({
  task: z.string(),
  role: roleSchema,
  item: z.string().nullable(),
  /** The task's `changedAt` when its outcome was last taken in. While it is still that, the task has yet to be told. */
  seen: z.number().nullable(),
  hold: holdSchema.nullable(),
  /** Its soldier is yet to be stopped. */
  halting: z.boolean(),
  revivals: z.number(),
  usage: usageSchema,
});
export type Member = z.infer<typeof memberSchema>;

/** A plan and a todo that are valid. */
const draftSchema = z.object({
  plan: z.string(),
  todo: z.string(),
  items: z.array(itemSpecSchema),
  models: z.array(z.object({ role: z.string(), profile: z.string().nullable(), model: z.string() })),
});
export type Draft = z.infer<typeof draftSchema>;

const adviceSchema = z.object({ role: roleSchema, text: z.string() });
export type Advice = z.infer<typeof adviceSchema>;

const phaseSchema = z.discriminatedUnion("name", [
  z.object({ name: z.literal("gathering"), awaited: z.array(z.string()) }),
  z.object({
    name: z.literal("drafting"),
    architect: z.string(),
    /** What the architect is to fix: vx's `faults`, the reviewers' `advice`, or the person's `wish`. */
    faults: z.array(z.string()),
    advice: z.array(adviceSchema),
    wish: z.string().nullable(),
    returns: z.number(),
  }),
  z.object({ name: z.literal("reviewing"), awaited: z.array(z.string()), advice: z.array(adviceSchema) }),
  z.object({ name: z.literal("publishing") }),
  z.object({ name: z.literal("gate"), since: z.number() }),
  z.object({ name: z.literal("branching") }),
  z.object({ name: z.literal("building"), baseCommit: z.string(), tip: z.string() }),
]);

export const campaignSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  origin: originSchema,
  commander: z.object({ id: z.string(), harness: z.string() }).nullable(),
  createdAt: z.number(),
  title: z.string(),
  goal: z.string(),
  base: z.string(),
  branch: z.string(),
  /** `plan` and `todo` are relative to the checkout. `source` is the person's own todo elsewhere, until the gate. */
  files: z.object({ plan: z.string(), todo: z.string(), source: z.string().nullable() }),
  quick: z.boolean(),
  /** `pass` is `--yes`, and `stop` is `vx campaign plan`, whose gate not even automation passes. */
  gate: z.enum(["ask", "pass", "stop"]),
  /** In US dollars. */
  budget: z.number().nullable(),

  phase: phaseSchema,
  context: z.array(adviceSchema),
  draft: draftSchema.omit({ items: true }).nullable(),
  /** How often the reviewers have sent the plan back; null once it has reached the gate. */
  revisions: z.number().nullable(),
  notes: z.array(z.string()),
  items: z.array(itemSchema),
  members: z.array(memberSchema),
  memberCount: z.number(),
  /** What its closed tasks used. */
  spent: usageSchema,
  /** The tokens among that for which no price is known. */
  unpriced: z.number().default(0),

  pause: z.object({ kind: z.enum(["budget", "environment", "stopped"]), since: z.number() }).nullable(),
  /** Kept apart from the phase, to which `resume` goes back. */
  ending: z
    .object({ status: z.enum(["done", "failed", "aborted"]), reason: z.string(), quoted: z.string(), at: z.number() })
    .nullable(),
  shipped: z.object({ url: z.string().nullable() }).nullable(),
  /** The base went `from` one commit `to` the other. A pull request has no `from`, and names the `head` that it merged. */
  landed: z
    .object({ from: z.string().nullable(), to: z.string(), head: z.string().nullable(), undone: z.boolean() })
    .nullable(),
  /** Once it has landed or been given up: `closing` until its tasks and branch are dealt with. */
  closure: z.object({ state: z.enum(["closing", "closed"]), discard: z.boolean() }).nullable(),
  rescueRef: z.string().nullable(),

  ...owedWakeFields,
  /** What its latest wake was about, so that the same question or ending is told once. */
  topic: z.string().nullable(),
});
export type Campaign = z.infer<typeof campaignSchema>;

/** What holds outside the record when an event comes. */
export interface Conditions {
  now: number;
  automation: boolean;
  maxSoldiers: number;
  /** What counts against its budget, in US dollars. */
  cost: number;
  /** Whether the environment of whoever started it is known. */
  hasEnvironment: boolean;
}

/** How a task's round ended. `at` is its `changedAt`. */
export type TaskReport = { at: number } & (
  | { status: "done"; text: string; work: Item["work"] }
  /** `repairable`: the model fell short, so telling it may help. `gone`: the task is closed, or never came to be. */
  | { status: "repairable" | "failed" | "gone" | "interrupted"; reason: string }
);

export function findItem(campaign: Campaign, id: string | null): Item | undefined {
  return campaign.items.find((item) => item.id === id);
}

export function findMember(campaign: Campaign, task: string | null): Member | undefined {
  return campaign.members.find((member) => member.task === task);
}

/** Whether vx or a soldier is at work on it, or would be but for a question or a pause. */
export function isUnderWay({ stage }: Item): boolean {
  return !["pending", "stuck", "done", "failed", "skipped"].includes(stage.name);
}

export function countItems({ items }: Campaign, stage: Stage["name"]): number {
  return items.filter((item) => item.stage.name === stage).length;
}
