import { basename } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import {
  type AgentCapabilities,
  type ClientConnection,
  type ContentBlock,
  type InitializeResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  type PromptResponse,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type ResumeSessionResponse,
  type SessionConfigOption,
  type SessionNotification,
  type SetSessionConfigOptionResponse,
} from "@agentclientprotocol/sdk/unstable";
import { errorMessage } from "../../base/error.ts";
import { build } from "../../base/installation.ts";
import { isImage, unpack } from "../detached/attachments.ts";
import { askCommander } from "../guard/asks.ts";
import { readGuardConfig } from "../guard/config.ts";
import { enforce, isUnrestrained, judge } from "../guard/judge.ts";
import { choiceOf, toAction } from "./calls.ts";
import { Turn } from "./turn.ts";
import type { BridgeCommand, BridgeEvent, GuardEvent } from "./wire.ts";

const AUTH_REQUIRED = -32000;

export function describeError(error: unknown): { message: string; status?: number } {
  if (!(error instanceof RequestError)) return { message: errorMessage(error) };
  const message = [error.message, Object(error.data).details].filter(Boolean).join(": ");
  return { message, status: error.code === AUTH_REQUIRED ? 401 : undefined };
}

/** The bridge's one session with its agent. */
export class AgentSession {
  readonly #connection: ClientConnection;
  readonly #report: (line: BridgeEvent) => void;
  #capabilities: AgentCapabilities | undefined;
  #id = "";
  /** The protocol has no system prompt that all agents take, so these follow the first message. */
  #instructions = "";
  /** Whether vx's guard runs inside the agent, and so sees every tool call. */
  #guarded = false;
  #turn: Turn | undefined;
  /** The agent's running total. After a resume it is unknown until the agent reports it. */
  #cost: number | undefined;
  #cancelled = false;

  constructor(connection: ClientConnection, report: (line: BridgeEvent) => void) {
    this.#connection = connection;
    this.#report = report;
  }

