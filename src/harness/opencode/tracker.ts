import type { Log } from "../../base/log.ts";
import type { Ask, SoldierEvent } from "../events.ts";
import { Activity, type Effect } from "./activity.ts";
import { type Hold, sourceOf, toAsk } from "./asks.ts";
import { isAway } from "./connection.ts";
import type { Follower, Service } from "./service.ts";
import { AFTERMATH, messagePrefix, readSnapshot, type SessionRef, type Snapshot, unlessGone } from "./session.ts";
import { lastTurnEnd, modelName, type TurnEnd } from "./transcript.ts";
import type { ServiceEvent } from "./wire.ts";

export interface TrackerHost {
  service: Service;
  log: Log;
  report(event: SoldierEvent): void;
  /** These sessions are new, or the service may have forgotten their environment. */
  equip(sessions: string[]): void;
  /** Answers a hold that the policy decides by itself. False if it is for the commander. */
  settle(hold: Hold): boolean;
}

/** A terminal UI restarts a stopped service within seconds, and the service then resumes its sessions. */
const SERVICE_GRACE = 30_000;
/** How long a session that is cut off mid-turn gets to be resumed. */
const RESUME_GRACE = 5000;
const REREAD_DELAY = 1000;
const SIGN_OF_LIFE = 1000;

/** Follows one soldier's session and reports on it: from events while the stream is whole, from a snapshot after a gap. */
export class Tracker implements Follower {
  readonly activity: Activity;
  readonly #ref: SessionRef;
  readonly #host: TrackerHost;
  #unfollow: (() => void) | undefined;
  /** Until its first prompt there may be no session to read. */
  #exists = false;
  #isKnownIdle = false;
  #cutOffSince: number | undefined;
  #reading: Promise<void> | undefined;
  #mustReread = false;
  /** Events that came while a snapshot was being read. They are applied on top of it. */
  #backlog: ServiceEvent[] = [];
  #rereadTimer: NodeJS.Timeout | undefined;
  #outageTimer: NodeJS.Timeout | undefined;
  #shownAsk: Ask | undefined;
  readonly #settled = new WeakSet<Hold>();
  #lastSign = { at: 0, text: "" };

  constructor(ref: SessionRef, host: TrackerHost) {
    this.#ref = ref;
    this.#host = host;
    this.activity = new Activity(ref.id);
  }

  /** Whether the session is sure to have nothing running or about to run. */
  get isIdle(): boolean {
    return this.#isKnownIdle && this.#host.service.isConnected;
  }

  start(): void {
    this.#unfollow ??= this.#host.service.follow(this);
  }

