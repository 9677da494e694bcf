import { runHook } from "../guard/hook.ts";
import { enforce } from "../guard/judge.ts";
import { toAction } from "./confinement.ts";

await runHook(async (orders, { tool_name, tool_input, workspace_cwd }) => {
  const action = toAction(orders, tool_name, tool_input, workspace_cwd);
  const refusal = action && (await enforce(orders, action));
  return refusal === undefined ? "pass" : { refusal };
});
