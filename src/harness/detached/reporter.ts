import type { Ask, SoldierEvent } from "../events.ts";
import type { SoldierRecord } from "./record.ts";

const HEARTBEAT = 1000;

/** The ask to show the commander now: the first unanswered one of the oldest request. */
export function currentAsk({ run, launches }: SoldierRecord): Ask | undefined {
  const request = run?.requests[0];
  const ask = request?.asks[request.answers.length];
  // Some harnesses number their requests from zero in each process.
  return request && ask && { id: `${launches}-${request.id}-${request.answers.length}`, kind: request.kind, ...ask };
}

/** Turns a soldier's record into events for whatever changed since the last call. The first call reports everything. */
export class Reporter {
  readonly #lastReported = new Map<string, string>();
  #ask: string | undefined;
  #lastHeartbeat = 0;

  /** `hasNewOutput`: the harness has written something since the last call. */
  changes(record: SoldierRecord, hasNewOutput: boolean): SoldierEvent[] {
    const { session, model, usage } = record;
    const events: SoldierEvent[] = [];
    const addIfChanged = (topic: string, event: SoldierEvent): void => {
      const text = JSON.stringify(event);
      if (this.#lastReported.get(topic) !== text) events.push(event);
      this.#lastReported.set(topic, text);
    };
    if (session) addIfChanged("session", { type: "session", id: session, ...(model && { model }) });
    addIfChanged("usage", { type: "usage", usage });
    const ask = currentAsk(record);
    if (this.#ask && this.#ask !== ask?.id) events.push({ type: "ask_closed", id: this.#ask });
    this.#ask = ask?.id;
    const state: SoldierEvent = ask ? { type: "asked", ask } : stateOf(record);
    if (state.type === "working" && hasNewOutput && Date.now() - this.#lastHeartbeat >= HEARTBEAT)
      this.#lastReported.delete("state");
    addIfChanged("state", state);
    if (events.at(-1)?.type === "working") this.#lastHeartbeat = Date.now();
    return events;
  }
}

function stateOf({ rest, run, turns, accepted }: SoldierRecord): SoldierEvent {
  if (rest?.kind === "vanished") return { type: "vanished", reason: rest.reason, resumable: rest.resumable };
  if (rest) return { type: "ended", turn: String(turns), message: accepted.at(-1) ?? "", outcome: rest };
  if (!run) return { type: "vanished", reason: "The soldier had not started yet." };
  return { type: "working", inTool: run.tools.length > 0, background: run.background && !run.busy };
}
