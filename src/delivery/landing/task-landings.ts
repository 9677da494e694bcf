import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../base/environment.ts";
import { type Problem, toProblem, VxError } from "../../base/error.ts";
import { SerialQueues } from "../../base/queue.ts";
import { hasChanges } from "../../camp/start-point.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import type { Environments } from "../../project/environments.ts";
import { closedError } from "../../task/commands.ts";
import { campOf } from "../../task/context.ts";
import { activeRequest, calledOffProblem, inProgress, isFinishedWork } from "../../task/delivery.ts";
import { isMergedElsewhere } from "../../task/earlier-work.ts";
import { describeIgnoredFiles } from "../../task/notices.ts";
import { isClosed, type Task } from "../../task/task.ts";
import type { Tasks } from "../../task/tasks.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import { landingRepair, MAX_REPAIRS } from "../repair.ts";
import { commitsChange } from "./change.ts";
import { landedNotice, notLandedNotice, problemAfterRepairs, whyNotLanded } from "./messages.ts";
import { type Landed, type LandingFailure, type LandingOutcome, type LandOptions, refusal } from "./outcome.ts";
import { assertLandable, changedError, landableHead, unpulledError } from "./policy.ts";
import type { MergeQueue, QueueDeps } from "./queue.ts";

export interface LandingDeps extends QueueDeps {
  tasks: Tasks;
  environments: Environments;
}

/** Someone's `vx land`. Their going away stops nothing: the commander then hears of the outcome by a wake. */
export interface LandingCaller {
  env: Environment;
  progress?(text: string): void;
  signal?: AbortSignal;
}

export interface LandingReport {
  outcome: LandingOutcome;
  /** Which repair the soldier has now been asked for, counting from 1. */
  repair?: number;
  /** It lands by itself once the task that it builds on has been repaired. */
  waits?: boolean;
  /** It had landed before. */
  already?: boolean;
  /** It landed through its pull request. */
  merged?: boolean;
}

/** One trip of a task through the merge queue. */
interface Attempt {
  callers: LandingCaller[];
  /** Aborted when the task's delivery is called off. */
  calledOff: AbortController;
  report: Promise<LandingReport>;
}

const RECOVERY_TIMEOUT = 3000;
/** After a failure that could not even be recorded, as on a full disk. */
const RETRY_AFTER = 10_000;

/**
 * Carries out the requests to land that tasks' delivery states hold: it takes each through the merge queue, and sends
 * the task's state machine what came of that.
 */
export class TaskLandings {
  readonly #deps: LandingDeps;
  readonly #queue: MergeQueue;
  readonly #attempts = new Map<string, Attempt>();
  /** An attempt waits for the task's last one, which may have been called off and still be in the queue. */
  readonly #turns = new SerialQueues();
  #recovery: Promise<unknown> = Promise.resolve();
  #ready = this.#recovery;

