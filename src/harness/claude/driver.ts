import { join } from "node:path";
import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { HOOK_TIMEOUT, hookCommand } from "../guard/hook.ts";
import { isUnrestrained } from "../guard/judge.ts";
import type { DriverDeps, SoldierDriver } from "../soldier.ts";
import { dialect } from "./dialect.ts";
import { models } from "./models.ts";
import { claudeSetup } from "./setup.ts";
import { offeredTools } from "./tools.ts";
import { HEADLESS } from "./wire.ts";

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
    settingsFiles: ({ env, directory }) => [
      join(env.CLAUDE_CONFIG_DIR ?? `${env.HOME}/.claude`, "settings.json"),
      ...["settings.json", "settings.local.json"].map((name) => join(directory, ".claude", name)),
    ],
    models,
  });
}

function commandLine({ program, spec, session, instructionsFile, guardConfigFile }: LaunchPlan): string[] {
  const guard = { type: "command", command: hookCommand("claude-guard", guardConfigFile), timeout: HOOK_TIMEOUT };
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
