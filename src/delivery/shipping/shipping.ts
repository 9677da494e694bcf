import { setTimeout as delay } from "node:timers/promises";
import { backOff } from "../../base/back-off.ts";
import { isVxError, toProblem, VxError } from "../../base/error.ts";
import { Listeners } from "../../base/listeners.ts";
import { shippableCampaign } from "../../campaign/shippable.ts";
import type { PullStatus } from "../../github/status.ts";
import { contextOf } from "../../project/context.ts";
import { activeRequest } from "../../task/delivery.ts";
import type { Requester } from "../../task/request.ts";
import { isClosed } from "../../task/task.ts";
import type { ShippingContext, ShippingDeps } from "./context.ts";
import type { Followed } from "./follow.ts";
import { failureNotice, shippedNotice, stalledNotice } from "./notices.ts";
import type { Shipped } from "./run.ts";
import { type Shipment, Shipments } from "./shipment.ts";
import { type Shippable, shippableTask } from "./shippable.ts";

export interface PullSummary {
  id: string;
  url: string;
  number: number;
  summary: string;
  tone: "ok" | "waiting" | "bad";
}

interface Run {
  result: Promise<Shipped>;
  progress: Listeners<[string]>;
  /** Commands that wait for it. With none left, the commander hears the result as a wake. */
  waiters: AbortSignal[];
}

/** While nothing changes, the pause between looks at GitHub grows up to ten times `ship.pollEvery`. */
const POLLING = { first: 1, longest: 10, factor: 1.5 };
/** A command that was waiting for a run when the sentinel died comes back by itself within this time. */
const CALLER_RETURN = 3000;

/** Takes finished work to a pull request, and follows that until it is merged. The work itself is loaded on first use. */
export class Shipping {
  readonly changed: Listeners;
  readonly #context: ShippingContext;
  readonly #runs = new Map<string, Run>();
  /** The runs that wait for their caller's environment. */
  readonly #stalled = new Set<string>();
  #statuses = new Map<string, PullStatus>();
  #timer: NodeJS.Timeout | undefined;
  #isLooking = false;
  /** How many looks in a row have found nothing new. */
  #quietLooks = 0;

