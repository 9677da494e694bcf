import { type Problem, toProblem } from "../base/error.ts";
import { installed } from "../base/installation.ts";
import { oneLine } from "../base/text.ts";
import { Runner } from "../machine/runner.ts";
import { isRunning } from "../process/identity.ts";
import type { Notice } from "../wake/owed-wake.ts";
import type { TaskContext } from "./context.ts";
import { SoldierEventHandler } from "./soldier-events.ts";
import { SoldierHandle } from "./soldier-handle.ts";
import { nextStep, type Step, takeStep } from "./steps.ts";
import { isActive, isClosed, isMidTurn, questionOf, type Task } from "./task.ts";

/** Timers stand still while a laptop sleeps, so a long wait for a time of day looks at the clock this often. */
const CLOCK_CHECK = 30_000;
const ATTACH_CHECK = 2000;
/** All of a task's jobs run in one lane, and a failure of any is retried by catching up. */
const JOB = "its next step";
/** Trouble that is not the task's own, so it is held up and does not fail. */
const PASSING_TROUBLE = ["disk_full", "host_unreachable", "checkout_missing"];

/** Does all the work of one open task, one job at a time: its steps, its soldier's reports and the commands on it. */
export class TaskRunner extends Runner {
  readonly soldier: SoldierHandle;
  readonly events: SoldierEventHandler;
  /** What the task is doing now, in one line. */
  activity: string | null = null;
  /** It holds one of the `maxSoldiers` places while its camp is made. */
  isAdmitted = false;
  /** Why its last step failed. */
  problem: Problem | undefined;
  /** Whether a command waits for its start, and so will report a failure in place of a wake. */
  isStartAwaited: () => boolean = () => false;
  readonly #engine: TaskContext;
  readonly #id: string;
  readonly #onActivity: () => void;
  #urgentJobs = 0;
  #step = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #isReleased = true;
  #isClosed = false;

  constructor(engine: TaskContext, id: string, onActivity: () => void) {
    super(`Task ${id}`, engine.log);
    this.#engine = engine;
    this.#id = id;
    this.#onActivity = onActivity;
    this.soldier = new SoldierHandle(engine);
    this.events = new SoldierEventHandler(engine, id, {
      enqueue: (job) => this.enqueue(job),
      showActivity: (text) => this.#show(text),
    });
  }

  /** Lets a queued task make its camp and start its soldier. */
  admit(): void {
    this.isAdmitted = true;
    this.enqueue();
  }

