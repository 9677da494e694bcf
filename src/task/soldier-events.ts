import { oneLine } from "../base/text.ts";
import type { Ask, Failure, SoldierEvent, Usage } from "../harness/events.ts";
import type { CampFacts } from "../host/camps.ts";
import type { SoldierReport } from "../host/soldiers.ts";
import { contextOf } from "../project/context.ts";
import { configOf, recordSpending, soldierKey, type TaskContext } from "./context.ts";
import type { TaskEvent } from "./machine.ts";
import { budgetQuestion } from "./steps.ts";
import { isMidTurn, lastMessageId, modelOf, openAskId, questionOf, type SoldierRecord, type Task } from "./task.ts";
import { CAMP_DELETED } from "./verdict.ts";

export interface EventRunner {
  /** Runs a job after the task's earlier ones, with the task as it is by then. */
  enqueue(job: (task: Task) => Promise<void> | void): void;
  showActivity(text: string): void;
}

/** Turns what one task's soldier reports into the task's events. */
export class SoldierEventHandler {
  readonly #engine: TaskContext;
  readonly #id: string;
  readonly #runner: EventRunner;
  readonly #asks = new Map<string, Ask>();
  /** The camp's facts, read while the harness was still closing the turn. */
  #earlyFacts: Promise<CampFacts | undefined> | undefined;
  #silence: NodeJS.Timeout | undefined;

  constructor(engine: TaskContext, id: string, runner: EventRunner) {
    this.#engine = engine;
    this.#id = id;
    this.#runner = runner;
  }

  handle(task: Task, report: SoldierReport): void {
    if (report.type === "committed") this.#engine.taskCamps.syncSoon(task.id);
    else if (report.type === "camp_deleted") this.#runner.enqueue((latest) => this.#failWithoutCamp(latest));
    else this.#onEvent(task, report.event);
  }

