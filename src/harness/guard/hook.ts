import { readFileSync } from "node:fs";
import { quote } from "shell-quote";
import { errorMessage } from "../../base/error.ts";
import { packagePath } from "../../base/installation.ts";
import { type GuardConfig, readGuardConfig } from "./config.ts";

/** In seconds: an ask may wait for a person over a long weekend. */
export const HOOK_TIMEOUT = 30 * 24 * 3600;

/** What Claude Code and Codex tell a `PreToolUse` hook. */
export interface ToolUse {
  session_id: string;
  tool_name: string;
  tool_input: unknown;
  workspace_cwd?: string;
}

/** The command line of a hook. Any exit code but 2 would let the tool run, so a guard that cannot start gives that too. */
export function hookCommand(program: string, guardConfigFile: string): string {
  const words = [process.execPath, packagePath("dist", `${program}.mjs`), guardConfigFile];
  return `${quote(words)} || exit 2`;
}

/** Runs a hook. `decide` refuses with a reason, allows outright, or leaves the call to the harness's own checks. */
export async function runHook(
  decide: (config: GuardConfig, use: ToolUse) => Promise<{ refusal: string } | "allow" | "pass">,
): Promise<void> {
  let result: Awaited<ReturnType<typeof decide>>;
  try {
    result = await decide(readGuardConfig(process.argv[2]), JSON.parse(readFileSync(0, "utf8")));
  } catch (error) {
    result = { refusal: `Permission denied: vx could not check this call: ${errorMessage(error)}` };
  }
  if (result === "pass") return;
  const hookSpecificOutput = {
    hookEventName: "PreToolUse",
    permissionDecision: result === "allow" ? "allow" : "deny",
    permissionDecisionReason: result === "allow" ? "Allowed by vx" : result.refusal || "Permission denied.",
  };
  process.stdout.write(JSON.stringify({ hookSpecificOutput }));
}
