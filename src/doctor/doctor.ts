import { toProblem } from "../base/error.ts";
import { type Check, fail } from "../harness/setup.ts";
import type { DoctorInput } from "./input.ts";
import { checkGit, checkHarnesses, checkInstallation, checkOptional } from "./machine.ts";
import { checkConfiguration, checkProject } from "./project.ts";
import { checkSentinel, checkState, checkWork } from "./state.ts";

const CHECKS: Record<string, (input: DoctorInput) => Check[] | Promise<Check[]>> = {
  vx: checkInstallation,
  git: checkGit,
  Harnesses: checkHarnesses,
  "Optional programs": checkOptional,
  "State folder": checkState,
  Sentinel: checkSentinel,
  Configuration: checkConfiguration,
  Project: checkProject,
  Work: checkWork,
};

/** Runs all checks concurrently. A check that throws is reported as a failure, and the others still run. */
export async function runChecks(input: DoctorInput): Promise<Check[]> {
  const results = Object.entries(CHECKS).map(async ([name, check]) => {
    try {
      return await check(input);
    } catch (error) {
      const { code, message, hint } = toProblem(error);
      return [fail(name, message, code === "unexpected" ? "Remove that cause, then run this again." : hint)];
    }
  });
  return (await Promise.all(results)).flat();
}
