import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { summarizeInput } from "../guard/input.ts";
import type { BridgeEvent } from "./wire.ts";

const HEARTBEAT = 1000;

/** Gathers the chunks and updates of one turn into whole texts and tool calls. */
export class Turn {
  readonly abort = new AbortController();
  /** Reasons for refusals after which the agent has done nothing more. */
  readonly refusals: string[] = [];
  truncated = false;
  /** The HTTP status of the provider's error, where it is known. */
  status: number | undefined;
  readonly #report: (line: BridgeEvent) => void;
  readonly #calls = new Map<string, ToolCallUpdate>();
  #text = "";
  #lastHeartbeat = 0;

  constructor(report: (line: BridgeEvent) => void) {
    this.#report = report;
  }

  update(update: SessionUpdate): void {
    if (Date.now() - this.#lastHeartbeat >= HEARTBEAT) {
      this.#lastHeartbeat = Date.now();
      this.#report({ type: "streaming" });
    }
    if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      this.#text += update.content.text;
      this.refusals.length = 0;
    }
    if (update.sessionUpdate !== "tool_call" && update.sessionUpdate !== "tool_call_update") return;
    if (update.sessionUpdate === "tool_call") this.answer();
    const { toolCallId: id, status, title, kind, rawInput } = this.complete(update);
    // A pending call may not have its input yet.
    if (status === "pending") return;
    const detail = summarizeInput(rawInput);
    this.#report({ type: "tool", id, description: detail ? `${kind ?? "tool"} ${detail}` : (title ?? "tool") });
    if (status !== "completed" && status !== "failed") return;
    this.#calls.delete(id);
    this.#report({ type: "tool_ended", id });
  }

  /** An update carries only the fields that have changed. */
  complete(update: ToolCallUpdate): ToolCallUpdate {
    const changes = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call = {
      ...this.#calls.get(update.toolCallId),
      ...Object.fromEntries(changes),
      toolCallId: update.toolCallId,
    };
    this.#calls.set(call.toolCallId, call);
    return call;
  }

  refused(reason: string): void {
    this.refusals.push(reason);
  }

  /** Reports, returns and clears the text since the last tool call. */
  answer(): string {
    const text = this.#text;
    this.#text = "";
    if (text) this.#report({ type: "text", text });
    return text;
  }
}
