import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { findProgram } from "../process/which.ts";
import type { DriverDeps, SoldierDriver } from "./soldier.ts";

/** In order of preference, where nothing else decides. Each name is also the harness's program. */
export const BUILT_IN_HARNESSES = ["claude", "opencode", "codex", "pi"] as const;
export type BuiltInHarness = (typeof BUILT_IN_HARNESSES)[number];

/** The agents that speak ACP, by the name and command line that the configuration gives them. */
export type AcpAgents = Readonly<Record<string, { command: string[] }>>;

// Loaded on first use, so that the sentinel pays only for the harnesses that a person has.
const DRIVERS: Record<BuiltInHarness, () => Promise<{ createDriver(deps: DriverDeps): SoldierDriver }>> = {
  claude: () => import("./claude/driver.ts"),
  opencode: () => import("./opencode/driver.ts"),
  codex: () => import("./codex/driver.ts"),
  pi: () => import("./pi/driver.ts"),
};

export function isBuiltIn(name: string): name is BuiltInHarness {
  return BUILT_IN_HARNESSES.some((each) => each === name);
}

export function installedHarnesses(env: Environment): BuiltInHarness[] {
  return BUILT_IN_HARNESSES.filter((name) => findProgram(name, env) !== undefined);
}

/** One soldier driver for each harness. */
export class Harnesses {
  readonly #deps: DriverDeps;
  readonly #drivers = new Map<string, Promise<SoldierDriver>>();

  constructor(deps: DriverDeps) {
    this.#deps = deps;
  }

  driver(name: string, acp: AcpAgents): Promise<SoldierDriver> {
    const key = JSON.stringify([name, acp[name]]);
    const driver = this.#drivers.get(key) ?? this.#load(name, acp);
    this.#drivers.set(key, driver);
    return driver;
  }

  async #load(name: string, acp: AcpAgents): Promise<SoldierDriver> {
    if (isBuiltIn(name)) return (await DRIVERS[name]()).createDriver(this.#deps);
    const agent = Object.hasOwn(acp, name) ? acp[name] : undefined;
    if (agent) return (await import("./acp/driver.ts")).createDriver(this.#deps, name, agent.command);
    throw new VxError("unknown_harness", `There is no harness called "${name}".`, {
      hint: `Use one of: ${[...BUILT_IN_HARNESSES, ...Object.keys(acp)].join(", ")}.`,
    });
  }
}