  async open({ session, model, effort, instructions }: BridgeCommand<"open">): Promise<void> {
    let options = await this.#start(session);
    if (!this.#guarded && !isUnrestrained(readGuardConfig().policy)) {
      throw new Error("The agent did not load vx's guard, so it cannot be held to this role.");
    }
    for (const [category, value] of Object.entries({ model, thought_level: effort })) {
      const choice = choiceOf(options, category);
      if (value === null || value === choice?.current || (!choice && category !== "model")) continue;
      if (!choice) throw new Error(`Unknown model ${value}: the agent lets no client choose one.`);
      const request = { sessionId: this.#id, configId: choice.id, value };
      options = (
        await this.#connection.agent.request<SetSessionConfigOptionResponse>("session/set_config_option", request)
      ).configOptions;
    }
    if (!session && !this.#guarded) this.#instructions = instructions;
    if (!session) this.#cost = 0;
    const resumes = Boolean(this.#capabilities?.sessionCapabilities?.resume || this.#capabilities?.loadSession);
    this.#report({ type: "opened", session: this.#id, model: choiceOf(options, "model")?.current, resumes });
  }

  async listModels(): Promise<void> {
    const options = await this.#start(null);
    const models = choiceOf(options, "model");
    if (this.#capabilities?.sessionCapabilities?.delete) {
      await this.#connection.agent.request("session/delete", { sessionId: this.#id });
    }
    const efforts = choiceOf(options, "thought_level")?.values ?? [];
    this.#report({ type: "models", names: models?.values ?? [], current: models?.current, efforts });
  }

  async prompt(message: BridgeCommand<"prompt">): Promise<void> {
    // A cancelled soldier's process is about to end, and the next one gets the messages that were not started.
    if (this.#cancelled) return;
    const turn = new Turn(this.#report);
    this.#turn = turn;
    this.#report({ type: "started", id: message.id });
    try {
      let response = await this.#send(this.#blocks(message));
      // ACP cannot attach a reason to a refusal, and some agents end the turn on one, so send the reasons as a prompt.
      while (turn.refusals.length > 0 && response.stopReason === "end_turn") {
        response = await this.#send([{ type: "text", text: turn.refusals.splice(0).join("\n") }]);
      }
      this.#report({
        type: "stopped",
        reason: turn.truncated ? "max_tokens" : response.stopReason,
        text: turn.answer(),
      });
    } catch (error) {
      await nextTick();
      const { message, status } = describeError(error);
      if (!this.#connection.signal.aborted) this.#report({ type: "failed", message, status: turn.status ?? status });
    }
    this.#turn = undefined;
  }

  cancel(): void {
    this.#cancelled = true;
    this.#turn?.abort.abort();
    if (this.#turn) void this.#connection.agent.notify("session/cancel", { sessionId: this.#id });
  }

  update({ sessionId, update }: SessionNotification): void {
    if (update.sessionUpdate !== "usage_update") {
      // Between turns, updates only replay a session that is being loaded.
      if (sessionId === this.#id) this.#turn?.update(update);
    } else if (update.cost?.currency === "USD" && !this.#guarded) {
      const cost = update.cost.amount - (this.#cost ?? update.cost.amount);
      this.#cost = update.cost.amount;
      if (cost > 0) this.#report({ type: "used", usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost } });
    }
  }

  handleGuardEvent(event: GuardEvent): void {
    const turn = "session" in event && event.session === this.#id ? this.#turn : undefined;
    if (event.type === "guarding") this.#guarded = true;
    if (event.type === "retry") this.#report(event);
    if (event.type === "step") this.#report({ type: "used", usage: event.usage });
    if (event.type === "step" && turn) turn.truncated = event.truncated;
    if (event.type === "error" && turn) turn.status = event.status;
  }

  async permit({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const config = readGuardConfig();
    const turn = this.#turn;
    if (!turn) return { outcome: { outcome: "cancelled" } };
    const action = toAction(turn.complete(toolCall));
    const { decision, request } = judge(config, action);
    // If the guard allowed the call, or the policy does not cover it, the agent is asking because of the person's own
    // settings. So ask the commander.
    const refusal = await (decision !== "deny" && (this.#guarded || action.kind === "other")
      ? askCommander(config.mailbox, request, turn.abort.signal)
      : enforce(config, action, turn.abort.signal));
    if (refusal !== undefined) turn.refused(refusal);
    const option = options.find(({ kind }) => kind === (refusal === undefined ? "allow_once" : "reject_once"));
    const selected = option && !turn.abort.signal.aborted;
    return { outcome: selected ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  }

  async #start(sessionId: string | null): Promise<SessionConfigOption[] | null | undefined> {
    const { agent } = this.#connection;
    const clientInfo = { name: "vx", version: build.version };
    const hello = await agent.request<InitializeResponse>("initialize", {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo,
    });
    if (hello.protocolVersion !== PROTOCOL_VERSION) {
      throw new Error(`The agent speaks version ${hello.protocolVersion} of ACP, and vx version ${PROTOCOL_VERSION}.`);
    }
    this.#capabilities = hello.agentCapabilities;
    const place = { cwd: process.cwd(), mcpServers: [] };
    const method = this.#capabilities?.sessionCapabilities?.resume ? "session/resume" : "session/load";
    const opened = sessionId
      ? { ...(await agent.request<ResumeSessionResponse>(method, { ...place, sessionId })), sessionId }
      : await agent.request<NewSessionResponse>("session/new", place);
    this.#id = opened.sessionId;
    return opened.configOptions;
  }

  #blocks(message: BridgeCommand<"prompt">): ContentBlock[] {
    const { text, files } = unpack(message, (type) => isImage(type) || type === "application/pdf");
    const words = [text, this.#instructions].filter(Boolean).join("\n\n");
    this.#instructions = "";
    const attached = files.map(
      ({ path, mimeType, base64 }): ContentBlock =>
        isImage(mimeType) && this.#capabilities?.promptCapabilities?.image
          ? { type: "image", mimeType, data: base64() }
          : { type: "resource_link", mimeType, name: basename(path), uri: pathToFileURL(path).href },
    );
    return [{ type: "text", text: words }, ...attached];
  }

  async #send(prompt: ContentBlock[]): Promise<PromptResponse> {
    const response = await this.#connection.agent.request("session/prompt", { sessionId: this.#id, prompt });
    // The handlers of notifications that came just before the response have yet to run.
    await nextTick();
    const { usage } = response;
    if (usage && !this.#guarded) {
      const cache = { cacheRead: usage.cachedReadTokens ?? 0, cacheWrite: usage.cachedWriteTokens ?? 0 };
      this.#report({
        type: "used",
        usage: { input: usage.inputTokens, output: usage.outputTokens, ...cache, cost: null },
      });
    }
    return response;
  }
}
