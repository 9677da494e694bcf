import type { SessionConfigOption, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { field } from "../guard/input.ts";
import type { Action } from "../guard/judge.ts";

export function toAction({ kind, title, locations, content, rawInput }: ToolCallUpdate): Action {
  const subject = title ?? "a tool";
  const paths = [
    ...(locations ?? []).map(({ path }) => path),
    ...(content ?? []).flatMap((part) => (part.type === "diff" ? part.path : [])),
    ...[field(rawInput, "path", "file_path", "filePath")].filter(Boolean),
  ];
  switch (kind) {
    case "read":
      return { kind, paths };
    case "search":
      return { kind, paths: [...paths, "."] };
    case "edit":
    case "delete":
    case "move":
      return { kind: "edit", paths };
    case "execute": {
      const { command } = Object(rawInput);
      return {
        kind: "shell",
        command: Array.isArray(command) ? command.join(" ") : field(rawInput, "command") || subject,
      };
    }
    case "fetch":
      return { kind: "web", subject };
    case "think":
      return { kind: "harmless" };
    default:
      return { kind: "other", subject };
  }
}

/** One of the settings that an agent offers for a session. */
export interface Choice {
  id: string;
  current: string;
  values: string[];
}

export function choiceOf(options: SessionConfigOption[] | null | undefined, category: string): Choice | undefined {
  const option = options?.find((one) => one.category === category);
  if (option?.type !== "select") return undefined;
  const values = option.options.flatMap((one) => ("options" in one ? one.options : [one])).map(({ value }) => value);
  return { id: option.id, current: option.currentValue, values };
}
