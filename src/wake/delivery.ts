import { backOff } from "../base/back-off.ts";
import { errorMessage } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import type { Commanders } from "../commander/commanders.ts";
import { canReturn, mayHaveGone } from "../commander/presence.ts";
import type { CommanderRecord } from "../commander/record.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { isRunning, type ProcessIdentity } from "../process/identity.ts";
import { type Batch, MESSAGE_BYTES } from "./batch.ts";
import { InboxSender, unsureHold } from "./inbox-sender.ts";
import type { Outbox } from "./outbox.ts";
import { PaneSender } from "./pane-sender.ts";
import type { Hold, Wake } from "./wake.ts";

/** A `vx sentinel await`, which blocks, or a `drain`, which does not. */
export interface Waiter {
  process: ProcessIdentity;
  blocks: boolean;
  /** Answers the waiter with a batch, or with null if it should exit without one. */
  respond(batch: Batch | null): void;
}

export interface WakeDeliveryDeps {
  outbox: Outbox;
  commanders: Pick<Commanders, "get" | "successors" | "refreshPresence" | "markDeleted" | "adapter">;
  log: Log;
  /** Returns this addressee's wakes that are not in a batch yet. */
  unbatched(): Wake[];
  typeAfter(wake: Wake): number;
  /** Called with the wakes that will not arrive unless the person does something. */
  onStuck(wakes: Wake[]): void;
  /** Called after each delivery round. */
  onRoundEnd(): void;
}

/** A harness does not run `await` during a turn, so allow this long before telling the person that wakes are stuck. */
const LONG_TURN = 300_000;
/** The pause between a change and the next request to the harness, which is busy starting the commander's turn. */
const RECHECK_DELAY = 80;
/** The first `quick` retries are frequent, since the person is probably still there. Later ones use `longPause`. */
const RETRIES = { quick: 120, pause: 1000, longPause: 10_000 };
/** How long to wait for an acknowledgement from a waiter whose process is not visible, as in a sandbox. */
const HIDDEN_WAITER_TIMEOUT = 10_000;

/** Delivers one addressee's wakes, one round at a time. An addressee is a commander, or a project's plain terminals. */
export class WakeDelivery {
  readonly #id: string;
  readonly #deps: WakeDeliveryDeps;
  readonly #inboxSender: InboxSender;
  readonly #holds = new WeakMap<Batch, Hold | undefined>();
  #unbatchedHold: Hold | undefined;
  #waiters: Waiter[] = [];
  #hasListened = false;
  #failingSince: number | undefined;
  #presenceCheck: { done: Promise<void>; until: number } | undefined;
  #state: "idle" | "running" | "again" | "closed" = "idle";
  #retries = 0;
  #timer: NodeJS.Timeout | undefined;
  #unwatch: (() => void) | undefined;

  constructor(id: string, deps: WakeDeliveryDeps) {
    this.#id = id;
    this.#deps = deps;
    this.#inboxSender = new InboxSender(deps.outbox);
  }

  get isListenedTo(): boolean {
    return this.#waiters.length > 0;
  }

