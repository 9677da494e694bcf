import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { packagePath } from "../../base/installation.ts";
import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { queryHarness } from "../detached/program.ts";
import { GUARD_CONFIG_VARIABLE } from "../guard/config.ts";
import { isUnrestrained } from "../guard/judge.ts";
import type { Policy } from "../policy.ts";
import { deniesAll } from "../rules.ts";
import type { DriverDeps, ModelCatalogue, Site, SoldierDriver } from "../soldier.ts";
import { dialect } from "./dialect.ts";
import { piSetup } from "./setup.ts";
import { type Line, lineSchema } from "./wire.ts";

const SETTINGS_FILES = ["settings.json", "models.json", "auth.json"];
const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

export function createDriver(deps: DriverDeps): SoldierDriver {
  const { title, install, oldestVersion } = piSetup;
  return detachedDriver(deps, {
    title,
    install,
    oldestVersion,
    program: "pi",
    temperature: true,
    dialect,
    cannotEnforce: () => undefined,
    command: (plan) => ({ argv: commandLine(plan), env: { [GUARD_CONFIG_VARIABLE]: plan.guardConfigFile } }),
    attach: (session) => ["--session-id", session],
    settingsFiles: ({ env, directory }) => [
      ...SETTINGS_FILES.map((name) => join(env.PI_CODING_AGENT_DIR ?? `${env.HOME}/.pi/agent`, name)),
      join(directory, ".pi", "settings.json"),
    ],
    models,
  });
}

function commandLine({ program, spec, session, instructionsFile }: LaunchPlan): string[] {
  return [
    [program, "--mode", "rpc"],
    ["--session-id", session ?? randomUUID()],
    ["--extension", packagePath("dist", "pi-guard.mjs")],
    ["--append-system-prompt", instructionsFile],
    session ? [] : ["--name", `vx: ${spec.title}`],
    spec.model ? ["--model", spec.model] : [],
    spec.effort ? ["--thinking", spec.effort] : [],
    isUnrestrained(spec.policy) ? [] : ["--no-mcp", "--tools", offeredTools(spec.policy).join(",")],
  ].flat();
}

function offeredTools({ search, edit, shell }: Policy): string[] {
  return [
    ["read", "question"],
    search ? ["grep", "find", "ls"] : [],
    deniesAll(edit) ? [] : ["edit", "write"],
    deniesAll(shell) ? [] : ["bash"],
  ].flat();
}

async function models(program: string, site: Site): Promise<ModelCatalogue> {
  const replies = new Map<string, Line<"response">["data"]>();
  const requests = [{ type: "get_state" }, { type: "get_available_models" }];
  await queryHarness([program, "--mode", "rpc", "--no-session", "--no-mcp"], site, requests, (raw) => {
    const line = lineSchema.safeParse(raw).data;
    if (line?.type === "response") replies.set(line.command, line.data);
    return replies.size === requests.length || undefined;
  });
  const standard = replies.get("get_state")?.model;
  return {
    offers: (replies.get("get_available_models")?.models ?? []).map(({ provider, id, reasoning }) => ({
      name: `${provider}/${id}`,
      provider,
      variants: reasoning ? THINKING_LEVELS : [],
      connected: true,
      isDefault: provider === standard?.provider && id === standard.id,
    })),
    open: false,
  };
}
