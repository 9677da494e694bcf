// A Pi extension. Pi has no permissions and no way to ask of its own; this gives a soldier both.

import { readGuardConfig } from "../guard/config.ts";
import { field, globRoot } from "../guard/input.ts";
import { type Action, enforce } from "../guard/judge.ts";
import { withDocuments } from "./documents.ts";

const DISMISSED = "The question was dismissed. Use your own judgement, and say what you chose.";

interface Context {
  signal?: AbortSignal;
  model?: { api: string; reasoning?: boolean; input: string[] };
  ui: { select(title: string, options: string[], settings: { signal?: AbortSignal }): Promise<string | undefined> };
}

/** The part of Pi's extension API that the guard uses. */
interface Pi {
  on(name: "tool_call", handler: (event: { toolName: string; input: unknown }, context: Context) => unknown): void;
  on(
    name: "before_provider_request",
    handler: (event: { payload: Record<string, unknown> }, context: Context) => unknown,
  ): void;
  registerTool(tool: object): void;
}

export default function guard(pi: Pi): void {
  const config = readGuardConfig();

  pi.on("tool_call", async ({ toolName, input }, { signal }) => {
    const reason = await enforce(config, toAction(config.camp, toolName, input), signal);
    return reason === undefined ? undefined : { block: true, reason };
  });

  pi.on("before_provider_request", ({ payload }, { model }) => {
    if (!model) return undefined;
    const whole = model.input.includes("image") ? withDocuments(payload, model.api, config) : payload;
    // Reasoning models refuse a temperature, and other APIs keep it elsewhere in the request.
    const takesTemperature = !model.reasoning && /^(anthropic|openai)-/.test(model.api);
    return config.temperature !== null && takesTemperature ? { ...whole, temperature: config.temperature } : whole;
  });

  pi.registerTool({
    name: "question",
    label: "Question",
    description: "Ask whoever gave you the task something that you cannot settle yourself, and wait for the answer.",
    parameters: {
      type: "object",
      properties: { question: { type: "string" }, options: { type: "array", items: { type: "string" } } },
      required: ["question"],
    },
    async execute(
      _id: string,
      input: { question: string; options?: string[] },
      signal: AbortSignal,
      _update: unknown,
      { ui }: Context,
    ) {
      const answer = await ui.select(input.question, input.options ?? [], { signal });
      return { content: [{ type: "text", text: answer ?? DISMISSED }], details: {} };
    },
  });
}

function toAction(camp: string, tool: string, input: unknown): Action {
  const path = field(input, "path");
  // Pi may take a leading `@` for a mention, and drop it.
  const paths = [...new Set([path, path.replace(/^@/, "")])];
  switch (tool) {
    case "read":
      return { kind: "read", paths };
    case "grep":
    case "ls":
      return { kind: "search", paths };
    case "find":
      return { kind: "search", paths: [...paths, globRoot(camp, path, field(input, "pattern"))] };
    case "edit":
    case "write":
      return { kind: "edit", paths };
    case "bash":
    case "powershell":
      return { kind: "shell", command: field(input, "command") };
    case "question":
      return { kind: "harmless" };
    default:
      return { kind: "other", subject: tool };
  }
}
