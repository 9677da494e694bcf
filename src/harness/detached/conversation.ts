import { oneLine } from "../../base/text.ts";
import type { Failure, LogEntry, Outcome, SoldierEvent, Usage } from "../events.ts";
import type { Message, SoldierSpec } from "../soldier.ts";
import type { Memory, Request, Run } from "./memory.ts";

/** No harness waits longer than this unless the provider has told it to. */
const LONGEST_BACK_OFF = 60_000;

/**
 * What a dialect says and hears through, for the life of one process. It changes the memory and collects what is to be
 * sent and reported; it touches nothing outside.
 */
export class Conversation<Notes> {
  readonly spec: SoldierSpec;
  readonly memory: Memory;
  readonly run: Run;
  /** Lines for the harness, and events that are not part of the state. Both are taken by whoever acts on them. */
  readonly outgoing: object[] = [];
  readonly news: SoldierEvent[] = [];

  constructor(spec: SoldierSpec, memory: Memory, run: Run) {
    this.spec = spec;
    this.memory = memory;
    this.run = run;
  }

  get notes(): Notes {
    return this.run.notes as Notes;
  }

  send(line: object): void {
    this.outgoing.push(line);
  }

  /** The harness takes prompts from now on. */
  ready(): void {
    this.run.ready = true;
  }

  identify(session: string, model?: string): void {
    this.memory.session = session;
    this.memory.model = model ?? this.memory.model;
  }

  /** The harness has this message, and will come to it before it is idle unless its turn is cut short. */
  held(id: string | undefined): void {
    const message = this.memory.unsaved.find((one) => one.id === id);
    if (message?.stage === "sent") message.stage = "held";
  }

  /** This message is now part of the conversation. */
  heard(id: string | undefined): void {
    const message = this.memory.unsaved.find((one) => one.id === id);
    if (message) message.stage = "heard";
    if (this.memory.resumable) this.saved();
  }

  /** The harness has stored the session, with all that it has heard. */
  saved(): void {
    this.memory.resumable = true;
    this.memory.unsaved = this.memory.unsaved.filter(({ stage }) => stage !== "heard");
  }

  /** A turn is under way. */
  begin(): void {
    this.run.busy = true;
    this.run.outcome = null;
    this.memory.rest = null;
  }

  /** The turn is over. The soldier rests once no message and no background work is left. */
  finish(outcome: Outcome): void {
    this.run.busy = false;
    this.run.outcome = outcome;
    this.run.tools = [];
  }

  /** The process lives, but can take up none of the messages that wait. */
  refuse(failure: Failure): void {
    this.#rest({ kind: "failed", failure });
  }

  /** The session to resume is gone, as when the harness has cleared out old transcripts. */
  lost(): void {
    this.#rest({ kind: "vanished", reason: "The harness no longer has the soldier's session.", resumable: false });
  }

  background(running: boolean): void {
    this.run.background = running;
  }

  toolStarted(id: string, description: string): void {
    if (this.run.tools.includes(id)) return;
    this.run.tools.push(id);
    this.log("tool", oneLine(description, 300));
  }

  toolEnded(id: string): void {
    this.run.tools = this.run.tools.filter((other) => other !== id);
  }

  log(kind: LogEntry["kind"], text: string): void {
    if (text.trim()) this.news.push({ type: "log", entry: { at: Date.now(), kind, text } });
  }

  /** The totals since the soldier was first opened. */
  usage(total: Usage): void {
    this.memory.usage = total;
  }

  retrying(failure: Failure, attempt: number, delay: number): void {
    this.log("error", failure.message);
    // A harness retries only what may pass, even where its words do not tell what that is.
    const cause = failure.cause !== "other" ? failure.cause : delay > LONGEST_BACK_OFF ? "rate_limit" : "outage";
    this.news.push({ type: "retrying", failure: { ...failure, cause }, attempt, at: Date.now() + delay });
  }

  askPermission(id: string, text: string, data?: unknown, from: Request["from"] = "harness"): void {
    this.run.requests.push({ id, from, kind: "permission", asks: [{ text, options: [] }], answers: [], data });
  }

  askQuestions(id: string, asks: Request["asks"], data?: unknown): void {
    this.run.requests.push({ id, from: "harness", kind: "question", asks, answers: [], data });
  }

  closeRequest(id: string): void {
    this.run.requests = this.run.requests.filter((request) => request.id !== id);
  }

  /** The messages that wait, as one, once the harness takes prompts. */
  takeQueued(): Message | undefined {
    const queued = this.memory.unsaved.filter(({ stage }) => stage === "queued");
    const last = queued.at(-1);
    if (!last || !this.run.ready || this.memory.rest) return undefined;
    const message = {
      id: last.id,
      text: queued.map(({ text }) => text).join("\n\n"),
      attachments: [...new Set(queued.flatMap(({ attachments }) => attachments))],
    };
    this.memory.unsaved = [
      ...this.memory.unsaved.filter((one) => !queued.includes(one)),
      { ...message, stage: "sent" },
    ];
    return message;
  }

  /** Lets the soldier rest if nothing is left to wait for. A failure is news at once, whatever runs in the background. */
  settle(): void {
    const { busy, background, outcome } = this.run;
    if (busy || !outcome || this.memory.unsaved.some(({ stage }) => stage === "queued" || stage === "sent")) return;
    if (!background || outcome.kind !== "finished") this.#rest(outcome);
  }

  /** The process has ended. `rest` says what that means if the soldier was at work. */
  close(rest: NonNullable<Memory["rest"]>): void {
    this.#rest(rest);
    for (const message of this.memory.unsaved) message.stage = "queued";
    this.memory.run = null;
  }

  #rest(rest: NonNullable<Memory["rest"]>): void {
    if (this.memory.rest) return;
    if (rest.kind === "failed") this.log("error", rest.failure.message);
    this.memory.rest = rest;
    this.memory.turns += 1;
    Object.assign(this.run, { busy: false, outcome: null, tools: [], requests: [] });
  }
}