  constructor(deps: LandingDeps, queue: MergeQueue) {
    this.#deps = deps;
    this.#queue = queue;
    deps.environments.learned.add(() => this.#startDue());
    deps.tasks.changed.add((task, before) => {
      if (task.delivery !== before?.delivery || task.state !== before.state) this.#onChange(task);
    });
  }

  /** Resolves once the landings that a crash cut short are in their tasks' records, or are taking long to finish. */
  get ready(): Promise<unknown> {
    return this.#ready;
  }

  get busy(): boolean {
    return this.#attempts.size > 0;
  }

  start(): void {
    const { tasks, log } = this.#deps;
    const interrupted = this.#queue.journal.ids().flatMap((id) => tasks.find(id) ?? []);
    const recoveries = interrupted.map((task) =>
      this.#recover(task).catch((error) => log.problem(`Could not finish landing task ${task.id}`, error)),
    );
    this.#recovery = Promise.all(recoveries);
    this.#ready = Promise.race([this.#recovery, delay(RECOVERY_TIMEOUT, undefined, { ref: false })]);
    setImmediate(() => this.#startDue());
  }

  /** Never rejects. A task that is in the queue already is not put there twice. */
  async land(id: string, caller: LandingCaller | undefined, options: LandOptions = {}): Promise<LandingReport> {
    const { tasks } = this.#deps;
    await this.#recovery;
    const task = tasks.get(id);
    if (task.state.status === "landed") {
      const { commit, from = commit } = task.state;
      const landed = { base: task.startPoint.base, from, to: commit };
      return { outcome: { result: "landed", landed, checks: [] }, already: true };
    }
    try {
      assertLandable(task);
      // Begun first, so that the change of the record finds it under way with these options.
      const attempt = this.#begin(id, options);
      if (caller) attempt.callers.push(caller);
      tasks.deliver(id, { type: "delivery_requested", goal: "land", by: caller ? "command" : "owner" });
      return await attempt.report;
    } catch (error) {
      return { outcome: refusal(error) };
    }
  }

  #onChange(task: Task): void {
    if (inProgress(task)?.goal !== "land" && task.state.status !== "landed" && task.delivery?.state !== "repairing") {
      const { code, message, hint } = calledOffBy(task);
      this.#attempts.get(task.id)?.calledOff.abort(new VxError(code, message, { hint }));
    }
    if (this.#isDue(task)) this.#begin(task.id, {});
    // It may be stalled itself, and others may have been waiting behind it.
    else if (inProgress(task)?.state !== "checking") setImmediate(() => this.#startDue());
  }

  /** Starts each landing that can go on, and has the commander told of those that cannot. */
  #startDue(): void {
    const { tasks, log } = this.#deps;
    for (const task of tasks.open().filter((each) => isRequested(each) && !this.#attempts.has(each.id))) {
      try {
        if (this.#isDue(task)) this.#begin(task.id, {});
        else tasks.deliver(task.id, { type: "delivery_stalled" });
      } catch (error) {
        log.problem(`Could not go on with landing task ${task.id}`, error);
      }
    }
  }

  #isDue(task: Task): boolean {
    // Checks may need the dispatcher's keys, which a sentinel that has restarted lacks until their next command.
    if (!isRequested(task) || this.#deps.tasks.environment(task) === undefined) return false;
    return this.#earlier(task).every((other) => this.#isDue(other));
  }

  /** The open tasks whose commits this one started on. */
  #earlier(task: Task): Task[] {
    return task.after
      .flatMap((id) => this.#deps.tasks.find(id) ?? [])
      .filter((other) => other.work && !isClosed(other));
  }

  #begin(id: string, options: LandOptions): Attempt {
    const running = this.#attempts.get(id);
    if (running && !running.calledOff.signal.aborted) return running;
    const end = (pause: number): void => {
      if (this.#attempts.get(id) === attempt) this.#attempts.delete(id);
      // A quick soldier may be done with its repair before this attempt is over.
      setTimeout(() => this.#startDue(), pause);
    };
    const report: Promise<LandingReport> = this.#turns
      .run(id, () => this.#attempt(id, attempt, options))
      .then(
        (result) => {
          end(0);
          return result;
        },
        (error) => {
          this.#deps.log.problem(`Could not land task ${id}`, error);
          end(RETRY_AFTER);
          return { outcome: refusal(error) };
        },
      );
    const attempt: Attempt = { callers: [], calledOff: new AbortController(), report };
    this.#attempts.set(id, attempt);
    return attempt;
  }

  async #attempt(id: string, attempt: Attempt, options: LandOptions): Promise<LandingReport> {
    const { tasks } = this.#deps;
    const { signal } = attempt.calledOff;
    await this.#recovery;
    const task = tasks.get(id);
    if (inProgress(task)?.goal !== "land")
      return { outcome: refusal(signal.reason ?? new Error("It is not to land.")) };
    const own = tasks.context(task);
    const context: ProjectContext = { ...own, env: attempt.callers[0]?.env ?? options.env ?? own.env };
    const { outcome, head = "" } = await this.#submit(task, context, attempt, options).catch((error) => ({
      outcome: refusal(error),
      head: undefined,
    }));
    const isHeard = attempt.callers.some((caller) => !caller.signal?.aborted);
    if (outcome.result === "landed") {
      const notice = isHeard ? undefined : landedNotice(id, outcome, task.result, describeIgnoredFiles(task));
      await this.#record(id, outcome.landed, head, notice);
      return { outcome };
    }
    if (signal.aborted) return { outcome: refusal(signal.reason) };
    return this.#followUp(tasks.get(id), context, { outcome, head }, isHeard);
  }

  async #submit(
    task: Task,
    context: ProjectContext,
    attempt: Attempt,
    options: LandOptions,
  ): ReturnType<MergeQueue["submit"]> {
    const { tasks } = this.#deps;
    const { id } = task;
    const camp = tasks.camps.get(id);
    const signal = AbortSignal.any([attempt.calledOff.signal, ...(options.signal ? [options.signal] : [])]);
    const readHead = async (): Promise<string> => {
      signal.throwIfAborted();
      const facts = await camp.collect();
      signal.throwIfAborted();
      const latest = tasks.get(id);
      const head = landableHead(latest, facts);
      // Only someone's own command lands commits that were added by hand.
      if (attempt.callers.length === 0 && head !== latest.work?.head) throw changedError(id);
      return head;
    };
    const { base } = task.startPoint;
    return this.#queue.submit({
      ...options,
      id,
      context,
      base,
      findBase: () => camp.findBase(),
      signal,
      after: () => this.#earlier(task).map((other) => other.id),
      async read() {
        for (const earlier of task.after.flatMap((other) => tasks.find(other) ?? [])) {
          if (await isMergedElsewhere(context, earlier, base)) throw unpulledError(id, earlier.id, base);
        }
        const head = await readHead();
        return commitsChange(gitOf(context), head, campOf(tasks.get(id)));
      },
      async confirm(change) {
        if ((await readHead()) !== change.head) throw changedError(id);
        tasks.deliver(id, { type: "base_moving" });
      },
      progress(text) {
        if (!signal.aborted) tasks.deliver(id, { type: "checks_started" });
        for (const listener of [options, ...attempt.callers]) listener.progress?.(text);
      },
    });
  }

  /** Sends a failure back to the soldier, or leaves the task to its commander. */
  async #followUp(
    task: Task,
    context: ProjectContext,
    failure: { outcome: LandingFailure; head: string },
    isHeard: boolean,
  ): Promise<LandingReport> {
    const { tasks, log } = this.#deps;
    const { id, startPoint } = task;
    const request = activeRequest(task);
    let { outcome } = failure;
    if (!request || request.by === "owner" || !isFinishedWork(task)) {
      tasks.deliver(id, { type: "delivery_cancelled" });
      return { outcome };
    }
    // A task that was landed together with one that is now being repaired follows that one in.
    const isBehind = outcome.result === "refused" && outcome.problem.code === "follows_unlanded";
    if (isBehind) await Promise.all(this.#earlier(task).map((other) => this.#attempts.get(other.id)?.report));
    const earlier = isBehind ? this.#earlier(task) : [];
    if (earlier.length > 0 && earlier.every((other) => activeRequest(other)?.goal === "land")) {
      tasks.deliver(id, { type: "delivery_stalled", isHeard });
      return { outcome, waits: true };
    }
    if (outcome.result === "check_failed" && startPoint.changes && (await hasChanges(context))) {
      const message = `${whyNotLanded(outcome, startPoint.base).message} It was made on top of your uncommitted changes, which were not checked with it.`;
      outcome = refusal(new VxError("check_failed", message, { hint: "Commit your changes, then land it again." }));
    }
    if (outcome.result !== "refused" && request.repairs < MAX_REPAIRS.landing) {
      try {
        const repair = await landingRepair(gitOf(context), { ...campOf(task), head: failure.head }, outcome);
        return { outcome, repair: (await tasks.sendBack(id, request, repair)) ? request.repairs + 1 : undefined };
      } catch (error) {
        log.problem(`Could not send task ${id} back to its soldier`, error);
      }
    }
    tasks.deliver(id, {
      type: "delivery_refused",
      problem: problemAfterRepairs(id, outcome, startPoint.base),
      notice: isHeard ? undefined : notLandedNotice(id, outcome, startPoint.base, request.repairs),
    });
    return { outcome };
  }

  async #record(id: string, landed: Landed, head: string, notice?: Notice): Promise<void> {
    const { tasks, log } = this.#deps;
    const from = landed.from === landed.to ? undefined : landed.from;
    await tasks.markLanded(id, { commit: landed.to, from, head, via: "queue", notice }).catch((error) => {
      if (tasks.get(id).state.status !== "landed") throw error;
      log.problem(`Could not strike the camp of task ${id}`, error);
    });
    this.#queue.journal.remove(id);
  }

  async #recover(task: Task): Promise<void> {
    const { tasks } = this.#deps;
    // The git command that moves the base may have outlived the last sentinel.
    tasks.deliver(task.id, { type: "base_moving" });
    const intent = await this.#queue.journal.recover(tasks.context(task), task.id);
    if (!intent || !isFinishedWork(tasks.get(task.id))) {
      tasks.deliver(task.id, { type: "checks_started" });
      return this.#queue.journal.remove(task.id);
    }
    const notice = landedNotice(task.id, { result: "landed", landed: intent.landed, checks: [] }, task.result);
    await this.#record(task.id, intent.landed, intent.head, { ...notice, detail: describeIgnoredFiles(task) });
  }
}

/** A campaign asks for its own tasks' landings again after a restart, with their checks. */
function isRequested(task: Task): boolean {
  const request = inProgress(task);
  return request?.goal === "land" && request.by !== "owner" && isFinishedWork(task);
}

function calledOffBy(task: Task): Problem {
  const { id, state, delivery } = task;
  if (isClosed(task)) return toProblem(closedError(task));
  if (delivery && "problem" in delivery) return delivery.problem;
  const why = state.status === "done" ? "yolo was turned off" : "its soldier was set to work again";
  return calledOffProblem(id, "land", why);
}
