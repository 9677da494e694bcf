import { z } from "zod";

/** `cost` is in US dollars, and null where the price is unknown. `input` leaves out cached tokens. */
export const usageSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  cost: z.number().nullable(),
});
export type Usage = z.infer<typeof usageSchema>;

export const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: null };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    cost: a.cost === null && b.cost === null ? null : (a.cost ?? 0) + (b.cost ?? 0),
  };
}

export function totalTokens(usage: Usage): number {
  return usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
}

/** `crash`: the harness's process died. `outage`: the provider failed or could not be reached. */
export const failureSchema = z.object({
  cause: z.enum(["auth", "quota", "rate_limit", "outage", "model", "truncation", "crash", "other"]),
  message: z.string(),
  /** When the provider will take requests again, in epoch milliseconds, if it said. */
  resetAt: z.number().optional(),
});
export type Failure = z.infer<typeof failureSchema>;

/** A question or a permission ask that holds up a turn. A form of several questions is asked one at a time. */
export interface Ask {
  id: string;
  kind: "question" | "permission";
  text: string;
  /** A question's suggested answers. Empty for a permission. */
  options: string[];
}

export type Answer =
  | { kind: "text"; text: string }
  | { kind: "allow" }
  /** Refuses a permission or dismisses a question. The turn goes on, and the model is told `reason`. */
  | { kind: "deny"; reason: string };

/** One line of `vx logs`. */
export const logEntrySchema = z.object({
  at: z.number(),
  kind: z.enum(["prompt", "text", "tool", "error", "note"]),
  text: z.string(),
});
export type LogEntry = z.infer<typeof logEntrySchema>;

export type Outcome =
  /** `text` is the final answer, whole even where the harness continued it after a truncation. */
  | { kind: "finished"; text: string }
  /** Cut off by the model's output limit, after the harness itself had continued `continuations` times. */
  | { kind: "truncated"; text: string; continuations: number }
  | { kind: "failed"; failure: Failure }
  | { kind: "interrupted" };

/** What every adapter reports. Repeats are harmless, and after any gap the adapter reports the present state again. */
export type SoldierEvent =
  /** The harness's own id for the session, as its shell tool sees it, and the model that really runs, if known. */
  | { type: "session"; id: string; model?: string }
  /** A turn or background work is under way. Also the sign of life, so send it as output streams, about once a second. */
  | { type: "working"; inTool: boolean; background: boolean }
  | { type: "log"; entry: LogEntry }
  | { type: "asked"; ask: Ask }
  /** The ask was answered elsewhere or has vanished. */
  | { type: "ask_closed"; id: string }
  /** Totals for this soldier since it was first opened, across resumes, subagents included. */
  | { type: "usage"; usage: Usage }
  /** The harness will try the provider again by itself at `at`. */
  | { type: "retrying"; failure: Failure; attempt: number; at: number }
  /** The turn is probably about to end, so the proof can be read meanwhile. Optional. */
  | { type: "ending" }
  /**
   * The soldier is idle: every prompt up to `message` has been dealt with, and no subagent or background shell runs.
   * `turn` is the same whenever this same end is reported again, and differs for any later one.
   */
  | { type: "ended"; turn: string; message: string; outcome: Outcome }
  /** The session no longer exists, or was cut off with no end, as by a reboot. `resumable` if it still exists. */
  | { type: "vanished"; reason: string; resumable?: boolean };
