import { z } from "zod";

/** A task's own caps, where `--budget` or a decision has replaced the configured ones. */
export const allowanceSchema = z.object({ dollars: z.number().optional(), tokens: z.number().optional() });
export type Allowance = z.infer<typeof allowanceSchema>;

export const overrunSchema = z.object({
  scope: z.enum(["task", "day"]),
  unit: z.enum(["dollars", "tokens"]),
  limit: z.number(),
  spent: z.number(),
  /** One sentence for the person. */
  text: z.string(),
});
export type Overrun = z.infer<typeof overrunSchema>;

export type Cap = Omit<Overrun, "text">;

export const BUDGET_KEYS = {
  task: { dollars: "task", tokens: "taskTokens" },
  day: { dollars: "day", tokens: "dayTokens" },
} as const;

/** Sums of prices are inexact, and ten times $0.10 must reach a cap of $1. */
const ROUNDING = 1e-9;

export function firstOverrun(caps: Cap[]): Overrun | undefined {
  const cap = caps.find(({ spent, limit }) => spent >= limit - ROUNDING);
  if (!cap) return undefined;
  const show = (amount: number): string =>
    cap.unit === "dollars" ? `$${amount.toFixed(amount < 0.1 ? 4 : 2)}` : `${amount.toLocaleString("en-US")} tokens`;
  const who = cap.scope === "task" ? "This task has" : "Today's tasks have";
  return { ...cap, text: `${who} used ${show(cap.spent)}, and the ${cap.scope}'s budget is ${show(cap.limit)}.` };
}