  #onEvent(task: Task, event: SoldierEvent): void {
    if (event.type === "session") this.#record({ session: event.id, ...(event.model && { model: event.model }) });
    else if (event.type === "usage") this.#onUsage(task, event.usage);
    else if (event.type === "log") {
      if (event.entry.kind === "tool") this.#earlyFacts = undefined;
      if (event.entry.kind !== "prompt") this.#runner.showActivity(event.entry.text);
      this.#engine.logged.emit(this.#id, event.entry);
    }
    // What a soldier reports while vx is ending its turn is caused by that, so it is ignored.
    else if (!task.pendingCleanup && !task.attachedBy && task.soldiers.at(-1)?.relieved === null)
      this.#onProgress(task, event);
  }

  /** The ask has been answered, so the next one, if any, takes its place. */
  closeAsk(askId: string): void {
    this.#asks.delete(askId);
    const task = this.#engine.store.find(this.#id);
    if (task && openAskId(task) === askId) this.#showAsk();
  }

  /** Restarts the timer that reports a silent soldier. For a task that is not running, it only stops the timer. */
  watchForSilence(task: Task | undefined): void {
    clearTimeout(this.#silence);
    if (task && !isMidTurn(task)) this.#asks.clear();
    if (task?.state.status !== "running" || task.round.silent || task.attachedBy) return;
    const { silentAfter } = configOf(this.#engine, task).wake;
    this.#silence = setTimeout(
      () => this.#runner.enqueue((latest) => this.#reportSilence(latest, silentAfter)),
      silentAfter,
    );
  }

  #onProgress(task: Task, event: Exclude<SoldierEvent, { type: "session" | "usage" | "log" }>): void {
    const key = soldierKey(task);
    const later = (job: (task: Task) => Promise<void> | void): void =>
      this.#runner.enqueue((latest) => (soldierKey(latest) === key && !latest.attachedBy ? job(latest) : undefined));
    switch (event.type) {
      case "working":
        if (event.inTool || event.background) this.#earlyFacts = undefined;
        if (event.background) this.#runner.showActivity("waiting for background work");
        this.watchForSilence(event.inTool ? undefined : task);
        if (task.state.status !== "running" || task.owedWake) later((latest) => this.#onWorking(latest, task));
        break;
      case "asked":
        this.#asks.set(event.ask.id, event.ask);
        later(() => (this.#asks.size > 0 ? this.#showAsk() : undefined));
        break;
      case "ask_closed":
        later(() => this.closeAsk(event.id));
        break;
      case "retrying":
        this.#runner.showActivity(`retrying after: ${event.failure.message}`);
        later((latest) => (isMidTurn(latest) ? this.#fallBack(latest, event.failure, event) : undefined));
        break;
      case "ending":
        this.#earlyFacts = this.#inspect(task).catch(() => undefined);
        if (!task.owner) this.#engine.wakes.prefetchPresence(task.origin.commander);
        break;
      case "ended": {
        const early = this.#earlyFacts;
        this.#earlyFacts = undefined;
        later((latest) => this.#onTurnEnded(latest, event, early));
        break;
      }
      case "vanished":
        later(() => this.#apply(event));
    }
  }

  /** A settled soldier is at work again, as when the person writes to it in the harness's UI. */
  #onWorking(task: Task, whenSeen: Task): void {
    if (task.state.status === "running") {
      if (task.owedWake && task.round.silent) this.#apply({ type: "wake_delivered", wake: task.owedWake.id });
    } else if (task.state === whenSeen.state && this.#asks.size === 0) this.#apply({ type: "working" });
  }

  async #failWithoutCamp(task: Task): Promise<void> {
    if (task.state.status !== "running" || task.attachedBy) return;
    // One that has only lost its git folder gets a new one here, and goes on.
    if (!(await this.#inspect(task)).exists) this.#apply({ type: "failed", cause: "camp", reason: CAMP_DELETED });
  }

  #showAsk(): void {
    const [ask] = this.#asks.values();
    this.#apply(ask ? { type: "asked", ask } : { type: "working" });
  }

  async #onTurnEnded(
    before: Task,
    { turn, message, outcome }: Extract<SoldierEvent, { type: "ended" }>,
    early: Promise<CampFacts | undefined> | undefined,
  ): Promise<void> {
    const task = this.#engine.store.apply(before.id, { type: "accepted", message });
    if (message !== lastMessageId(task) || !(isMidTurn(task) || isNewTurn(task, turn))) return;
    if (outcome.kind === "failed") return this.#fallBack(task, outcome.failure);
    const facts = (await early) ?? (await this.#inspect(task));
    this.#apply({ type: "ended", turn, ending: outcome, facts });
    this.#engine.taskCamps.syncSoon(task.id);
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

  #onUsage(task: Task, usage: Usage): void {
    this.#record({ usage });
    recordSpending(this.#engine, this.#engine.store.get(task.id));
    // A turn that is ending spends no more, and pausing it would only hide its result. So its end goes first.
    setImmediate(() =>
      this.#runner.enqueue((latest) => {
        const question = latest.state.status === "running" && !this.#earlyFacts && budgetQuestion(this.#engine, latest);
        if (question) this.#apply({ type: "paused", question });
      }),
    );
  }

  #reportSilence(task: Task, milliseconds: number): void {
    if (task.state.status !== "running" || task.round.silent) return;
    const time =
      milliseconds < 120_000 ? `${Math.round(milliseconds / 1000)} s` : `${Math.round(milliseconds / 60_000)} min`;
    const notice = {
      what: `is still running, but has been silent for ${time}.`,
      next: `look with \`vx logs ${task.id}\`. If it is stuck: \`vx stop ${task.id}\`, then \`vx redispatch ${task.id}\`.`,
    };
    this.#engine.store.announce(task.id, notice, "went_silent");
  }

  #inspect({ id }: Task): Promise<CampFacts> {
    return this.#engine.taskCamps.get(id).inspect();
  }

  /** The harness reports these again after a restart, so they can wait for the next write. */
  #record(report: Partial<SoldierRecord>): void {
    this.#engine.store.applyInMemory(this.#id, { type: "soldier_reported", report });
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