  constructor(deps: ShippingDeps) {
    const shipments = new Shipments(deps);
    this.#context = { ...deps, shipments, subject: (id) => this.#subject(id), dropClosed: () => this.#dropClosed() };
    this.changed = shipments.changed;
    deps.environments.learned.add(() => this.#resumeRuns());
    deps.tasks.changed.add((task, before) => {
      if (!shipments.find(task.id) || task.state === before?.state) return;
      if (isClosed(task)) this.#dropClosed();
      else if (task.state.status === "done") setImmediate(() => this.#reportStall(task.id));
    });
  }

  start(): void {
    setImmediate(() => {
      this.#dropClosed();
      this.#reconcile();
      this.#resumeRuns();
      this.#lookAfter(0);
    });
  }

  get busy(): boolean {
    return this.#context.shipments.all().some((shipment) => shipment.run || shipment.pull);
  }

  hasPullRequest(id: string): boolean {
    return Boolean(this.#context.shipments.find(id)?.pull);
  }

  pullRequests(projectId: string): PullSummary[] {
    return this.#followed()
      .filter((shipment) => shipment.projectId === projectId)
      .map(({ id, pull, run }) => ({
        id,
        url: pull.url,
        number: pull.number,
        ...summarise(run !== null, this.#statuses.get(id)),
      }));
  }

  /** Ships, or joins the run that is under way. The run goes on if `signal` aborts. */
  async ship(
    id: string,
    fix: boolean,
    by: Requester,
    client: { signal: AbortSignal; progress(text: string): void },
  ): Promise<Shipped> {
    const { shipments } = this.#context;
    const subject = this.#subject(id);
    if (!shipments.find(id)?.run) await subject.head();
    const fresh = {
      id,
      projectId: subject.projectId,
      approved: null,
      pushed: null,
      pull: null,
      handled: [],
      commentsReadAt: null,
    };
    const earlier = shipments.find(id);
    const run = {
      sentBack: [],
      repair: null,
      reviewer: null,
      ...earlier?.run,
      fix: fix || Boolean(earlier?.run?.fix),
    };
    const commander = by.commander && { id: by.commander.id, harness: by.commander.harness };
    this.#subject(id).report({ type: "delivery_requested" });
    shipments.save({ ...fresh, ...earlier, origin: by.origin, commander, run, repairs: 0 });
    const { result, progress, waiters } = this.#run(id);
    waiters.push(client.signal);
    return result.finally(progress.add(client.progress));
  }

  /** Merges the pull request's checked head, marks the work landed, and returns the commit on the remote's base. */
  async merge(id: string): Promise<string> {
    const shipment = this.#context.shipments.find(id);
    if (!shipment?.pull)
      throw new VxError("no_pull_request", `${id} has no open pull request.`, {
        hint: `Open one with \`vx ship ${id}\`.`,
      });
    const { mergeShipment } = await import("./merge.ts");
    if (shipment.run) return mergeShipment(this.#context, shipment, shipment.pull);
    // As in a landing, no follow-up may slip in while the base moves.
    const subject = this.#subject(id);
    subject.report({ type: "delivery_requested" });
    subject.report({ type: "base_moving" });
    return mergeShipment(this.#context, shipment, shipment.pull).finally(() => {
      subject.report({ type: "delivery_cancelled" });
    });
  }

  #subject(id: string): Shippable {
    const { campaignStore, tasks } = this.#context;
    const campaign = campaignStore.find(id);
    return campaign ? shippableCampaign(this.#context, campaignStore, campaign) : shippableTask(tasks, tasks.get(id));
  }

  /** A task and its shipment are two records, and a crash can come between their writes. */
  #reconcile(): void {
    const { tasks, shipments, log } = this.#context;
    for (const task of tasks.open()) {
      const { run, pushed, pull } = shipments.find(task.id) ?? {};
      const subject = this.#subject(task.id);
      try {
        if (!run && activeRequest(task)?.goal === "ship") subject.report({ type: "delivery_cancelled" });
        if (pushed && !run && !task.hasShipped)
          subject.report({ type: "shipped", url: pull?.url ?? null, isCurrent: false });
        // Format 1 kept a run in the shipment alone.
        if (run && (task.delivery === null || task.delivery.state === "shipped"))
          subject.report({ type: "delivery_requested" });
        // Nor did it keep a run's failure, after which yolo leaves the task alone.
        if (shipments.find(task.id) && !run && !pushed && tasks.get(task.id).delivery === null) {
          const problem = {
            code: "not_shipped",
            message: "It was not shipped.",
            hint: `\`vx ship ${task.id}\` says why.`,
          };
          subject.report({ type: "delivery_requested" });
          subject.report({ type: "delivery_refused", problem });
        }
      } catch (error) {
        log.problem(`Could not go on with shipping task ${task.id}`, error);
      }
    }
  }

  #resumeRuns(): void {
    for (const shipment of this.#context.shipments.all()) {
      const { id } = shipment;
      if (this.#canRun(shipment)) this.#run(id);
      else if (shipment.run && !this.#stalled.has(id)) {
        this.#stalled.add(id);
        void delay(CALLER_RETURN).then(() => this.#reportStall(id));
      }
    }
  }

  /** A run pushes with its caller's keys, which a restart forgets. */
  #canRun(shipment: Shipment | undefined): boolean {
    return Boolean(shipment?.run && this.#context.environments.lookUp(shipment.origin));
  }

  /** An idle commander runs no command, so unless it is told, the run waits for ever. */
  #reportStall(id: string): void {
    if (!this.#context.shipments.find(id)?.run || this.#runs.has(id)) return;
    const subject = this.#subject(id);
    // This is called again when the soldier is done.
    if (!subject.soldier?.isAtWork) subject.report({ type: "delivery_stalled", notice: stalledNotice(id) });
  }

  #run(id: string): Run {
    const running = this.#runs.get(id);
    if (running) return running;
    const progress = new Listeners<[string]>();
    const waiters: AbortSignal[] = [];
    const isUnheard = (): boolean => waiters.every((waiter) => waiter.aborted);
    const before = this.#context.shipments.get(id).pushed?.head;
    const result = import("./run.ts")
      .then(({ runShipment }) => runShipment(this.#context, id, (text) => progress.emit(text)))
      .then(
        async (shipped) => {
          const head = await this.#subject(id)
            .head()
            .catch(() => undefined);
          const subject = this.#subject(id);
          // Work that moved on during the push keeps its own status, and its own wake.
          const isCurrent = head === shipped.head && !subject.soldier?.isAtWork;
          const notice = isCurrent && isUnheard() ? shippedNotice(subject, shipped, before) : undefined;
          subject.report({ type: "shipped", url: shipped.url, isCurrent, notice });
          return shipped;
        },
        (error: unknown) => {
          // Work that is no longer done has a wake of its own.
          const isKnown = isVxError(error, "not_shippable") && this.#context.tasks.find(id)?.state.status !== "done";
          const notice = isUnheard() && !isKnown ? failureNotice(id, error) : undefined;
          this.#subject(id).report({ type: "delivery_refused", problem: toProblem(error), notice });
          throw error;
        },
      )
      .finally(() => this.#finish(id));
    result.catch((error) => isVxError(error) || this.#context.log.problem(`Could not ship ${id}`, error));
    const run = { result, progress, waiters };
    this.#runs.set(id, run);
    return run;
  }

  #finish(id: string): void {
    const { shipments } = this.#context;
    this.#runs.delete(id);
    this.#stalled.delete(id);
    this.#strikeReviewer(id);
    if (shipments.find(id)) shipments.update(id, { run: null });
    this.#dropClosed();
    this.#quietLooks = 0;
    this.#lookAfter(1);
  }

  #dropClosed(): void {
    const { shipments, log } = this.#context;
    for (const { id } of shipments.all().filter((shipment) => !this.#runs.has(shipment.id))) {
      try {
        if (!this.#subject(id).isClosed) continue;
        this.#strikeReviewer(id);
        shipments.remove(id);
      } catch (error) {
        log.problem(`Could not find what shipment ${id} is of`, error);
      }
    }
  }

  /** One that a restart left behind, where the run did not get as far as the review again. */
  #strikeReviewer(id: string): void {
    const { shipments, tasks, log } = this.#context;
    const reviewer = shipments.find(id)?.run?.reviewer;
    if (!reviewer || !tasks.find(reviewer.id)) return;
    tasks
      .strike(reviewer.id, { discard: true })
      .catch((error) => log.problem(`Could not strike ${reviewer.id}`, error));
  }

  #followed(): Followed[] {
    return this.#context.shipments.all().filter((shipment: Shipment): shipment is Followed => shipment.pull !== null);
  }

  #lookAfter(intervals: number): void {
    clearTimeout(this.#timer);
    const pauses = this.#followed().map((shipment) => {
      const { project, env } = contextOf(this.#context, shipment);
      return this.#context.configs.lastGood(project, env).ship.pollEvery;
    });
    if (pauses.length > 0 && !this.#isLooking)
      this.#timer = setTimeout(() => this.#look(), Math.min(...pauses) * intervals);
  }

  async #look(): Promise<void> {
    this.#isLooking = true;
    try {
      this.#dropClosed();
      const statuses = await (await import("./follow.ts")).follow(this.#context, this.#followed());
      const isSame = JSON.stringify([...statuses]) === JSON.stringify([...this.#statuses]);
      this.#quietLooks = isSame || statuses.size === 0 ? this.#quietLooks + 1 : 0;
      this.#statuses = statuses;
      if (!isSame) this.changed.emit();
      this.#resumeRuns();
    } finally {
      this.#isLooking = false;
      this.#lookAfter(backOff(this.#quietLooks, POLLING));
    }
  }
}

function summarise(isRunning: boolean, status: PullStatus | undefined): Pick<PullSummary, "summary" | "tone"> {
  if (isRunning) return { summary: "being repaired", tone: "waiting" };
  if (status?.hasConflicts) return { summary: "conflicts with its base", tone: "bad" };
  if (status?.checks === "failed") return { summary: "CI failed", tone: "bad" };
  if (status?.checks === "passed") return { summary: "CI passed", tone: "ok" };
  return { summary: status?.checks === "pending" ? "CI is running" : "open", tone: "waiting" };
}
