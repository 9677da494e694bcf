// What OpenCode's messages mean in vx's terms.
import { oneLine } from "../../base/text.ts";
import { addUsage, type Failure, type LogEntry, NO_USAGE, type Outcome, type Usage } from "../events.ts";
import type { ModelRef, Spending, WireError, WireMessage } from "./wire.ts";

export interface TurnEnd {
  turn: string;
  outcome: Outcome;
}

const CAUSES: Record<string, Failure["cause"]> = {
  "provider.auth": "auth",
  "provider.quota": "quota",
  "provider.rate-limit": "rate_limit",
  "provider.internal": "outage",
  "provider.transport": "outage",
  "provider.no-route": "model",
};

/** The input that says most about a tool call, in order of preference. */
const SUMMARY_FIELDS = ["command", "pattern", "path", "url", "query", "description", "id"];

/** `at` is when the error came. */
export function toFailure({ type, message, status, retryAfterMs }: WireError, at: number): Failure {
  const cause = CAUSES[type] ?? (status === 404 ? "model" : (status ?? 0) >= 500 ? "outage" : "other");
  return { cause, message: oneLine(message, 500), ...(retryAfterMs ? { resetAt: at + retryAfterMs } : {}) };
}

export function toUsage(sessions: Iterable<Spending>): Usage {
  return [...sessions]
    .map(({ cost, tokens }) => ({
      input: tokens.input,
      output: tokens.output + tokens.reasoning,
      cacheRead: tokens.cache.read,
      cacheWrite: tokens.cache.write,
      // OpenCode charges nothing for a model whose price it does not know.
      cost: cost > 0 ? cost : null,
    }))
    .reduce(addUsage, NO_USAGE);
}

export function modelName({ providerID, id }: ModelRef): string {
  return `${providerID}/${id}`;
}

/** The event that ends a turn and the message that records it have the same id, but for its prefix. */
export function turnName(id: string): string {
  return id.replace(/^(evt|msg)_/, "");
}

/** How the last turn ended, from a session's newest messages, newest first. Undefined if it has not ended. */
export function lastTurnEnd(newest: WireMessage[]): TurnEnd | undefined {
  const messages = newest.filter(({ type }) => ["idle", "assistant", "user", "synthetic"].includes(type));
  const lastMessage = messages.findIndex(({ type }) => type !== "idle");
  // A prompt that is sent twice adds an empty turn, which must not hide how the real one ended.
  const idle = lastMessage < 0 ? messages.at(-1) : messages[lastMessage - 1];
  if (!idle) return undefined;
  const turn = turnName(idle.id);
  if (idle.outcome === "interrupted") return { turn, outcome: { kind: "interrupted" } };
  const parts = finalAnswer(lastMessage < 0 ? [] : messages.slice(lastMessage));
  const text = parts.map(textOf).join("");
  if (idle.outcome === "succeeded") return { turn, outcome: { kind: "finished", text } };
  const error = idle.error ?? { type: "unknown", message: "OpenCode gave no reason." };
  if (error.type.endsWith("output-limit")) {
    return { turn, outcome: { kind: "truncated", text, continuations: Math.max(parts.length - 1, 0) } };
  }
  return { turn, outcome: { kind: "failed", failure: toFailure(error, idle.time.created) } };
}

/** The last answer, after those that it continues because the output limit cut them off. */
function finalAnswer(newest: WireMessage[]): WireMessage[] {
  const parts: WireMessage[] = [];
  for (const message of newest.filter(({ type }) => type !== "synthetic")) {
    if (message.type !== "assistant" || (parts.length > 0 && message.finish !== "length")) break;
    parts.unshift(message);
  }
  return parts;
}

function textOf({ content }: WireMessage): string {
  return content.flatMap((part) => (part.type === "text" ? (part.text ?? "") : [])).join("\n\n");
}

export function describeTool(name: string, input: unknown): string {
  const fields = new Map(Object.entries(input ?? {}));
  const summary = SUMMARY_FIELDS.map((key) => fields.get(key)).find((value) => typeof value === "string");
  return oneLine(`${name} ${summary ?? JSON.stringify(input ?? "")}`, 400);
}

export function toLogEntries(message: WireMessage): LogEntry[] {
  const entry = (kind: LogEntry["kind"], text: string | undefined): LogEntry[] =>
    text?.trim() ? [{ at: message.time.created, kind, text }] : [];
  switch (message.type) {
    case "user":
      return entry("prompt", message.text);
    case "synthetic":
      return entry("note", oneLine(message.text ?? "", 400));
    case "idle":
      return message.outcome === "interrupted" ? entry("note", "Interrupted.") : entry("error", message.error?.message);
    default:
      return message.content.flatMap(({ type, text, name = "tool", state }) => {
        if (type !== "tool") return type === "text" ? entry("text", text) : [];
        return [...entry("tool", describeTool(name, state?.input)), ...entry("error", state?.error?.message)];
      });
  }
}
