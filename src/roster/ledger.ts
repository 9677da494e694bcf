import { z } from "zod";
import type { Usage } from "../harness/events.ts";
import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";
import type { Setting } from "./roster.ts";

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

export interface Spender {
  projectId: string;
  taskId: string;
  /** The soldier's key. */
  soldier: string;
  role: string;
  /** `harness:name` */
  model: string;
}

/** What was spent, and the caps on it. */
export class Ledger {
  readonly changed = new Listeners();

  constructor(_deps: { home: string; log: Log }) {}

  /** `total` is cumulative for that soldier, so recording it again adds nothing. It is on the way to a wake: be quick. */
  record(_spender: Spender, _total: Usage): void {} // SEAM

  /** The cap that a task with this usage has reached, if any. */
  overrun(_usage: Usage, _allowance: Allowance, _setting: Setting): Overrun | undefined {
    return undefined; // SEAM
  }

  /** Lifts a cap to `limit`, or by as much again without one. A day's is kept here; a task's comes back as its new allowance. */
  raise(_overrun: Overrun, allowance: Allowance, _setting: Setting, _limit?: number): Allowance {
    return allowance; // SEAM
  }

  /** A project's spending on each of the last days that had any, oldest first. `day` is `YYYY-MM-DD`, local time. */
  days(_projectId: string, _count: number): { day: string; usage: Usage }[] {
    return []; // SEAM
  }

  /** Writes whatever is still only in memory, when the sentinel exits. */
  flush(): void {}
}
