import { join } from "node:path";
import type { z } from "zod";
import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { queryHarness } from "../detached/program.ts";
import { HOOK_TIMEOUT, hookCommand } from "../guard/hook.ts";
import { isUnrestrained } from "../guard/judge.ts";
import type { DriverDeps, ModelCatalogue, Site, SoldierDriver, SoldierSpec } from "../soldier.ts";
import { cannotEnforce } from "./confinement.ts";
import { dialect, HANDSHAKE } from "./dialect.ts";
import { codexSetup } from "./setup.ts";
import { campTrust, NO_TRUST, TRUST_REQUEST, trustSettings } from "./trust.ts";
import { configSchema, modelsSchema, responseSchema } from "./wire.ts";

/** Tools that act beyond the sandbox. */
const OUTSIDE_FEATURES = ["apps", "plugins", "browser_use", "computer_use", "image_generation"];

export function createDriver(deps: DriverDeps): SoldierDriver {
  const { title, install, oldestVersion } = codexSetup;
  return detachedDriver(deps, {
    title,
    install,
    oldestVersion,
    program: "codex",
    temperature: false,
    dialect,
    cannotEnforce,
    command: (plan) => ({ argv: [plan.program, "app-server", ...settings(plan).flatMap((one) => ["-c", one])] }),
    attach,
    settingsFiles: ({ env, directory }) => [
      ...["config.toml", "auth.json"].map((name) => join(env.CODEX_HOME ?? `${env.HOME}/.codex`, name)),
      join(directory, ".codex", "config.toml"),
    ],
    models,
  });
}

async function attach(session: string, spec: SoldierSpec, program: string): Promise<string[]> {
  const site = { env: spec.pathVariables, directory: spec.camp.path };
  const trust = await queryHarness([program, "app-server"], site, [...HANDSHAKE, TRUST_REQUEST], (line) =>
    responseSchema.safeParse(line).data?.id === TRUST_REQUEST.id ? campTrust(line, spec) : undefined,
  ).catch(() => NO_TRUST);
  const overrides = [writableRoots(spec), ...trustSettings(trust)].flatMap((one) => ["-c", one]);
  // The shared daemon would keep the thread open, and so unwritable, after the person has left it.
  return ["resume", "--no-daemon", ...overrides, session];
}

/** As TOML, in which JSON's strings and lists are valid too. */
function settings({ spec, guardConfigFile }: LaunchPlan): string[] {
  const { policy } = spec;
  const guard = JSON.stringify(hookCommand("codex-guard", guardConfigFile));
  return [
    "features.hooks=true",
    `hooks.PreToolUse=[{hooks=[{type="command",command=${guard},timeout=${HOOK_TIMEOUT}}]}]`,
    "features.default_mode_request_user_input=true",
    // Otherwise a provider that cannot be reached holds a task for ever, with no word to anyone.
    "features.unbounded_connection_retries=false",
    // A snapshot holds the shell's variables, keys among them, in a file.
    "features.shell_snapshot=false",
    writableRoots(spec),
    "sandbox_workspace_write.network_access=true",
    // The provider runs searches, so vx cannot ask first.
    ...(policy.web === "allow" ? [] : ['web_search="disabled"']),
    ...(policy.delegate === "deny" ? ["agents.enabled=false"] : []),
    ...(isUnrestrained(policy) ? [] : OUTSIDE_FEATURES.map((name) => `features.${name}=false`)),
  ];
}

/** Codex keeps `.git` read-only unless it is named. */
function writableRoots({ camp }: SoldierSpec): string {
  return `sandbox_workspace_write.writable_roots=${JSON.stringify([join(camp.path, ".git")])}`;
}

async function models(program: string, site: Site): Promise<ModelCatalogue> {
  const requests = [
    { id: "config", method: "config/read", params: { cwd: site.directory } },
    { id: "models", method: "model/list", params: {} },
  ];
  const found: { config?: z.infer<typeof configSchema>; models?: z.infer<typeof modelsSchema> } = {};
  const [config, listed] = await queryHarness([program, "app-server"], site, [...HANDSHAKE, ...requests], (line) => {
    const problem = responseSchema.safeParse(line).data?.error;
    if (problem) return new Error(problem.message);
    found.config ??= configSchema.safeParse(line).data;
    found.models ??= modelsSchema.safeParse(line).data;
    return found.config && found.models && ([found.config.result.config, found.models.result.data] as const);
  });
  const isOpenAi = (config.model_provider ?? "openai") === "openai";
  const isRedirected = Boolean(config.openai_base_url ?? site.env.OPENAI_BASE_URL);
  const provider = isOpenAi && isRedirected ? "gateway" : (config.model_provider ?? "openai");
  // Codex lists OpenAI's models whatever provider it is set to use.
  const offers = (isOpenAi ? listed : []).map(({ model, isDefault, supportedReasoningEfforts }) => ({
    name: model,
    provider,
    variants: supportedReasoningEfforts.map(({ reasoningEffort }) => reasoningEffort),
    connected: true,
    isDefault: config.model ? model === config.model : isDefault,
  }));
  if (config.model && !offers.some(({ isDefault }) => isDefault)) {
    const variants = ["minimal", "low", "medium", "high", "xhigh"];
    offers.push({ name: config.model, provider, variants, connected: true, isDefault: true });
  }
  return { offers, open: true };
}