  holdOf(wake: Wake): Hold | undefined {
    const batch = this.#deps.outbox.batchOf(wake);
    return batch
      ? (this.#holds.get(batch) ?? (this.#failingSince ? this.#unbatchedHold : undefined))
      : this.#unbatchedHold;
  }

  /**
   * Checks now whether the commander is still there, so that a wake that follows shortly need not wait for the check.
   */
  prefetchPresence(): void {
    this.#presenceCheck = { done: this.#deps.commanders.refreshPresence(this.#id), until: Date.now() + 2000 };
  }

  /** Registers a waiter, and returns a function that removes it. A new `await` replaces an earlier one. */
  addWaiter(waiter: Waiter): () => void {
    if (waiter.blocks) this.#dismiss(({ blocks }) => blocks);
    for (const batch of this.#batches()) {
      // The same process is asking again, so it never received this batch.
      if (batch.route.kind === "await" && batch.route.taker.pid === waiter.process.pid)
        this.#deps.outbox.release(batch);
    }
    this.#hasListened ||= waiter.blocks;
    this.#waiters.unshift(waiter);
    this.trigger();
    return () => {
      this.#waiters = this.#waiters.filter((each) => each !== waiter);
    };
  }

  /** Starts a delivery round now and resets the back-off. Call it when wakes, waiters or commanders change. */
  trigger(): void {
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
    if (this.#state !== "idle") return;
    clearTimeout(this.#timer);
    do {
      this.#state = "running";
      const drains = this.#waiters.filter(({ blocks }) => !blocks);
      try {
        this.#unbatchedHold = await this.#round();
      } catch (error) {
        this.#deps.log.problem(`Could not wake ${this.#id}`, error);
        this.#unbatchedHold = { reason: errorMessage(error) };
      }
      this.#dismiss((waiter) => drains.includes(waiter));
    } while (this.#is("again"));
    if (this.#is("closed")) return;
    this.#state = "idle";
    this.#scheduleNextRound();
  }

  async #round(): Promise<Hold | undefined> {
    const isMerging = this.#shouldMerge();
    for (const batch of this.#batches()) this.#holds.set(batch, await this.#follow(batch, isMerging));
    const { commanders, unbatched, outbox } = this.#deps;
    if (unbatched().length > 0) await this.#refreshPresence();
    const commander = commanders.get(this.#id);
    if (commander?.gone) this.#dismiss(() => true);
    if (unbatched().length === 0 || this.#is("closed")) return undefined;
    const waiter = this.#waiters.shift();
    if (waiter) {
      try {
        waiter.respond(outbox.pack(this.#id, unbatched(), { kind: "await", taker: waiter.process }));
      } catch (error) {
        this.#waiters.unshift(waiter);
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

  async #refreshPresence(): Promise<void> {
    const { commanders } = this.#deps;
    const [look, commander] = [this.#presenceCheck, commanders.get(this.#id)];
    this.#presenceCheck = undefined;
    if (commander?.gone) {
      for (const each of this.#successors().filter(canReturn)) await commanders.refreshPresence(each.id);
    } else if (this.isListenedTo && !(commander && mayHaveGone(commander))) return;
    else await (look && look.until > Date.now() ? look.done : commanders.refreshPresence(this.#id));
  }

  async #send(commander: CommanderRecord, adapter: CommanderAdapter): Promise<Hold | undefined> {
    const { outbox, commanders, unbatched } = this.#deps;
    const [first] = unbatched();
    if (!first) return undefined;
    let reason = commander.noInbox ?? "herdr reports no session for the commander's pane yet";
    if (adapter.inbox && commander.session && !commander.noInbox) {
      const batch = outbox.pack(this.#id, unbatched(), { kind: "inbox" });
      const posted = await this.#inboxSender.post(adapter.inbox, commander, batch);
      if (!("reason" in posted)) {
        this.#failingSince = undefined;
        return undefined;
      }
      // A waiter that arrived meanwhile proves that the commander exists, and gets the wakes in the next round.
      if (posted.kind === "gone" && !this.isListenedTo) commanders.markDeleted(this.#id, posted.reason);
      if (posted.kind === "unsure") this.#holds.set(batch, unsureHold(posted.reason));
      if (posted.kind !== "refused") return undefined;
      reason = posted.reason;
    }
    this.#failingSince ??= Date.now();
    const paneSender = PaneSender.of(outbox, commander, adapter);
    if (!paneSender) return { reason };
    if (Date.now() < this.#failingSince + this.#deps.typeAfter(first)) {
      return { reason: `${reason}; it will be typed into the pane`, isAttended: true };
    }
    if (this.#batches().some(({ route }) => route.kind === "typed"))
      return { reason: "an earlier wake is still unsent" };
    return paneSender.type(() => (this.isListenedTo ? [] : unbatched()));
  }

  /**
   * Whether to cancel queued batches and resend them as one message with newer wakes, which saves the commander turns.
   */
  #shouldMerge(): boolean {
    const posted = this.#batches().filter(({ route }) => route.kind === "inbox");
    if (!posted.some((batch) => this.#inboxSender.isQueued(batch))) return false;
    const parts = [...posted, ...this.#deps.unbatched()];
    return parts.length > 1 && Buffer.byteLength(parts.map(({ text }) => text).join("")) <= MESSAGE_BYTES;
  }

  async #follow(batch: Batch, isMerging: boolean): Promise<Hold | undefined> {
    const { outbox, commanders } = this.#deps;
    const { route } = batch;
    if (!outbox.batch(batch.id)) return undefined;
    if (route.kind === "await") {
      const mayAnswer = route.taker.started
        ? isRunning(route.taker)
        : Date.now() - batch.packedAt < HIDDEN_WAITER_TIMEOUT;
      return mayAnswer ? undefined : void outbox.release(batch);
    }
    if (route.kind === "typed") await commanders.refreshPresence(this.#id);
    const commander = commanders.get(this.#id);
    const adapter = commander && (await commanders.adapter(commander.harness));
    if (route.kind === "typed") {
      const paneSender = adapter && !commander.gone && PaneSender.of(outbox, commander, adapter);
      if (paneSender) return paneSender.follow(batch);
      return void (route.isSubmitted ? outbox.complete(batch) : outbox.release(batch));
    }
    if (!commander || !adapter?.inbox) return void outbox.release(batch);
    const takeBack = isMerging || this.isListenedTo || commander.gone !== null;
    return this.#inboxSender.follow(adapter.inbox, commander, batch, takeBack);
  }

  /** Reports stuck wakes and schedules the next round. Sets no timer if there is nothing to wait for. */
  #scheduleNextRound(): void {
    const { commanders, unbatched, outbox } = this.#deps;
    const commander = commanders.get(this.#id);
    const batches = this.#batches();
    const wakes = [...unbatched(), ...batches.flatMap((batch) => outbox.members(batch))];
    const stuck = wakes.filter((wake) => this.holdOf(wake) && !this.holdOf(wake)?.isAttended);
    if (wakes.length === 0) this.#failingSince = undefined;
    else if (stuck.length > 0) this.#failingSince ??= Date.now();
    const isLive = commander !== undefined && !commander.gone;
    const graceTime = wakes[0] && isLive ? this.#deps.typeAfter(wakes[0]) : 0;
    const waited = Date.now() - (this.#failingSince ?? Date.now());
    if (waited >= (isLive && this.#hasListened ? Math.max(graceTime, LONG_TURN) : graceTime)) this.#deps.onStuck(stuck);

    if (batches.length > 0 || (wakes.length > 0 && (isLive || this.#successors().some(canReturn)))) {
      const longest = this.#retries < RETRIES.quick ? RETRIES.pause : RETRIES.longPause;
      const pause = backOff(this.#retries, { first: RECHECK_DELAY, longest });
      this.#wait(waited < graceTime ? Math.min(pause, graceTime - waited) : pause);
      if (this.#retries++ > 0 && isLive && !commander.noInbox) void this.#watch(commander);
    } else {
      this.#unwatch?.();
      this.#unwatch = undefined;
    }
    this.#deps.onRoundEnd();
  }

  async #watch(commander: CommanderRecord): Promise<void> {
    const { inbox } = await this.#deps.commanders.adapter(commander.harness);
    if (!this.#is("closed")) this.#unwatch ??= inbox?.watch?.(commander, () => this.#wait(RECHECK_DELAY));
  }

  #wait(delay: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), delay).unref();
  }

  #dismiss(which: (waiter: Waiter) => boolean): void {
    const dismissed = this.#waiters.filter(which);
    this.#waiters = this.#waiters.filter((waiter) => !which(waiter));
    for (const waiter of dismissed) waiter.respond(null);
  }

  /** The commanders that the unbatched wakes were first addressed to, and all their successors. */
  #successors(): CommanderRecord[] {
    const { commanders, unbatched } = this.#deps;
    return [
      ...new Set(
        unbatched().flatMap(({ commander, projectId }) =>
          commander ? commanders.successors(commander, projectId) : [],
        ),
      ),
    ];
  }

  #batches(): Batch[] {
    return this.#deps.outbox.batches().filter(({ addressee }) => addressee === this.#id);
  }

  /** A method, because TypeScript's narrowing does not know that the state can change during an `await`. */
  #is(state: "again" | "closed"): boolean {
    return this.#state === state;
  }
}
