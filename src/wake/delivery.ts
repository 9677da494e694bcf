import { backOff } from "../base/back-off.ts";
import { errorMessage } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import type { Commanders } from "../commander/commanders.ts";
import { canReturn, mayHaveGone } from "../commander/presence.ts";
import type { CommanderRecord } from "../commander/record.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { isRunning, type ProcessIdentity } from "../process/identity.ts";
import { type Batch, MESSAGE_BYTES } from "./batch.ts";
import type { Outbox } from "./outbox.ts";
import { Posting, unsure } from "./posting.ts";
import { Typist } from "./typing.ts";
import type { Hold, Wake } from "./wake.ts";

/** A `vx sentinel await`, which blocks, or a `drain`, which does not. */
export interface Waiter {
  process: ProcessIdentity;
  blocks: boolean;
  /** Null ends it with nothing. */
  give(batch: Batch | null): void;
}

export interface WakeDeliveryDeps {
  outbox: Outbox;
  commanders: Pick<Commanders, "get" | "line" | "look" | "markDeleted" | "adapter">;
  log: Log;
  /** The wakes for this addressee that are in no batch. */
  loose(): Wake[];
  typeAfter(wake: Wake): number;
  /** These wakes will not arrive unless the person does something. */
  unheard(wakes: Wake[]): void;
  /** A round has ended. */
  rested(): void;
}

/** A harness that listens with `await` does not while it is in a turn that a wake began, and turns can be long. */
const LONG_TURN = 300_000;
/** Nothing is asked of a harness for this long after a change: it is busy starting the commander's turn. */
const BREATH = 80;
/** A held wake is tried often for its first minutes, while the person is probably there, and then now and again. */
const RETRIES = { quick: 120, pause: 1000, longPause: 10_000 };
/** How long a taker whose process cannot be seen, as in a sandbox, gets to say that it has printed a batch. */
const UNSEEN_TAKER = 10_000;

/** Gets one addressee's wakes to it, one round at a time. An addressee is a commander, or a project's plain terminals. */
export class WakeDelivery {
  readonly #id: string;
  readonly #deps: WakeDeliveryDeps;
  readonly #posting: Posting;
  readonly #holds = new WeakMap<Batch, Hold | undefined>();
  #looseHold: Hold | undefined;
  #waiters: Waiter[] = [];
  #hasListened = false;
  #failingSince: number | undefined;
  #look: { done: Promise<void>; until: number } | undefined;
  #state: "resting" | "running" | "again" | "closed" = "resting";
  #retries = 0;
  #timer: NodeJS.Timeout | undefined;
  #unwatch: (() => void) | undefined;

  constructor(id: string, deps: WakeDeliveryDeps) {
    this.#id = id;
    this.#deps = deps;
    this.#posting = new Posting(deps.outbox);
  }

  get isListenedTo(): boolean {
    return this.#waiters.length > 0;
  }

