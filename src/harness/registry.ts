import type { Environment } from "../base/environment.ts";
import { findProgram } from "../process/which.ts";

/** In order of preference, where nothing else decides. Each name is also the harness's program. */
export const BUILT_IN_HARNESSES = ["claude", "opencode", "codex", "pi"] as const;
export type BuiltInHarness = (typeof BUILT_IN_HARNESSES)[number];

/** The agents that speak ACP, by the name and command line that the configuration gives them. */
export type AcpAgents = Readonly<Record<string, { command: string[] }>>;

export function isBuiltIn(name: string): name is BuiltInHarness {
  return BUILT_IN_HARNESSES.some((each) => each === name);
}

export function installedHarnesses(env: Environment): BuiltInHarness[] {
  return BUILT_IN_HARNESSES.filter((name) => findProgram(name, env) !== undefined);
}
