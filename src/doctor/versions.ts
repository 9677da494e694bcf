import type { Environment } from "../base/environment.ts";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import { probeVersion } from "../process/probe.ts";
import { findProgram } from "../process/which.ts";

export interface Installed {
  program: string;
  /** Undefined if the program would not tell. */
  version: Promise<string | undefined>;
}

/** The programs on `PATH` that vx works with, by name. */
export type Programs = ReadonlyMap<string, Installed>;

/** Starts every program at once. These are the doctor's slowest questions, so this file imports little. */
export function askVersions(env: Environment): Programs {
  return new Map(
    [...BUILT_IN_HARNESSES.toReversed(), "git", "herdr"].flatMap((name) => {
      const program = findProgram(name, env);
      return program ? [[name, { program, version: probeVersion(program, env) }]] : [];
    }),
  );
}
