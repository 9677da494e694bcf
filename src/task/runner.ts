import { type Problem, toProblem } from "../base/error.ts";
import { installed } from "../base/installation.ts";
import { oneLine } from "../base/text.ts";
import { isRunning } from "../process/identity.ts";
import { contextOf } from "../project/context.ts";
import { campOf, type TaskContext } from "./context.ts";
import { SoldierEventHandler } from "./soldier-events.ts";
import { SoldierHandle } from "./soldier-handle.ts";
import { nextStep, type Step, takeStep } from "./steps.ts";
import { isActive, isClosed, isMidTurn, questionOf, type Task } from "./task.ts";

const FIRST_RETRY = 500;
const LAST_RETRY = 60_000;
/** Timers stand still while a laptop sleeps, so a long wait for a time of day looks at the clock this often. */
const CLOCK_CHECK = 30_000;
const ATTACH_CHECK = 2000;

/** Does all the work of one open task, one job at a time: its steps, its soldier's reports and the commands on it. */
export class Runner {
  readonly post: SoldierHandle;
  readonly watch: SoldierEventHandler;
  /** What the task is doing now, in one line. */
  activity: string | null = null;
  /** It holds one of the `maxSoldiers` places while its camp is made. */
  isAdmitted = false;
  /** Why its last step failed. */
  problem: Problem | undefined;

  readonly #engine: TaskContext;
  readonly #id: string;
  readonly #onActivity: () => void;
  #last: Promise<unknown> = Promise.resolve();
  #urgentJobs = 0;
  #pitching = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #retryDelay = FIRST_RETRY;
  #isReleased = true;
  #isHoldUpTold = false;
  #isClosed = false;

  constructor(engine: TaskContext, id: string, onActivity: () => void) {
    this.#engine = engine;
    this.#id = id;
    this.#onActivity = onActivity;
    this.post = new SoldierHandle(engine, (event) => this.watch.report(event));
    this.watch = new SoldierEventHandler(engine, id, {
      enqueue: (job) => this.enqueue(job),
      showActivity: (text) => this.#show(text),
    });
  }

  /** Runs a job after the earlier ones, then every step that is due. It rejects as the job does. */
  run<Result>(job: (task: Task) => Promise<Result> | Result): Promise<Result> {
    const result = this.#last.then(() => job(this.#engine.store.require(this.#id)));
    this.#last = result
      .catch(() => undefined)
      .then(() => this.#drive())
      .catch((error) => this.#retryLater(error));
    return this.#last.then(() => result);
  }

  /** For a job that nobody waits for. If it fails, the soldier's state is read again later, so nothing is missed. */
  enqueue(job: (task: Task) => Promise<void> | void = () => undefined): void {
    this.run(job).catch((error) => this.#retryLater(error));
  }

  /** Follows the soldier again after a gap, and has it report where it stands. */
  catchUp(): void {
    this.enqueue(async (task) => {
      if (
        task.pendingCleanup ||
        task.attachedBy ||
        task.soldiers.at(-1)?.relieved !== null ||
        !this.post.isManned(task)
      )
        return;
      // With only its first message still to send, it may have no session yet; sending again finds out.
      if (task.outbox.length > 0 && task.soldiers.at(-1)?.session === null) return;
      this.post.forget();
      this.watch.expectSign(task);
      await (await this.post.soldier(task)).watch();
      this.#isReleased = false;
    });
  }

  /** As `run`, for a stop or a strike, which must not wait for a slow set-up. */
  runUrgently<Result>(job: (task: Task) => Promise<Result> | Result): Promise<Result> {
    this.#urgentJobs++;
    this.#pitching.abort();
    return this.run((task) => {
      this.#urgentJobs--;
      return job(task);
    });
  }

  async takeBack(task: Task): Promise<void> {
    if (!task.attachedBy) return;
    const facts = await this.#engine.camps.inspect(contextOf(this.#engine, task), campOf(task));
    this.#engine.store.apply(task.id, { type: "detached", facts });
  }

  /** It takes no further step, and what a step under way leaves undone is for the next sentinel. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.watch.expectSign(undefined);
    this.post.forget();
  }

  async #drive(): Promise<void> {
    let task = this.#engine.store.require(this.#id);
    const due = (): Step | undefined =>
      this.#isClosed ? undefined : nextStep(task, this.isAdmitted && this.#urgentJobs === 0);
    for (let step = due(); step; step = due()) {
      this.#pitching = new AbortController();
      const { signal } = this.#pitching;
      try {
        await takeStep(step, task, {
          engine: this.#engine,
          post: this.post,
          signal,
          progress: (text) => this.#show(text),
        });
        if (step !== "pendingCleanup") this.problem = undefined;
        this.#forgetTrouble();
      } catch (error) {
        // A command that aborted it is in line.
        if (this.#isClosed || (step === "pitch" && signal.aborted)) return;
        this.problem = toProblem(error);
        // Neither a full disk nor an upgrade, which takes vx's own files away for a while, is the task's failure.
        if (step === "pendingCleanup" || this.problem.code === "disk_full" || installed() !== "same") throw error;
        const { code, message, hint } = this.problem;
        this.#engine.store.apply(task.id, { type: "failed", cause: code, reason: `${message}\n${hint}` });
      }
      task = this.#engine.store.require(this.#id);
      if (step === "send") this.#isReleased = false;
      if (step === "pitch") this.activity = null;
      if (task.state.status !== "queued") this.isAdmitted = false;
      this.watch.expectSign(task);
    }
    await this.#rest(task);
  }

  async #rest(task: Task): Promise<void> {
    if (!isActive(task)) this.activity = null;
    if (task.state.status !== "queued") this.isAdmitted = false;
    if (task.state.status !== "running") this.watch.expectSign(task);
    const question = questionOf(task);
    if (task.attachedBy) {
      if (!isRunning(task.attachedBy)) this.enqueue((latest) => this.takeBack(latest));
      else this.#after(ATTACH_CHECK, () => this.enqueue());
    } else if (question?.kind === "model") {
      const wait = question.until - Date.now();
      if (wait > 0) this.#after(Math.min(wait, CLOCK_CHECK), () => this.enqueue());
      else this.enqueue((latest) => resumeOnModel(this.#engine, latest));
    }
    if (!this.#isReleased && !isMidTurn(task) && !isClosed(task)) {
      this.#isReleased = true;
      await this.post.release(task);
    }
  }

  #retryLater(error: unknown): void {
    const task = this.#engine.store.get(this.#id);
    if (!task || this.#isClosed) return;
    this.#engine.log.problem(`Task ${this.#id} is held up, and will be tried again`, error);
    const problem = toProblem(error);
    this.#show(`held up: ${problem.message}`);
    this.#after(this.#retryDelay, () => this.catchUp());
    this.#retryDelay = Math.min(this.#retryDelay * 2, LAST_RETRY);
    if (this.#retryDelay === LAST_RETRY && isActive(task)) this.#reportHoldUp(problem);
  }

  /** A task that cannot move on never settles, so nothing else would wake its commander. */
  #reportHoldUp({ message, hint }: Problem): void {
    if (this.#isHoldUpTold) return;
    const notice = { what: "is held up. vx keeps trying.", detail: message, next: hint };
    try {
      this.#engine.store.apply(this.#id, { type: "announced", notice });
      this.#isHoldUpTold = true;
    } catch (error) {
      this.#engine.log.problem(`Could not report that task ${this.#id} is held up`, error);
    }
  }

  #forgetTrouble(): void {
    this.#retryDelay = FIRST_RETRY;
    this.#isHoldUpTold = false;
  }

  #after(milliseconds: number, action: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, milliseconds);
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
