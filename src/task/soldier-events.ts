import { existsSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../base/text.ts";
import type { CampFacts } from "../camp/camp.ts";
import type { Ask, Failure, SoldierEvent, Usage } from "../harness/events.ts";
import { contextOf } from "../project/context.ts";
import { campOf, configOf, recordSpending, soldierKey, type TaskContext } from "./context.ts";
import type { TaskEvent } from "./machine.ts";
import { budgetQuestion } from "./steps.ts";
import { isMidTurn, lastMessageId, modelOf, openAskId, questionOf, type SoldierRecord, type Task } from "./task.ts";
import { CAMP_DELETED } from "./verdict.ts";

export interface WatchHost {
  /** Runs a job after the task's earlier ones, with the task as it is by then. */
  enqueue(job: (task: Task) => Promise<void> | void): void;
  showActivity(text: string): void;
}

/** Turns what one task's soldier reports into the task's events. */
export class SoldierEventHandler {
  readonly #engine: TaskContext;
  readonly #id: string;
  readonly #host: WatchHost;
  readonly #asks = new Map<string, Ask>();
  /** The camp's facts, read while the harness was still closing the turn. */
  #earlyFacts: Promise<CampFacts | undefined> | undefined;
  #silence: NodeJS.Timeout | undefined;

  constructor(engine: TaskContext, id: string, host: WatchHost) {
    this.#engine = engine;
    this.#id = id;
    this.#host = host;
  }

  report(event: SoldierEvent): void {
    const task = this.#engine.store.get(this.#id);
    if (!task) return;
    if (event.type === "session") this.#jot({ session: event.id, ...(event.model && { model: event.model }) });
    else if (event.type === "usage") this.#spend(task, event.usage);
    else if (event.type === "log") {
      if (event.entry.kind === "tool") {
        this.#earlyFacts = undefined;
        if (hasLostCamp(task)) this.#host.enqueue((latest) => this.#failWithoutCamp(latest));
      }
      if (event.entry.kind !== "prompt") this.#host.showActivity(event.entry.text);
      this.#engine.logged.emit(this.#id, event.entry);
    }
    // What a soldier reports while vx is ending its turn is an echo of that, and no news.
    else if (!task.pendingCleanup && !task.attachedBy && task.soldiers.at(-1)?.relieved === null)
      this.#follow(task, event);
  }

  /** The ask has been answered, so the next one, if any, takes its place. */
  closeAsk(askId: string): void {
    this.#asks.delete(askId);
    const task = this.#engine.store.get(this.#id);
    if (task && openAskId(task) === askId) this.#showAsk();
  }

  /** Starts the wait for a sign of life, or with a task that is not running, ends it. */
  expectSign(task: Task | undefined): void {
    clearTimeout(this.#silence);
    if (task && !isMidTurn(task)) this.#asks.clear();
    if (task?.state.status !== "running" || task.round.silent || task.attachedBy) return;
    const { silentAfter } = configOf(this.#engine, task).wake;
    this.#silence = setTimeout(
      () => this.#host.enqueue((latest) => this.#reportSilence(latest, silentAfter)),
      silentAfter,
    );
  }

  #follow(task: Task, event: Exclude<SoldierEvent, { type: "session" | "usage" | "log" }>): void {
    const key = soldierKey(task);
    const later = (job: (task: Task) => Promise<void> | void): void =>
      this.#host.enqueue((latest) => (soldierKey(latest) === key && !latest.attachedBy ? job(latest) : undefined));
    switch (event.type) {
      case "working":
        if (event.inTool || event.background) this.#earlyFacts = undefined;
        else if (task.camp) this.#engine.camps.anticipate(contextOf(this.#engine, task), task.camp);
        if (event.background) this.#host.showActivity("waiting for background work");
        this.expectSign(event.inTool ? undefined : task);
        if (task.state.status !== "running" || task.owedWake) later((latest) => this.#work(latest, task));
        break;
      case "asked":
        this.#asks.set(event.ask.id, event.ask);
        later(() => (this.#asks.size > 0 ? this.#showAsk() : undefined));
        break;
      case "ask_closed":
        later(() => this.closeAsk(event.id));
        break;
      case "retrying":
        this.#host.showActivity(`retrying after: ${event.failure.message}`);
        later((latest) => (isMidTurn(latest) ? this.#fallBack(latest, event.failure, event) : undefined));
        break;
      case "ending":
        this.#earlyFacts = this.#inspect(task).catch(() => undefined);
        if (!task.owner) this.#engine.wakes.expect(task.origin.commander);
        break;
      case "ended": {
        const early = this.#earlyFacts;
        this.#earlyFacts = undefined;
        later((latest) => this.#end(latest, event, early));
        break;
      }
      case "vanished":
        later(() => this.#apply(event));
    }
  }

  /** A settled soldier is at work again, as when the person writes to it in the harness's UI. */
  #work(task: Task, whenSeen: Task): void {
    if (task.state.status === "running") {
      if (task.owedWake && task.round.silent) this.#apply({ type: "wake_delivered", wake: task.owedWake.id });
    } else if (task.state === whenSeen.state && this.#asks.size === 0) this.#apply({ type: "working" });
  }

  /** Every tool then fails, and a model may try again for ever without ending its turn. */
  #failWithoutCamp(task: Task): void {
    if (task.state.status === "running" && !task.attachedBy && hasLostCamp(task)) {
      this.#apply({ type: "failed", cause: "camp", reason: CAMP_DELETED });
    }
  }

  #showAsk(): void {
    const [ask] = this.#asks.values();
    this.#apply(ask ? { type: "asked", ask } : { type: "working" });
  }

  async #end(
    before: Task,
    { turn, message, outcome }: Extract<SoldierEvent, { type: "ended" }>,
    early: Promise<CampFacts | undefined> | undefined,
  ): Promise<void> {
    const task = this.#engine.store.apply(before.id, { type: "accepted", message });
    if (message !== lastMessageId(task) || !(isMidTurn(task) || isNewTurn(task, turn))) return;
    if (outcome.kind === "failed") return this.#fallBack(task, outcome.failure);
    const facts = (await early) ?? (await this.#inspect(task));
    this.#apply({ type: "ended", turn, ending: outcome, facts });
  }

  async #fallBack(task: Task, failure: Failure, retry?: { attempt: number; at: number }): Promise<void> {
    const { roster } = this.#engine;
    const fallback = await roster.fallBack(task.assignment, failure, contextOf(this.#engine, task), retry);
    const trouble = `${failure.cause.replace("_", " ")} failure on ${modelOf(task) ?? task.assignment.choice.harness}`;
    if (fallback.action === "switch") this.#apply({ type: "switched", choice: fallback.choice, reason: trouble });
    else if (fallback.action === "fail") {
      this.#apply({ type: "failed", cause: failure.cause, reason: `${failure.message} ${fallback.reason}`.trim() });
    } else if (fallback.action === "wait") {
      const { until, choice } = fallback;
      const text = `No model of its chain is usable (${trouble}). It waits for the earliest reset, at ${new Date(until).toLocaleString("sv")}, then goes on by itself.`;
      this.#apply({
        type: "paused",
        question: { kind: "model", text: oneLine(text, 400), options: ["retry", "stop"], until, choice },
      });
    }
  }

  #spend(task: Task, usage: Usage): void {
    this.#jot({ usage });
    recordSpending(this.#engine, this.#engine.store.require(task.id));
    // A turn that is ending spends no more, and pausing it would only hide its result. So its end goes first.
    setImmediate(() =>
      this.#host.enqueue((latest) => {
        const question = latest.state.status === "running" && !this.#earlyFacts && budgetQuestion(this.#engine, latest);
        if (question) this.#apply({ type: "paused", question });
      }),
    );
  }

  #reportSilence(task: Task, milliseconds: number): void {
    if (task.state.status !== "running" || task.round.silent) return;
    const time =
      milliseconds < 120_000 ? `${Math.round(milliseconds / 1000)} s` : `${Math.round(milliseconds / 60_000)} min`;
    this.#engine.store.jot(task.id, (latest) => ({ ...latest, round: { ...latest.round, silent: true } }));
    this.#apply({
      type: "announced",
      notice: {
        what: `is still running, but has been silent for ${time}.`,
        next: `look with \`vx logs ${task.id}\`. If it is stuck: \`vx stop ${task.id}\`, then \`vx redispatch ${task.id}\`.`,
      },
    });
  }

  async #inspect(task: Task): Promise<CampFacts> {
    return this.#engine.camps.inspect(contextOf(this.#engine, task), campOf(task));
  }

  #jot(change: Partial<SoldierRecord>): void {
    this.#engine.store.jot(this.#id, (task) => {
      const soldier = task.soldiers.at(-1);
      return soldier ? { ...task, soldiers: task.soldiers.with(-1, { ...soldier, ...change }) } : task;
    });
  }

  #apply(event: TaskEvent): void {
    this.#engine.store.apply(this.#id, event);
  }
}

/** A turn that the person ran in the harness's UI while no sentinel was watching. */
function isNewTurn(task: Task, turn: string): boolean {
  const { status } = task.state;
  return (
    turn !== task.lastTurn && (status === "done" || status === "unconfirmed" || questionOf(task)?.kind === "decision")
  );
}

function hasLostCamp({ camp }: Task): boolean {
  return camp !== null && !existsSync(join(camp.path, ".git"));
}