  holdOf(wake: Wake): Hold | undefined {
    const batch = this.#deps.outbox.batchOf(wake);
    return batch ? (this.#holds.get(batch) ?? (this.#failingSince ? this.#looseHold : undefined)) : this.#looseHold;
  }

  /** Looks at the commander now, so that a wake that follows at once need not. */
  expect(): void {
    this.#look = { done: this.#deps.commanders.look(this.#id), until: Date.now() + 2000 };
  }

  /** The newest `await` wins. Returns the function that withdraws the taker. */
  admit(taker: Waiter): () => void {
    if (taker.blocks) this.#dismiss(({ blocks }) => blocks);
    for (const batch of this.#batches()) {
      // It asks again, so the answer that carried this batch never reached it.
      if (batch.route.kind === "await" && batch.route.taker.pid === taker.process.pid)
        this.#deps.outbox.dissolve(batch);
    }
    this.#hasListened ||= taker.blocks;
    this.#waiters.unshift(taker);
    this.nudge();
    return () => {
      this.#waiters = this.#waiters.filter((each) => each !== taker);
    };
  }

  /** Something has changed. */
  nudge(): void {
    this.#retries = 0;
    void this.#run();
  }

  close(): void {
    this.#state = "closed";
    clearTimeout(this.#timer);
    this.#unwatch?.();
  }

  async #run(): Promise<void> {
    if (this.#state === "running") this.#state = "again";
    if (this.#state !== "resting") return;
    clearTimeout(this.#timer);
    do {
      this.#state = "running";
      const drains = this.#waiters.filter(({ blocks }) => !blocks);
      try {
        this.#looseHold = await this.#round();
      } catch (error) {
        this.#deps.log.problem(`Could not wake ${this.#id}`, error);
        this.#looseHold = { reason: errorMessage(error) };
      }
      this.#dismiss((taker) => drains.includes(taker));
    } while (this.#is("again"));
    if (this.#is("closed")) return;
    this.#state = "resting";
    this.#rest();
  }

  async #round(): Promise<Hold | undefined> {
    const isMerging = this.#shouldMerge();
    for (const batch of this.#batches()) this.#holds.set(batch, await this.#follow(batch, isMerging));
    const { commanders, loose, outbox } = this.#deps;
    if (loose().length > 0) await this.#lookFirst();
    const commander = commanders.get(this.#id);
    if (commander?.gone) this.#dismiss(() => true);
    if (loose().length === 0 || this.#is("closed")) return undefined;
    const taker = this.#waiters.shift();
    if (taker) {
      try {
        taker.give(outbox.pack(this.#id, loose(), { kind: "await", taker: taker.process }));
      } catch (error) {
        this.#waiters.unshift(taker);
        throw error;
      }
      this.#failingSince = undefined;
      return undefined;
    }
    if (commander && !commander.gone) return this.#send(commander, await commanders.adapter(commander.harness));
    return {
      reason: `its commander is gone (${commander?.gone ?? "unknown"}), so it waits for the project's next one`,
    };
  }

  async #lookFirst(): Promise<void> {
    const { commanders } = this.#deps;
    const [look, commander] = [this.#look, commanders.get(this.#id)];
    this.#look = undefined;
    if (commander?.gone) {
      for (const each of this.#line().filter(canReturn)) await commanders.look(each.id);
    } else if (this.isListenedTo && !(commander && mayHaveGone(commander))) return;
    else await (look && look.until > Date.now() ? look.done : commanders.look(this.#id));
  }

  async #send(commander: CommanderRecord, adapter: CommanderAdapter): Promise<Hold | undefined> {
    const { outbox, commanders, loose } = this.#deps;
    const [first] = loose();
    if (!first) return undefined;
    let reason = commander.noInbox ?? "herdr reports no session for the commander's pane yet";
    if (adapter.inbox && commander.session && !commander.noInbox) {
      const batch = outbox.pack(this.#id, loose(), { kind: "inbox" });
      const posted = await this.#posting.post(adapter.inbox, commander, batch);
      if (!("reason" in posted)) {
        this.#failingSince = undefined;
        return undefined;
      }
      // A taker that came meanwhile shows that somebody is there, and the next round is its own.
      if (posted.kind === "gone" && !this.isListenedTo) commanders.markDeleted(this.#id, posted.reason);
      if (posted.kind === "unsure") this.#holds.set(batch, unsure(posted.reason));
      if (posted.kind !== "refused") return undefined;
      reason = posted.reason;
    }
    this.#failingSince ??= Date.now();
    const typist = Typist.of(outbox, commander, adapter);
    if (!typist) return { reason };
    if (Date.now() < this.#failingSince + this.#deps.typeAfter(first)) {
      return { reason: `${reason}; it will be typed into the pane`, isAttended: true };
    }
    if (this.#batches().some(({ route }) => route.kind === "typed"))
      return { reason: "an earlier wake is still unsent" };
    return typist.type(() => (this.isListenedTo ? [] : loose()));
  }

  /** What waits behind a turn is taken back to go as one message with newer wakes, which saves the commander turns. */
  #shouldMerge(): boolean {
    const posted = this.#batches().filter(({ route }) => route.kind === "inbox");
    if (!posted.some((batch) => this.#posting.isQueued(batch))) return false;
    const parts = [...posted, ...this.#deps.loose()];
    return parts.length > 1 && Buffer.byteLength(parts.map(({ text }) => text).join("")) <= MESSAGE_BYTES;
  }

  async #follow(batch: Batch, isMerging: boolean): Promise<Hold | undefined> {
    const { outbox, commanders } = this.#deps;
    const { route } = batch;
    if (!outbox.batch(batch.id)) return undefined;
    if (route.kind === "await") {
      const mayAnswer = route.taker.started ? isRunning(route.taker) : Date.now() - batch.packedAt < UNSEEN_TAKER;
      return mayAnswer ? undefined : void outbox.dissolve(batch);
    }
    if (route.kind === "typed") await commanders.look(this.#id);
    const commander = commanders.get(this.#id);
    const adapter = commander && (await commanders.adapter(commander.harness));
    if (route.kind === "typed") {
      const typist = adapter && !commander.gone && Typist.of(outbox, commander, adapter);
      if (typist) return typist.follow(batch);
      return void (route.isSubmitted ? outbox.complete(batch) : outbox.dissolve(batch));
    }
    if (!commander || !adapter?.inbox) return void outbox.dissolve(batch);
    const takeBack = isMerging || this.isListenedTo || commander.gone !== null;
    return this.#posting.follow(adapter.inbox, commander, batch, takeBack);
  }

  /** Tells the person if need be, and arranges the next round. With nothing to wait for, it leaves no timer. */
  #rest(): void {
    const { commanders, loose, outbox } = this.#deps;
    const commander = commanders.get(this.#id);
    const batches = this.#batches();
    const wakes = [...loose(), ...batches.flatMap((batch) => outbox.members(batch))];
    const stuck = wakes.filter((wake) => this.holdOf(wake) && !this.holdOf(wake)?.isAttended);
    if (wakes.length === 0) this.#failingSince = undefined;
    else if (stuck.length > 0) this.#failingSince ??= Date.now();
    const isLive = commander !== undefined && !commander.gone;
    const patience = wakes[0] && isLive ? this.#deps.typeAfter(wakes[0]) : 0;
    const waited = Date.now() - (this.#failingSince ?? Date.now());
    if (waited >= (isLive && this.#hasListened ? Math.max(patience, LONG_TURN) : patience)) this.#deps.unheard(stuck);

    if (batches.length > 0 || (wakes.length > 0 && (isLive || this.#line().some(canReturn)))) {
      const longest = this.#retries < RETRIES.quick ? RETRIES.pause : RETRIES.longPause;
      const pause = backOff(this.#retries, { first: BREATH, longest });
      this.#wait(waited < patience ? Math.min(pause, patience - waited) : pause);
      if (this.#retries++ > 0 && isLive && !commander.noInbox) void this.#watch(commander);
    } else {
      this.#unwatch?.();
      this.#unwatch = undefined;
    }
    this.#deps.rested();
  }

  async #watch(commander: CommanderRecord): Promise<void> {
    const { inbox } = await this.#deps.commanders.adapter(commander.harness);
    if (!this.#is("closed")) this.#unwatch ??= inbox?.watch?.(commander, () => this.#wait(BREATH));
  }

  #wait(delay: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), delay).unref();
  }

  #dismiss(which: (taker: Waiter) => boolean): void {
    const dismissed = this.#waiters.filter(which);
    this.#waiters = this.#waiters.filter((taker) => !which(taker));
    for (const taker of dismissed) taker.give(null);
  }

  /** Every commander whose wakes have come to this one, and itself. */
  #line(): CommanderRecord[] {
    const { commanders, loose } = this.#deps;
    return [
      ...new Set(
        loose().flatMap(({ commander, projectId }) => (commander ? commanders.line(commander, projectId) : [])),
      ),
    ];
  }

  #batches(): Batch[] {
    return this.#deps.outbox.batches().filter(({ addressee }) => addressee === this.#id);
  }

  /** Through a call, because the state changes during an `await` in ways that the compiler does not see. */
  #is(state: "again" | "closed"): boolean {
    return this.#state === state;
  }
}
