import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import { packagePath } from "../../base/installation.ts";
import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { queryHarness } from "../detached/program.ts";
import { GUARD_CONFIG_VARIABLE } from "../guard/config.ts";
import { isUnrestrained } from "../guard/judge.ts";
import { deniesAll } from "../rules.ts";
import type { DriverDeps, SoldierDriver } from "../soldier.ts";
import { dialect } from "./dialect.ts";
import { type BridgeCommand, bridgeEventSchema } from "./wire.ts";

export function createDriver(deps: DriverDeps, name: string, [program = "", ...args]: string[]): SoldierDriver {
  // The protocol leaves it to an agent whether to ask before it acts. Only OpenCode has a way to make sure.
  const isOpenCode = [program, ...args].some((word) => /^opencode/i.test(basename(word)));
  const bridged = (path: string): string[] => [process.execPath, packagePath("dist", "acp-bridge.mjs"), path, ...args];
  return detachedDriver(deps, {
    title: `The ACP agent "${name}"`,
    program,
    temperature: isOpenCode,
    dialect,

    cannotEnforce: (policy) =>
      isOpenCode || isUnrestrained(policy) ? undefined : "an ACP agent may use its tools without asking vx",

    command: (plan) => ({
      argv: bridged(plan.program),
      env: { [GUARD_CONFIG_VARIABLE]: plan.guardConfigFile, ...(isOpenCode && openCodeSettings(plan)) },
    }),

    attach(session) {
      if (isOpenCode && args.includes("acp")) return [...args.slice(0, args.indexOf("acp")), "--session", session];
      throw new VxError("no_ui", `vx knows no UI for the ACP agent "${name}".`, {
        hint: "Follow the task with `vx logs -f`, and talk to it with `vx prompt`.",
      });
    },

    async models(path, site) {
      // With a plugin, OpenCode finishes installing its packages before it answers. Ended half-way, it would leave a
      // lock behind that holds up the first soldier for a minute.
      const env = { ...site.env, ...(isOpenCode && withGuard(site.env, () => ({}))) };
      const command: BridgeCommand = { type: "list_models" };
      const { names, current, efforts } = await queryHarness(bridged(path), { ...site, env }, [command], (line) => {
        const report = bridgeEventSchema.safeParse(line).data;
        return report?.type === "models" ? report : undefined;
      });
      const offers = names.map((model) => {
        const provider = model.includes("/") ? model.replace(/\/.*/, "") : name;
        // OpenCode's own provider serves free models to people who never signed up for it.
        return {
          name: model,
          provider,
          variants: efforts,
          connected: provider !== "opencode",
          isDefault: model === current,
        };
      });
      return { offers, open: false };
    },
  });
}

/** The guard enforces the policy. These settings only hide the tools that it would always refuse. */
function openCodeSettings({ spec: { policy }, env, instructionsFile }: LaunchPlan): Environment {
  const hidden = [
    deniesAll(policy.edit) ? ["edit"] : [],
    deniesAll(policy.shell) ? ["bash"] : [],
    policy.search ? [] : ["grep", "glob", "list"],
    policy.web === "deny" ? ["webfetch", "websearch"] : [],
    policy.delegate === "deny" ? ["task"] : [],
  ].flat();
  return withGuard(env, (own) => ({
    instructions: [...(own.instructions ?? []), instructionsFile],
    default_agent: "build",
    permission: {
      ...(typeof own.permission === "string" ? { "*": own.permission } : own.permission),
      external_directory: "allow",
      ...Object.fromEntries(hidden.map((tool) => [tool, "deny"])),
    },
  }));
}

interface OpenCodeSettings {
  plugin?: unknown[];
  instructions?: string[];
  permission?: string | object;
}

/** Settings to lay over the person's own, for one process. */
function withGuard(env: Environment, more: (own: OpenCodeSettings) => object): Environment {
  const own: OpenCodeSettings = Object(parse(env.OPENCODE_CONFIG_CONTENT ?? "{}"));
  const plugin = [...(own.plugin ?? []), pathToFileURL(packagePath("dist", "opencode-guard.mjs")).href];
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...own, plugin, ...more(own) }) };
}
