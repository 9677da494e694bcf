import type { Log } from "../../base/log.ts";
import type { Ask, SoldierEvent } from "../events.ts";
import { Activity, type Effect } from "./activity.ts";
import { type PendingRequest, sourceOf, toAsk } from "./asks.ts";
import { isUnavailable } from "./connection.ts";
import type { Follower, Service } from "./service.ts";
import {
  BACKGROUND_NOTICE_DELAY,
  messagePrefix,
  readSnapshot,
  type SessionRef,
  type Snapshot,
  unlessGone,
} from "./session.ts";
import { lastTurnEnd, modelName, type TurnEnd } from "./transcript.ts";
import type { ServiceEvent } from "./wire.ts";

export interface TrackerDeps {
  service: Service;
  log: Log;
  report(event: SoldierEvent): void;
  /** Sets the environment of sessions that are new, or for which the service may have forgotten it. */
  setEnvironment(sessions: string[]): void;
  /** Answers a request that the policy decides by itself. Returns false if the commander must answer it. */
  settle(request: PendingRequest): boolean;
}

/** A terminal UI restarts a stopped service within seconds, and the service then resumes its sessions. */
const SERVICE_GRACE = 30_000;
/** How long a session that is cut off mid-turn gets to be resumed. */
const RESUME_GRACE = 5000;
const REREAD_DELAY = 1000;
const HEARTBEAT = 1000;

/** Follows one soldier's session and reports on it: from events while the stream is whole, from a snapshot after a gap. */
export class Tracker implements Follower {
  readonly activity: Activity;
  readonly #ref: SessionRef;
  readonly #deps: TrackerDeps;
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
  readonly #settled = new WeakSet<PendingRequest>();
  #lastHeartbeat = { at: 0, text: "" };

  constructor(ref: SessionRef, deps: TrackerDeps) {
    this.#ref = ref;
    this.#deps = deps;
    this.activity = new Activity(ref.id);
  }

  /** Whether the session is sure to have nothing running or about to run. */
  get isIdle(): boolean {
    return this.#isKnownIdle && this.#deps.service.isConnected;
  }

  start(): void {
    this.#unfollow ??= this.#deps.service.follow(this);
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
    if (!this.#deps.service.isConnected) this.disconnected();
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
    this.#deps.setEnvironment([...this.activity.spending.keys()]);
    await this.reread();
  }

  disconnected(): void {
    clearTimeout(this.#outageTimer);
    if (!this.#exists || this.#isKnownIdle) return;
    this.#outageTimer = setTimeout(() => {
      if (this.#deps.service.address()) this.disconnected();
      else this.#reportVanished("The OpenCode service has stopped.");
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

  /** Reports the oldest request that needs the commander, if it has changed. */
  showAsk(): void {
    if (this.activity.requests.size === 0 && !this.#shownAsk) return;
    const open = [...this.activity.requests.values()].filter((request) => {
      if (!this.#settled.has(request) && this.#deps.settle(request)) this.#settled.add(request);
      return !this.#settled.has(request);
    });
    const before = this.#shownAsk;
    const ask = open[0] && toAsk(open[0]);
    if (ask?.id === before?.id) return;
    this.#shownAsk = ask;
    // The next one goes first, so that the task is not seen running in between.
    if (ask) this.#report({ type: "asked", ask });
    if (before) this.#report({ type: "ask_closed", id: before.id });
  }

  /** Forgets a request whose answer failed, so that it is read and decided again. */
  retryRequest(request: PendingRequest): void {
    this.activity.requests.delete(sourceOf(request).id);
    this.#rereadIn(REREAD_DELAY);
  }

  #act(effect: Effect): void {
    if (effect.type === "child") this.#deps.setEnvironment([effect.id]);
    else if (effect.type === "working") this.#showWork(effect);
    else if (effect.type !== "quiet") this.#report(effect);
    else if (effect.end && this.activity.delivered) this.#end(effect.end, this.activity.delivered);
    else if (this.activity.hadBackground) this.#rereadIn(BACKGROUND_NOTICE_DELAY);
    else void this.reread();
  }

  #showWork(event: SoldierEvent): void {
    if (!this.activity.isBusy) return;
    this.#isKnownIdle = false;
    this.#cutOffSince = undefined;
    const [at, text] = [performance.now(), JSON.stringify(event)];
    if (this.#shownAsk || (text === this.#lastHeartbeat.text && at - this.#lastHeartbeat.at < HEARTBEAT)) return;
    this.#lastHeartbeat = { at, text };
    this.#report(event);
  }

  async #keepReading(): Promise<void> {
    try {
      while (this.#mustReread && this.#unfollow) {
        this.#mustReread = false;
        this.#restore(await unlessGone(readSnapshot(this.#deps.service, this.#ref)));
      }
    } catch (error) {
      if (!isUnavailable(error)) this.#deps.log.problem("Cannot read an OpenCode session", error);
      // With the stream closed, its next opening brings another read.
      if (this.#deps.service.isConnected) this.#rereadIn(REREAD_DELAY);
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
    const newSessions = snapshot.family.map(({ id }) => id).filter((id) => !activity.spending.has(id));
    activity.restore(snapshot);
    this.#deps.setEnvironment(newSessions);
    const model = snapshot.newest.find(({ type }) => type === "assistant")?.model;
    this.#report({ type: "session", id: this.#ref.id, model: model && modelName(model) });
    this.#report(activity.usage());
    this.showAsk();
    this.#lastHeartbeat.text = "";
    if (!activity.isBusy) this.#judgeQuiet(snapshot);
    // A turn that has taken no message yet may be empty, so wait for its events before reporting work.
    else if (activity.hasBackground || !lastTurnEnd(snapshot.newest)) this.#showWork(activity.working());
  }

  #judgeQuiet({ newest, inbox, delivered }: Snapshot): void {
    const end = lastTurnEnd(newest);
    // A turn that is interrupted or fails leaves later messages parked, until the next prompt.
    const message = inbox.findLast((id) => id.startsWith(messagePrefix(this.#ref.id))) ?? delivered;
    if (end && message && (inbox.length === 0 || end.outcome.kind !== "finished")) {
      // A message that was sent after that end is about to start a turn, and is not parked.
      if (message === delivered || this.#hasWaited(REREAD_DELAY)) this.#end(end, message);
    } else if (this.#hasWaited(RESUME_GRACE))
      this.#reportVanished("Its turn was cut off, and OpenCode did not resume it.");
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
    this.#lastHeartbeat.text = "";
    this.#report({ type: "ended", turn, message: message.slice(messagePrefix(this.#ref.id).length), outcome });
  }

  #reportVanished(reason: string): void {
    this.#report({ type: "vanished", reason, resumable: true });
  }

  #rereadIn(milliseconds: number): void {
    clearTimeout(this.#rereadTimer);
    if (this.#unfollow) this.#rereadTimer = setTimeout(() => this.reread(), milliseconds);
  }

  #report(event: SoldierEvent): void {
    if (this.#unfollow) this.#deps.report(event);
  }
}
