import type { SoldierEvent } from "../events.ts";
import { type PendingRequest, sourceOf } from "./asks.ts";
import { messagePrefix, type Snapshot } from "./session.ts";
import { describeTool, modelName, type TurnEnd, toFailure, toUsage, turnName } from "./transcript.ts";
import type { ServiceEvent, Spending } from "./wire.ts";

/** The result of an event: a soldier event to pass on, or something for the tracker to do. */
export type Effect =
  | SoldierEvent
  | { type: "child"; id: string }
  /** Nothing runs any more. `end` is there if the events alone show that the soldier is done, and how. */
  | { type: "quiet"; end?: TurnEnd };

/** The model's latest answer in a turn that has been seen from its start. */
interface Step {
  texts: string[];
  hasTools: boolean;
  finish?: string;
}

/** What one soldier's session and its subagents are doing, according to events and snapshots. It does no I/O. */
export class Activity {
  /** By session id. Its keys are the soldier's session and those of its subagents. */
  readonly spending = new Map<string, Spending | undefined>();
  readonly requests = new Map<string, PendingRequest>();
  inbox = new Set<string>();
  delivered: string | undefined;
  /** The end of background work starts another turn, so an idle moment then does not mean that the soldier is done. */
  hadBackground = false;

  readonly #root: string;
  #running = new Set<string>();
  #shells = new Set<string>();
  #model: string | undefined;
  #step: Step | undefined;
  /** False once a turn has had a gap or a truncation: its end must then be read from the service. */
  #isWhole = false;
  readonly #toolNames = new Map<string, string>();

  constructor(root: string) {
    this.#root = root;
    this.spending.set(root, undefined);
  }

  get isBusy(): boolean {
    return this.#running.size + this.#shells.size > 0;
  }

  get hasBackground(): boolean {
    return this.#shells.size > 0 || [...this.#running].some((id) => id !== this.#root);
  }

