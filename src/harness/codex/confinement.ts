import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parse } from "shell-quote";
import { field, patchPaths } from "../guard/input.ts";
import type { Action, Bounds } from "../guard/judge.ts";
import type { Policy } from "../policy.ts";
import { decideShell, deniesAll, orderRules } from "../rules.ts";

/** Codex has no tool for reading or searching but its shell. The sandbox keeps these from writing. */
const READERS = ["cat", "head", "tail", "nl", "wc", "sed -n", "ls", "pwd", "rg", "grep", "find", "sort", "pdftotext"];

/** One patch and nothing else, which Codex applies itself and shows to the guard again as `apply_patch`. */
const PATCH = /^apply_patch <<'(\w+)'\n(?:(?!\1\n)[^\n]*\n)*\1\s*$/;

/** A role that may edit only some paths is sandboxed like one that may edit none: vx approves each of its patches. */
export function sandboxOf({ edit, shell }: Policy): "read-only" | "workspace-write" {
  return edit[0]?.decision === "deny" && shell[0]?.decision === "deny" ? "read-only" : "workspace-write";
}

export function cannotEnforce(policy: Policy): string | undefined {
  return policy.search ? undefined : "Codex reads files only through its shell, which can also search them";
}

/** Maps a tool call to an action. Undefined if the sandbox alone restricts the tool enough. */
export function toAction(bounds: Bounds, tool: string, input: unknown, cwd = bounds.camp): Action | undefined {
  const command = field(input, "command");
  switch (tool) {
    case "Bash":
      return sandboxOf(bounds.policy) === "read-only" ? sandboxedShell(bounds, command) : { kind: "shell", command };
    case "apply_patch":
      return { kind: "edit", paths: patchPaths(command).map((path) => resolve(cwd, path)) };
    case "view_image":
      return { kind: "read", paths: [field(input, "path")] };
    default:
      // The names of these tools start with their namespace, which differs from model to model.
      if (tool.endsWith("spawn_agent")) return { kind: "delegate", subject: field(input, "task_name", "message") };
      return tool.includes("mcp_") ? { kind: "other", subject: tool } : undefined;
  }
}

function sandboxedShell(bounds: Bounds, command: string): Action | undefined {
  const { policy, camp } = bounds;
  if (PATCH.test(command) && !deniesAll(policy.edit)) return undefined;
  const readers = READERS.map((name) => ({ pattern: `${name} *`, decision: "allow" as const }));
  if (decideShell(orderRules([...policy.shell, ...readers]), command) !== "allow") return { kind: "shell", command };
  const words = parse(command, (name) => process.env[name] ?? "").filter((word) => typeof word === "string");
  const paths = words.filter(
    (word) => word.startsWith("~/") || (word !== "/dev/null" && existsSync(resolve(camp, word))),
  );
  return paths.length > 0 ? { kind: "read", paths } : undefined;
}
