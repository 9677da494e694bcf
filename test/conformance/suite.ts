import { confinementCases } from "./confinement.ts";
import { gitCases } from "./git.ts";
import { subjects } from "./subjects.ts";
import { prepareTrial } from "./trial.ts";
import { troubleCases } from "./trouble.ts";
import { workCases } from "./work.ts";

/** The one suite that every harness must pass, through the `vx` command and with the harness's real binary. */
export async function conform(name: keyof typeof subjects, options?: { overPipe: boolean }) {
  const trial = await prepareTrial(subjects[name], options);
  workCases(trial);
  gitCases(trial);
  confinementCases(trial);
  troubleCases(trial);
}
