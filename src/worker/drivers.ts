// Loaded on first use, so that the worker pays only for the harnesses that a person has.

import { VxError } from "../base/error.ts";
import type { AcpAgents, BuiltInHarness } from "../harness/registry.ts";
import { BUILT_IN_HARNESSES, isBuiltIn } from "../harness/registry.ts";
import type { DriverDeps, SoldierDriver } from "../harness/soldier.ts";
import type { HarnessRef } from "../host/soldiers.ts";

const DRIVERS: Record<BuiltInHarness, () => Promise<{ createDriver(deps: DriverDeps): SoldierDriver }>> = {
  claude: () => import("../harness/claude/driver.ts"),
  opencode: () => import("../harness/opencode/driver.ts"),
  codex: () => import("../harness/codex/driver.ts"),
  pi: () => import("../harness/pi/driver.ts"),
};

/** One soldier driver for each harness. */
export class Drivers {
  readonly #deps: DriverDeps;
  readonly #drivers = new Map<string, Promise<SoldierDriver>>();

  constructor(deps: DriverDeps) {
    this.#deps = deps;
  }

  get({ name, acp }: HarnessRef): Promise<SoldierDriver> {
    const key = JSON.stringify([name, acp[name]]);
    const driver = this.#drivers.get(key) ?? this.#load(name, acp);
    this.#drivers.set(key, driver);
    return driver;
  }

  async #load(name: string, acp: AcpAgents): Promise<SoldierDriver> {
    if (isBuiltIn(name)) return (await DRIVERS[name]()).createDriver(this.#deps);
    const agent = Object.hasOwn(acp, name) ? acp[name] : undefined;
    if (agent) return (await import("../harness/acp/driver.ts")).createDriver(this.#deps, name, agent.command);
    throw new VxError("unknown_harness", `There is no harness called "${name}".`, {
      hint: `Use one of: ${[...BUILT_IN_HARNESSES, ...Object.keys(acp)].join(", ")}.`,
    });
  }
}
