import { oneLine } from "../../base/text.ts";
import type { Failure, LogEntry, Outcome, SoldierEvent, Usage } from "../events.ts";
import type { Message, SoldierSpec } from "../soldier.ts";
import type { Request, Run, SoldierRecord } from "./record.ts";

/** No harness waits longer than this unless the provider has told it to. */
const LONGEST_BACK_OFF = 60_000;

/**
 * The state of one harness process, as a dialect sees and updates it. It changes the soldier's record and collects
 * lines to send and events to report, but does no I/O.
 */
export class Conversation<Notes> {
  readonly spec: SoldierSpec;
  readonly record: SoldierRecord;
  readonly run: Run;
  /**
   * Lines to send to the harness, and events to report that the record does not hold. `DetachedSoldier` drains both.
   */
  readonly outgoing: object[] = [];
  readonly events: SoldierEvent[] = [];

  constructor(spec: SoldierSpec, record: SoldierRecord, run: Run) {
    this.spec = spec;
    this.record = record;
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
    this.record.session = session;
    this.record.model = model ?? this.record.model;
  }

  /**
   * Records that the harness has queued this message. It handles it before going idle, unless the turn is cut short.
   */
  markHeld(id: string | undefined): void {
    const message = this.record.unsaved.find((one) => one.id === id);
    if (message?.stage === "sent") message.stage = "held";
  }

  /** Records that this message is now part of the conversation. */
  markHeard(id: string | undefined): void {
    const message = this.record.unsaved.find((one) => one.id === id);
    if (message) message.stage = "heard";
    if (this.record.resumable) this.markSaved();
  }

  /** Records that the harness has stored the session, including every message marked as heard. */
  markSaved(): void {
    this.record.resumable = true;
    this.record.unsaved = this.record.unsaved.filter(({ stage }) => stage !== "heard");
  }

  /** Records that a turn has started. */
  beginTurn(): void {
    this.run.busy = true;
    this.run.outcome = null;
    this.record.rest = null;
  }

  /** Records that the turn is over. `settle` reports the outcome once no message or background work is left. */
  finishTurn(outcome: Outcome): void {
    this.run.busy = false;
    this.run.outcome = outcome;
    this.run.tools = [];
  }

  /** Fails the turn: the process is alive, but cannot handle the waiting messages. */
  refuse(failure: Failure): void {
    this.#setFinalOutcome({ kind: "failed", failure });
  }

  /** Records that the session to resume is gone, as when the harness has deleted old transcripts. */
  sessionLost(): void {
    this.#setFinalOutcome({
      kind: "vanished",
      reason: "The harness no longer has the soldier's session.",
      resumable: false,
    });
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
    if (text.trim()) this.events.push({ type: "log", entry: { at: Date.now(), kind, text } });
  }

  /** The totals since the soldier was first opened. */
  usage(total: Usage): void {
    this.record.usage = total;
  }

  retrying(failure: Failure, attempt: number, delay: number): void {
    this.log("error", failure.message);
    // A harness retries only temporary errors, so an unclassified one counts as a rate limit or an outage.
    const cause = failure.cause !== "other" ? failure.cause : delay > LONGEST_BACK_OFF ? "rate_limit" : "outage";
    this.events.push({ type: "retrying", failure: { ...failure, cause }, attempt, at: Date.now() + delay });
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

  /**
   * Merges the queued messages into one and marks it as sent. Undefined if there are none or the harness is not ready.
   */
  takeQueued(): Message | undefined {
    const queued = this.record.unsaved.filter(({ stage }) => stage === "queued");
    const last = queued.at(-1);
    if (!last || !this.run.ready || this.record.rest) return undefined;
    const message = {
      id: last.id,
      text: queued.map(({ text }) => text).join("\n\n"),
      attachments: [...new Set(queued.flatMap(({ attachments }) => attachments))],
    };
    this.record.unsaved = [
      ...this.record.unsaved.filter((one) => !queued.includes(one)),
      { ...message, stage: "sent" },
    ];
    return message;
  }

  /** Makes the turn's outcome final once nothing is pending. Only a successful turn waits for background work. */
  settle(): void {
    const { busy, background, outcome } = this.run;
    if (busy || !outcome || this.record.unsaved.some(({ stage }) => stage === "queued" || stage === "sent")) return;
    if (!background || outcome.kind !== "finished") this.#setFinalOutcome(outcome);
  }

  /** Records that the process has ended. `rest` becomes the outcome if the soldier was still working. */
  close(rest: NonNullable<SoldierRecord["rest"]>): void {
    this.#setFinalOutcome(rest);
    for (const message of this.record.unsaved) message.stage = "queued";
    this.record.run = null;
  }

  #setFinalOutcome(rest: NonNullable<SoldierRecord["rest"]>): void {
    if (this.record.rest) return;
    if (rest.kind === "failed") this.log("error", rest.failure.message);
    this.record.rest = rest;
    this.record.turns += 1;
    Object.assign(this.run, { busy: false, outcome: null, tools: [], requests: [] });
  }
}