  /** Runs a job after the earlier ones, then every step that is due. It rejects as the job does. */
  run<Result>(job: (task: Task) => Promise<Result> | Result): Promise<Result> {
    return this.inLane(JOB, async () => {
      try {
        return await job(this.#engine.store.get(this.#id));
      } finally {
        await this.#takeSteps().catch((error) => this.#retry(error));
      }
    });
  }

  /** For a job that nobody waits for. If it fails, the soldier's state is read again later, so nothing is missed. */
  enqueue(job: (task: Task) => Promise<void> | void = () => undefined): void {
    this.run(job).catch((error) => this.#retry(error));
  }

  /** As `run`, for a stop or a strike, which must not wait for a slow set-up. */
  runUrgently<Result>(job: (task: Task) => Promise<Result> | Result): Promise<Result> {
    this.#urgentJobs++;
    this.#step.abort();
    return this.run((task) => {
      this.#urgentJobs--;
      return job(task);
    });
  }

  /** Follows the soldier again after a gap, and has it report where it stands. */
  catchUp(): void {
    this.enqueue(async (task) => {
      const latest = task.soldiers.at(-1);
      if (task.pendingCleanup || task.attachedBy || latest?.relieved !== null || !this.soldier.exists(task)) return;
      // With only its first message still to send, it may have no session yet; sending again finds out.
      if (task.outbox.length > 0 && latest.session === null) return;
      this.soldier.forget();
      this.events.watchForSilence(task);
      await this.soldier.watch(task);
      this.#isReleased = false;
    });
  }

  async detach(task: Task): Promise<void> {
    if (!task.attachedBy) return;
    const { store, taskCamps } = this.#engine;
    store.apply(task.id, { type: "detached", facts: await taskCamps.get(task.id).inspect() });
    taskCamps.syncSoon(task.id);
  }

  /** It takes no further step, and what a step under way leaves undone is for the next sentinel. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.cancelRetry(JOB);
    this.events.watchForSilence(undefined);
    this.soldier.forget();
  }

  protected announce(notice: Notice): void {
    const { store } = this.#engine;
    if (isActive(store.get(this.#id))) store.announce(this.#id, notice);
  }

  async #takeSteps(): Promise<void> {
    const { store } = this.#engine;
    let task = store.get(this.#id);
    // A stop or a strike that waits goes before anything that could take long.
    const due = (): Step | undefined => (this.#isClosed ? undefined : nextStep(task, this.isAdmitted));
    for (let step = due(); step && (step === "clean_up" || this.#urgentJobs === 0); step = due()) {
      this.#step = new AbortController();
      const { signal } = this.#step;
      try {
        const progress = (text: string): void => this.#show(text);
        await takeStep(step, task, { engine: this.#engine, soldier: this.soldier, signal, progress });
        if (step !== "clean_up") this.problem = undefined;
        this.resetBackOff(JOB);
      } catch (error) {
        // The command that aborted it is next in the lane.
        if (this.#isClosed || (signal.aborted && error === signal.reason)) return;
        this.#fail(task, step, error);
      }
      task = store.get(this.#id);
      if (step === "send") this.#isReleased = false;
      if (step === "create_camp") this.activity = null;
      if (task.state.status !== "queued") this.isAdmitted = false;
      this.events.watchForSilence(task);
    }
    await this.#settle(task);
  }

  /** Throws where the step is to be tried again. */
  #fail({ id }: Task, step: Step, error: unknown): void {
    const { store } = this.#engine;
    this.problem = toProblem(error);
    const { code, message, hint } = this.problem;
    // An upgrade takes vx's own files away for a while.
    if (step === "clean_up" || PASSING_TROUBLE.includes(code) || installed() !== "same") throw error;
    store.apply(id, { type: "failed", cause: code, reason: `${message}\n${hint}`, isHeard: this.isStartAwaited() });
  }

  /** With no step left: sets the timer for what the task waits on, and frees an idle soldier's memory. */
  async #settle(task: Task): Promise<void> {
    if (!isActive(task)) this.activity = null;
    if (task.state.status !== "queued") this.isAdmitted = false;
    if (task.state.status !== "running") this.events.watchForSilence(task);
    const question = questionOf(task);
    if (task.attachedBy) {
      if (!isRunning(task.attachedBy)) this.enqueue((latest) => this.detach(latest));
      else this.#lookAgainAfter(ATTACH_CHECK);
    } else if (question?.kind === "model") {
      const wait = question.until - Date.now();
      if (wait > 0) this.#lookAgainAfter(Math.min(wait, CLOCK_CHECK));
      else this.enqueue((latest) => resumeOnModel(this.#engine, latest));
    }
    if (!this.#isReleased && !isMidTurn(task) && !isClosed(task)) {
      this.#isReleased = true;
      await this.soldier.release(task);
    }
  }

  #retry(error: unknown): void {
    if (this.#isClosed || !this.#engine.store.find(this.#id)) return;
    this.#show(`held up: ${toProblem(error).message}`);
    this.retryLater(JOB, error, () => this.catchUp());
  }

  #lookAgainAfter(milliseconds: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.enqueue(), milliseconds);
  }

  #show(text: string): void {
    this.activity = oneLine(text, 160);
    this.#onActivity();
  }
}

/** Goes on with the model that a task was waiting for: in the same session, if it is the same model. */
export function resumeOnModel({ store }: TaskContext, task: Task): void {
  const question = questionOf(task);
  if (question?.kind !== "model") return;
  const { choice } = question;
  const current = task.assignment.choice;
  const isSame = choice.harness === current.harness && choice.model === current.model;
  store.apply(task.id, isSame ? { type: "resumed" } : { type: "switched", choice, reason: "its model was limited" });
}
