import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { runHook } from "../guard/hook.ts";
import { enforce } from "../guard/judge.ts";
import { toAction } from "./tools.ts";

await runHook(async (config, { session_id, tool_name, tool_input }) => {
  const action = toAction(config.camp, tool_name, tool_input);
  // Long results and the output of background shells are kept in folders named after the session, to be read back.
  const path = action.kind === "read" || action.kind === "search" ? resolve(config.camp, action.paths[0] ?? "") : "";
  const sessionFolder = new RegExp(`^.*/${session_id}(?=/)`).exec(path) ?? [];
  const skills = join(process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), ".claude"), "skills");
  const refusal = await enforce({ ...config, readable: [...config.readable, skills, ...sessionFolder] }, action);
  if (refusal !== undefined) return { refusal };
  // A question must reach the stream, and the person's own settings decide about their MCP servers.
  return action.kind === "harmless" || tool_name.startsWith("mcp__") ? "pass" : "allow";
});
