import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { type Problem, toProblem } from "../../base/error.ts";
import type { CheckRun } from "../../host/camps.ts";

/** Shell commands by name. */
export type Checks = Record<string, string>;

/** The base went from one commit to the other. They are the same if it had the work already. */
export const landedSchema = z.object({ base: z.string(), from: z.string(), to: z.string() });
export type Landed = z.infer<typeof landedSchema>;

/** What the soldier can fix. */
export type RepairableFailure = { result: "conflict"; files: string[] } | { result: "check_failed"; check: CheckRun };

export type LandingFailure = RepairableFailure | { result: "refused"; problem: Problem };

export type LandingOutcome = { result: "landed"; landed: Landed; checks: CheckRun[] } | LandingFailure;

export interface LandOptions {
  /** Run after the configured ones. They are asked for each time that the work's turn comes. */
  checks?(): Checks;
  /** For the checks, in place of the dispatcher's. */
  env?: Environment;
  progress?(text: string): void;
  signal?: AbortSignal;
}

export function refusal(error: unknown): LandingFailure {
  return { result: "refused", problem: toProblem(error) };
}