  stop(): void {
    this.#unfollow?.();
    this.#unfollow = undefined;
    this.#isKnownIdle = false;
    clearTimeout(this.#rereadTimer);
    clearTimeout(this.#outageTimer);
  }

  /** The session exists, and a turn is about to start. */
  expectTurn(): void {
    this.#exists = true;
    this.#isKnownIdle = false;
    this.#cutOffSince = undefined;
    if (!this.#host.service.isConnected) this.disconnected();
  }

  /** Reads the session's state and reports it. If that fails it is tried again, so this never rejects. */
  reread(): Promise<void> {
    clearTimeout(this.#rereadTimer);
    this.#mustReread = true;
    this.#reading ??= this.#keepReading();
    return this.#reading;
  }

  async connected(): Promise<void> {
    clearTimeout(this.#outageTimer);
    if (!this.#exists) return;
    this.#cutOffSince = undefined;
    // A restarted service is already resuming the turn, so this does not wait for the snapshot.
    this.#host.equip([...this.activity.spending.keys()]);
    await this.reread();
  }

  disconnected(): void {
    clearTimeout(this.#outageTimer);
    if (!this.#exists || this.#isKnownIdle) return;
    this.#outageTimer = setTimeout(() => {
      if (this.#host.service.address()) this.disconnected();
      else this.#lose("The OpenCode service has stopped.");
    }, SERVICE_GRACE).unref();
  }

  event(event: ServiceEvent): void {
    if (this.#reading) {
      this.#backlog.push(event);
      return;
    }
    const effects = this.activity.apply(event, Date.now());
    this.showAsk();
    for (const effect of effects) this.#act(effect);
  }

  /** Reports the oldest hold that needs the commander, if it has changed. */
  showAsk(): void {
    if (this.activity.holds.size === 0 && !this.#shownAsk) return;
    const open = [...this.activity.holds.values()].filter((hold) => {
      if (!this.#settled.has(hold) && this.#host.settle(hold)) this.#settled.add(hold);
      return !this.#settled.has(hold);
    });
    const before = this.#shownAsk;
    const ask = open[0] && toAsk(open[0]);
    if (ask?.id === before?.id) return;
    this.#shownAsk = ask;
    // The next one goes first, so that the task is not seen running in between.
    if (ask) this.#report({ type: "asked", ask });
    if (before) this.#report({ type: "ask_closed", id: before.id });
  }

  /** An answer did not arrive, so the hold is looked at afresh. */
  unsettle(hold: Hold): void {
    this.activity.holds.delete(sourceOf(hold).id);
    this.#rereadIn(REREAD_DELAY);
  }

  #act(effect: Effect): void {
    if (effect.type === "child") this.#host.equip([effect.id]);
    else if (effect.type === "working") this.#showWork(effect);
    else if (effect.type !== "quiet") this.#report(effect);
    else if (effect.end && this.activity.delivered) this.#end(effect.end, this.activity.delivered);
    else if (this.activity.hadBackground) this.#rereadIn(AFTERMATH);
    else void this.reread();
  }

  #showWork(sign: SoldierEvent): void {
    if (!this.activity.isBusy) return;
    this.#isKnownIdle = false;
    this.#cutOffSince = undefined;
    const [at, text] = [performance.now(), JSON.stringify(sign)];
    if (this.#shownAsk || (text === this.#lastSign.text && at - this.#lastSign.at < SIGN_OF_LIFE)) return;
    this.#lastSign = { at, text };
    this.#report(sign);
  }

  async #keepReading(): Promise<void> {
    try {
      while (this.#mustReread && this.#unfollow) {
        this.#mustReread = false;
        this.#restore(await unlessGone(readSnapshot(this.#host.service, this.#ref)));
      }
    } catch (error) {
      if (!isAway(error)) this.#host.log.problem("Cannot read an OpenCode session", error);
      // With the stream closed, its next opening brings another read.
      if (this.#host.service.isConnected) this.#rereadIn(REREAD_DELAY);
    }
    // `reread` must have stored this promise before it is cleared.
    await undefined;
    this.#reading = undefined;
    // One of them may start another read, and the rest then wait for that.
    for (const event of this.#backlog.splice(0)) this.event(event);
  }

  #restore(snapshot: Snapshot | undefined): void {
    if (!snapshot) {
      this.#report({ type: "vanished", reason: "Its OpenCode session no longer exists." });
      return;
    }
    const { activity } = this;
    const strangers = snapshot.family.map(({ id }) => id).filter((id) => !activity.spending.has(id));
    activity.restore(snapshot);
    this.#host.equip(strangers);
    const model = snapshot.newest.find(({ type }) => type === "assistant")?.model;
    this.#report({ type: "session", id: this.#ref.id, model: model && modelName(model) });
    this.#report(activity.usage());
    this.showAsk();
    this.#lastSign.text = "";
    if (!activity.isBusy) this.#judgeQuiet(snapshot);
    // A turn that has taken no message yet may be an empty one. Its events will tell.
    else if (activity.hasBackground || !lastTurnEnd(snapshot.newest)) this.#showWork(activity.working());
  }

  #judgeQuiet({ newest, inbox, delivered }: Snapshot): void {
    const end = lastTurnEnd(newest);
    // A turn that is interrupted or fails leaves later messages parked, until the next prompt.
    const message = inbox.findLast((id) => id.startsWith(messagePrefix(this.#ref.id))) ?? delivered;
    if (end && message && (inbox.length === 0 || end.outcome.kind !== "finished")) {
      // A message that was sent after that end is about to start a turn, and is not parked.
      if (message === delivered || this.#hasWaited(REREAD_DELAY)) this.#end(end, message);
    } else if (this.#hasWaited(RESUME_GRACE)) this.#lose("Its turn was cut off, and OpenCode did not resume it.");
  }

  /** Whether the session has been quiet for this long. If not, it is read again by then. */
  #hasWaited(milliseconds: number): boolean {
    this.#cutOffSince ??= performance.now();
    if (performance.now() - this.#cutOffSince >= milliseconds) return true;
    this.#rereadIn(REREAD_DELAY);
    return false;
  }

  #end({ turn, outcome }: TurnEnd, message: string): void {
    this.#isKnownIdle = true;
    this.activity.hadBackground = false;
    this.#lastSign.text = "";
    this.#report({ type: "ended", turn, message: message.slice(messagePrefix(this.#ref.id).length), outcome });
  }

  #lose(reason: string): void {
    this.#report({ type: "vanished", reason, resumable: true });
  }

  #rereadIn(milliseconds: number): void {
    clearTimeout(this.#rereadTimer);
    if (this.#unfollow) this.#rereadTimer = setTimeout(() => this.reread(), milliseconds);
  }

  #report(event: SoldierEvent): void {
    if (this.#unfollow) this.#host.report(event);
  }
}
