import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { inquire } from "../detached/program.ts";
import { HOOK_TIMEOUT, hookCommand } from "../guard/hook.ts";
import { isUnrestrained } from "../guard/judge.ts";
import type { DriverDeps, ModelCatalogue, Site, SoldierDriver } from "../soldier.ts";
import { dialect } from "./dialect.ts";
import { claudeSetup } from "./setup.ts";
import { offeredTools } from "./tools.ts";
import { modelsSchema } from "./wire.ts";

const HEADLESS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

export function createDriver(deps: DriverDeps): SoldierDriver {
  const { title, install, oldestVersion } = claudeSetup;
  return detachedDriver(deps, {
    title,
    install,
    oldestVersion,
    program: "claude",
    temperature: false,
    dialect,
    cannotEnforce: () => undefined,
    command: (plan) => ({ argv: commandLine(plan), env: { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1" } }),
    attach: (session) => ["--resume", session],
    models,
  });
}

function commandLine({ program, spec, session, instructionsFile, ordersFile }: LaunchPlan): string[] {
  const guard = { type: "command", command: hookCommand("claude-guard", ordersFile), timeout: HOOK_TIMEOUT };
  // Settings on the command line outrank the project's and the person's, which might turn hooks off.
  const settings = { disableAllHooks: false, hooks: { PreToolUse: [{ matcher: "*", hooks: [guard] }] } };
  return [
    program,
    ...HEADLESS,
    "--include-partial-messages",
    "--permission-mode=default",
    "--permission-prompt-tool=stdio",
    `--settings=${JSON.stringify(settings)}`,
    `--tools=${offeredTools(spec.policy).join(",")}`,
    `--append-system-prompt-file=${instructionsFile}`,
    // With a name, Claude Code asks no model for a title.
    session ? `--resume=${session}` : `--name=vx: ${spec.title}`,
    ...(spec.model ? [`--model=${spec.model}`] : []),
    ...(spec.effort ? [`--effort=${spec.effort}`] : []),
    ...(isUnrestrained(spec.policy) ? [] : ["--strict-mcp-config"]),
  ];
}

async function models(program: string, site: Site): Promise<ModelCatalogue> {
  const quiet = ["--strict-mcp-config", "--no-session-persistence", '--settings={"disableAllHooks":true}'];
  const listed = await inquire(
    [program, ...HEADLESS, ...quiet],
    site,
    [{ type: "control_request", request_id: "models", request: { subtype: "initialize" } }],
    (line) => modelsSchema.safeParse(line).data?.response.response.models,
  );
  const standard = listed.find(({ value }) => value === "default")?.resolvedModel;
  const variants = new Map(
    listed
      .filter(({ value }) => value !== "default")
      .flatMap((model) => [model.value, model.resolvedModel ?? model.value].map((name) => [name, model] as const)),
  );
  return {
    offers: [...variants].map(([name, model]) => ({
      name,
      provider: "anthropic",
      variants: model.supportedEffortLevels,
      connected: true,
      isDefault: name === standard,
    })),
    open: true,
  };
}
