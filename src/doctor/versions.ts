import type { Environment } from "../base/environment.ts";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import { probeVersion } from "../process/probe.ts";
import { findProgram } from "../process/which.ts";

export interface Installed {
  program: string;
  /** Undefined if the program did not report one. */
  version: Promise<string | undefined>;
}

/** The programs on `PATH` that vx works with, by name. */
export type Programs = ReadonlyMap<string, Installed>;

/** Asks every program for its version at once. This is the doctor's slowest step, so this file imports little. */
export function askVersions(env: Environment): Programs {
  return new Map(
    [...BUILT_IN_HARNESSES.toReversed(), "git", "herdr"].flatMap((name) => {
      const program = findProgram(name, env);
      return program ? [[name, { program, version: probeVersion(program, env) }]] : [];
    }),
  );
}
