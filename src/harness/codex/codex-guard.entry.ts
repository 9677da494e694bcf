import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { runHook } from "../guard/hook.ts";
import { enforce } from "../guard/judge.ts";
import { sandboxOf, toAction } from "./confinement.ts";

await runHook(async (config, { tool_name, tool_input, workspace_cwd }) => {
  const action = toAction(config, tool_name, tool_input, workspace_cwd);
  const refusal = action && (await enforce(config, action));
  if (refusal !== undefined) return { refusal };
  // In the read-only sandbox, an approved patch may write its files but not make their folders.
  if (action?.kind === "edit" && sandboxOf(config.policy) === "read-only") {
    for (const path of action.paths) mkdirSync(dirname(path), { recursive: true });
  }
  return "pass";
});