  /** What to report of a busy soldier. */
  working(inTool = false): SoldierEvent {
    const background = !this.#running.has(this.#root);
    return { type: "working", inTool: inTool || this.#shells.size > 0, background };
  }

  usage(): SoldierEvent {
    return { type: "usage", usage: toUsage([...this.spending.values()].filter((spent) => spent !== undefined)) };
  }

  restore({ family, running, shells, requests, inbox, delivered }: Snapshot): void {
    for (const session of family) this.spending.set(session.id, session);
    this.#running = new Set(running);
    this.#shells = new Set(shells);
    this.inbox = new Set(inbox);
    this.delivered = delivered;
    this.#isWhole = false;
    this.hadBackground ||= this.hasBackground;
    const before = new Map(this.requests);
    this.requests.clear();
    for (const request of requests)
      this.requests.set(sourceOf(request).id, before.get(sourceOf(request).id) ?? request);
  }

  /** Applies an event from any session. Events of unrelated sessions are ignored. */
  apply(event: ServiceEvent, now: number): Effect[] {
    switch (event.type) {
      case "session.created": {
        const { sessionID, parentID } = event.data;
        if (!parentID || !this.spending.has(parentID)) return [];
        this.spending.set(sessionID, this.spending.get(sessionID));
        return [{ type: "child", id: sessionID }];
      }
      case "shell.created":
        if (this.spending.has(event.data.info.metadata.sessionID ?? "")) this.#shells.add(event.data.info.id);
        return [];
      case "shell.exited":
      case "shell.deleted":
        return this.#shells.delete(event.data.id) && !this.isBusy ? [{ type: "quiet" }] : [];
      case "form.created":
        return this.#addRequest({ form: event.data.form, answers: {} });
      case "permission.asked":
        return this.#addRequest({ permission: event.data });
      default: {
        const { sessionID } = event.data;
        if (!this.spending.has(sessionID)) return [];
        return [...(sessionID === this.#root ? this.#applyOwn(event, now) : []), ...this.#applyAny(event, sessionID)];
      }
    }
  }

  #addRequest(request: PendingRequest): Effect[] {
    const { id, sessionID } = sourceOf(request);
    if (this.spending.has(sessionID) && !this.requests.has(id)) this.requests.set(id, request);
    return [];
  }

  /** Handles the events that mean the same for the soldier and for its subagents. */
  #applyAny(event: ServiceEvent, session: string): Effect[] {
    switch (event.type) {
      case "session.execution.started":
        this.#running.add(session);
        // Not yet a sign of work: a prompt that is sent twice starts a turn in which nothing happens.
        return [];
      case "session.inbox.delivered":
      case "session.step.started":
      case "session.text.delta":
      case "session.reasoning.delta":
        return [this.working()];
      case "session.tool.called":
        return [this.working(true)];
      case "session.usage.updated":
        this.spending.set(session, event.data);
        return [this.usage()];
      case "permission.replied":
        this.requests.delete(event.data.requestID);
        return [];
      case "form.replied":
      case "form.cancelled":
        this.requests.delete(event.data.id);
        return [];
      case "session.deleted":
      case "session.execution.succeeded":
      case "session.execution.failed":
      case "session.execution.interrupted":
        return this.#onSessionIdle(event, session);
      default:
        return [];
    }
  }

  #applyOwn(event: ServiceEvent, at: number): Effect[] {
    const log = (kind: "prompt" | "text" | "tool" | "error", text: string | undefined): Effect[] =>
      text?.trim() ? [{ type: "log", entry: { at, kind, text } }] : [];
    switch (event.type) {
      case "session.execution.started":
        this.#step = undefined;
        this.#isWhole = true;
        return [];
      case "session.inbox.enqueued":
        this.inbox.add(event.data.inboxID);
        return event.data.item.type === "user" ? log("prompt", event.data.item.payload.text) : [];
      case "session.inbox.delivered":
        if (event.data.inboxID.startsWith(messagePrefix(this.#root))) this.delivered = event.data.inboxID;
        this.inbox.delete(event.data.inboxID);
        return [];
      case "session.inbox.cancelled":
        this.inbox.delete(event.data.inboxID);
        return [];
      case "session.step.started": {
        this.#step = { texts: [], hasTools: false };
        this.#toolNames.clear();
        // Checked at the start of a step, since a foreground shell's exit may be reported after the step's end.
        this.hadBackground ||= this.hasBackground;
        const model = modelName(event.data.model);
        if (model === this.#model) return [];
        this.#model = model;
        return [{ type: "session", id: this.#root, model }];
      }
      case "session.text.ended":
        this.#step?.texts.push(event.data.text);
        return log("text", event.data.text);
      case "session.tool.input.started":
        if (this.#step) this.#step.hasTools = true;
        this.#toolNames.set(event.data.id, event.data.name);
        return [];
      case "session.tool.called":
        this.hadBackground ||= Object(event.data.input).background === true;
        return log("tool", describeTool(this.#toolNames.get(event.data.id) ?? "tool", event.data.input));
      case "session.tool.failed":
      case "session.execution.failed":
        return log("error", event.data.error.message);
      case "session.step.streamed":
        return !this.hadBackground && this.#step?.hasTools === false && this.inbox.size === 0
          ? [{ type: "ending" }]
          : [];
      case "session.step.ended":
        if (this.#step) this.#step.finish = event.data.finish;
        if (event.data.finish === "length") this.#isWhole = false;
        return [];
      case "session.retry.scheduled":
        return [
          {
            type: "retrying",
            failure: toFailure(event.data.error, at),
            attempt: event.data.attempt,
            at: event.data.at,
          },
        ];
      default:
        return [];
    }
  }

  #onSessionIdle(event: ServiceEvent, session: string): Effect[] {
    this.#running.delete(session);
    for (const [id, request] of this.requests) if (sourceOf(request).sessionID === session) this.requests.delete(id);
    if (session === this.#root && event.type === "session.deleted") return [{ type: "quiet" }];
    if (this.isBusy) return [this.working()];
    const step = this.#step;
    const isDone = session === this.#root && event.type === "session.execution.succeeded" && this.inbox.size === 0;
    if (!isDone || !this.#isWhole || this.hadBackground || !step?.finish) return [{ type: "quiet" }];
    const outcome = { kind: "finished", text: step.texts.join("\n\n") } as const;
    return [{ type: "quiet", end: { turn: turnName(event.id), outcome } }];
  }
}
