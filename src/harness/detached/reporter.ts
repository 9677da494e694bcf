import type { Ask, SoldierEvent } from "../events.ts";
import type { Memory } from "./memory.ts";

const HEARTBEAT = 1000;

/** The ask that is put to the commander now: the next one of the oldest request. */
export function currentAsk({ run, launches }: Memory): Ask | undefined {
  const request = run?.requests[0];
  const ask = request?.asks[request.answers.length];
  // Some harnesses number their requests from zero in each process.
  return request && ask && { id: `${launches}-${request.id}-${request.answers.length}`, kind: request.kind, ...ask };
}

/** Turns a soldier's state into events, by what has changed since it last looked. A new one reports everything. */
export class Reporter {
  readonly #said = new Map<string, string>();
  #ask: string | undefined;
  #beat = 0;

  /** `stirred`: the harness has written something since the last call. */
  changes(memory: Memory, stirred: boolean): SoldierEvent[] {
    const { session, model, usage } = memory;
    const events: SoldierEvent[] = [];
    const say = (topic: string, event: SoldierEvent): void => {
      const text = JSON.stringify(event);
      if (this.#said.get(topic) !== text) events.push(event);
      this.#said.set(topic, text);
    };
    if (session) say("session", { type: "session", id: session, ...(model && { model }) });
    say("usage", { type: "usage", usage });
    const ask = currentAsk(memory);
    if (this.#ask && this.#ask !== ask?.id) events.push({ type: "ask_closed", id: this.#ask });
    this.#ask = ask?.id;
    const state: SoldierEvent = ask ? { type: "asked", ask } : stateOf(memory);
    if (state.type === "working" && stirred && Date.now() - this.#beat >= HEARTBEAT) this.#said.delete("state");
    say("state", state);
    if (events.at(-1)?.type === "working") this.#beat = Date.now();
    return events;
  }
}

function stateOf({ rest, run, turns, accepted }: Memory): SoldierEvent {
  if (rest?.kind === "vanished") return { type: "vanished", reason: rest.reason, resumable: rest.resumable };
  if (rest) return { type: "ended", turn: String(turns), message: accepted.at(-1) ?? "", outcome: rest };
  if (!run) return { type: "vanished", reason: "The soldier had not started yet." };
  return { type: "working", inTool: run.tools.length > 0, background: run.background && !run.busy };
}
