// A plugin for OpenCode 1.x. It enforces a soldier's policy, and sends the bridge what OpenCode leaves out of ACP: the
// usage of each step, truncations, retries and the status of errors.

import { GUARD_CONFIG_VARIABLE, readGuardConfig } from "../guard/config.ts";
import { field, globRoot, patchPaths } from "../guard/input.ts";
import { type Action, enforce } from "../guard/judge.ts";
import type { GuardEvent } from "./wire.ts";

/** The fields of OpenCode's events that the guard reads. */
interface Event {
  type: string;
  properties: {
    sessionID: string;
    status?: { type: string; message: string; attempt: number; next: number };
    error?: { data?: { statusCode?: number } };
    part?: {
      type: string;
      sessionID: string;
      reason: string;
      cost: number;
      tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
    };
  };
}

export async function guard(): Promise<object> {
  // OpenCode was started only to list its models.
  if (!process.env[GUARD_CONFIG_VARIABLE]) return {};
  const config = readGuardConfig();
  // OpenCode keeps long results there, to be read back.
  const results = `${process.env.XDG_DATA_HOME ?? `${process.env.HOME}/.local/share`}/opencode/tool-output`;
  const bounds = { ...config, readable: [...config.readable, results] };
  sendToBridge({ type: "guarding" });
  return {
    async "tool.execute.before"({ tool }: { tool: string }, { args }: { args: unknown }) {
      const refusal = await enforce(bounds, toAction(config.camp, tool, args));
      if (refusal !== undefined) throw new Error(refusal);
    },
    async "chat.params"(
      { model }: { model: { capabilities?: { temperature?: boolean } } },
      params: { temperature?: number },
    ) {
      if (config.temperature !== null && model.capabilities?.temperature) params.temperature = config.temperature;
    },
    // An OpenCode that the soldier starts in its shell must not inherit these settings.
    async "shell.env"(_: unknown, { env }: { env: Record<string, string> }) {
      env.OPENCODE_CONFIG_CONTENT = "";
    },
    async event({ event }: { event: Event }) {
      const guardEvent = toGuardEvent(event);
      if (guardEvent) sendToBridge(guardEvent);
    },
  };
}

function sendToBridge(params: GuardEvent): void {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: "_vx/tip", params })}\n`);
}

function toGuardEvent({ type, properties: { sessionID, status, error, part } }: Event): GuardEvent | undefined {
  if (type === "session.error") return { type: "error", session: sessionID ?? "", status: error?.data?.statusCode };
  if (type === "session.status" && status?.type === "retry") {
    return { type: "retry", message: status.message, attempt: status.attempt, at: status.next };
  }
  if (type !== "message.part.updated" || part?.type !== "step-finish") return undefined;
  const { input, output, reasoning, cache } = part.tokens;
  // A model with no price has a price of zero.
  const usage = {
    input,
    output: output + reasoning,
    cacheRead: cache.read,
    cacheWrite: cache.write,
    cost: part.cost || null,
  };
  return { type: "step", session: part.sessionID, usage, truncated: part.reason === "length" };
}

function toAction(camp: string, tool: string, input: unknown): Action {
  const path = field(input, "filePath", "path");
  switch (tool) {
    case "read":
      return { kind: "read", paths: [path] };
    case "grep":
    case "list":
    case "lsp":
      return { kind: "search", paths: [path] };
    case "glob":
      return { kind: "search", paths: [globRoot(camp, path, field(input, "pattern"))] };
    case "edit":
    case "write":
      return { kind: "edit", paths: [path] };
    case "apply_patch":
      return { kind: "edit", paths: patchPaths(field(input, "patchText")) };
    case "bash":
      return { kind: "shell", command: field(input, "command") };
    case "webfetch":
    case "websearch":
      return { kind: "web", subject: field(input, "url", "query") };
    case "task":
      return { kind: "delegate", subject: field(input, "description") };
    case "todowrite":
    case "skill":
    case "invalid":
      return { kind: "harmless" };
    default:
      return { kind: "other", subject: tool };
  }
}
