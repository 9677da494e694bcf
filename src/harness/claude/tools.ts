import { field, globRoot } from "../guard/input.ts";
import { type Action, isUnrestrained } from "../guard/judge.ts";
import type { Policy } from "../policy.ts";
import { deniesAll } from "../rules.ts";

/** The tools that a soldier is offered. Those for plan mode, worktrees and schedules have no place in a task. */
export function offeredTools(policy: Policy): string[] {
  const groups: [boolean, string[]][] = [
    [true, ["Read", "AskUserQuestion"]],
    [policy.search, ["Grep", "Glob"]],
    [!deniesAll(policy.edit), ["Edit", "Write", "NotebookEdit"]],
    [!deniesAll(policy.shell), ["Bash", "TaskStop"]],
    [policy.web !== "deny", ["WebFetch", "WebSearch"]],
    [policy.delegate !== "deny", ["Agent"]],
    // A skill can run commands of its own as it loads.
    [isUnrestrained(policy), ["Skill"]],
  ];
  return groups.flatMap(([offered, tools]) => (offered ? tools : []));
}

export function toAction(camp: string, tool: string, input: unknown): Action {
  switch (tool) {
    case "Read":
      return { kind: "read", paths: [field(input, "file_path").trim()] };
    case "Grep":
      return { kind: "search", paths: [field(input, "path").trim()] };
    case "Glob":
      return { kind: "search", paths: [globRoot(camp, field(input, "path").trim(), field(input, "pattern"))] };
    case "Edit":
    case "Write":
      return { kind: "edit", paths: [field(input, "file_path").trim()] };
    case "NotebookEdit":
      return { kind: "edit", paths: [field(input, "notebook_path").trim()] };
    case "Bash":
      return { kind: "shell", command: field(input, "command") };
    case "WebFetch":
    case "WebSearch":
      return { kind: "web", subject: field(input, "url", "query") };
    case "Agent":
    case "Task":
      return { kind: "delegate", subject: field(input, "description") };
    case "AskUserQuestion":
    case "TaskStop":
    case "ToolSearch":
      return { kind: "harmless" };
    default:
      return { kind: "other", subject: tool };
  }
}
