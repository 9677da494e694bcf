import { rmSync } from "node:fs";
import { join } from "node:path";
import type { LaunchPlan } from "../detached/dialect.ts";
import { detachedDriver } from "../detached/driver.ts";
import { HOOK_TIMEOUT, hookCommand } from "../guard/hook.ts";
import { isUnrestrained } from "../guard/judge.ts";
import type { DriverDeps, SoldierDriver, SoldierSpec } from "../soldier.ts";
import { shareApprovals } from "./approvals.ts";
import { dialect } from "./dialect.ts";
import { models } from "./models.ts";
import { localServerFlags, projectSettings, readProject } from "./project.ts";
import { claudeSetup } from "./setup.ts";
import { offeredTools } from "./tools.ts";
import { HEADLESS } from "./wire.ts";

const SERVERS_FILE = "mcp.json";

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
    attach,
    settingsFiles: ({ env, directory }) => [
      join(env.CLAUDE_CONFIG_DIR ?? `${env.HOME}/.claude`, "settings.json"),
      ...["settings.json", "settings.local.json"].map((name) => join(directory, ".claude", name)),
    ],
    models,
  });
}

function attach(session: string, spec: SoldierSpec): string[] {
  const project = readProject(spec, spec.pathVariables);
  shareApprovals(project, { isInteractive: true });
  return [
    `--settings=${JSON.stringify(projectSettings(project))}`,
    ...localServerFlags(project, join(spec.stateDirectory, SERVERS_FILE)),
    "--resume",
    session,
  ];
}

function commandLine(plan: LaunchPlan): string[] {
  const { program, spec, env, session, instructionsFile, guardConfigFile, runDirectory } = plan;
  const project = readProject(spec, env);
  shareApprovals(project, { isInteractive: false });
  // The copy that `attach` made may hold keys, and the person has left the UI by now.
  rmSync(join(spec.stateDirectory, SERVERS_FILE), { force: true });
  const guard = { type: "command", command: hookCommand("claude-guard", guardConfigFile), timeout: HOOK_TIMEOUT };
  // Settings on the command line outrank the project's and the person's, which might turn hooks off.
  const settings = {
    ...projectSettings(project),
    disableAllHooks: false,
    hooks: { PreToolUse: [{ matcher: "*", hooks: [guard] }] },
  };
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
    ...(isUnrestrained(spec.policy)
      ? localServerFlags(project, join(runDirectory, SERVERS_FILE))
      : ["--strict-mcp-config"]),
  ];
}
