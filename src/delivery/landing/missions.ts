import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import type { Camp } from "../../camp/camp.ts";
import type { Git } from "../../git/git.ts";
import { branchRef, isAncestor } from "../../git/refs.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import type { Environments } from "../../project/environments.ts";
import { isClosed, type Task, type TaskState } from "../../task/task.ts";
import type { Tasks } from "../../task/tasks.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import { commitsChange } from "./change.ts";
import { landedNotice, notLandedNotice, repairPrompt, whyNotLanded } from "./messages.ts";
import { type Landed, type LandingFailure, type LandingOutcome, type LandOptions, refusal } from "./outcome.ts";
import {
  changedError,
  landableCamp,
  landableHead,
  landsByItself,
  MAX_REPAIRS,
  NOTE_KEY,
  type Note,
  noteOf,
} from "./policy.ts";
import type { MergeQueue, QueueDeps } from "./queue.ts";
import type { Yolo } from "./yolo.ts";

export interface MissionDeps extends QueueDeps {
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

const RECOVERY_PATIENCE = 3000;

interface Flight {
  callers: LandingCaller[];
  /** vx itself sends a setback to the soldier. A campaign does its own. */
  repairs: boolean;
  report?: Promise<LandingReport>;
}

/** Takes missions through the merge queue: those that someone lands, those that come back repaired, and yolo's. */
export class Missions {
  readonly #deps: MissionDeps;
  readonly #queue: MergeQueue;
  readonly #yolo: Yolo;
  readonly #flights = new Map<string, Flight>();
  readonly #exemptions: ((task: Task) => boolean)[] = [];
  /** States whose landing failed in a way that could not even be recorded, as on a full disk. */
  readonly #abandoned = new WeakSet<TaskState>();
  #recovery: Promise<unknown> = Promise.resolve();
  #ready = this.#recovery;

  constructor(deps: MissionDeps, queue: MergeQueue, yolo: Yolo) {
    this.#deps = deps;
    this.#queue = queue;
    this.#yolo = yolo;
  }

  /** Resolves once the landings that a crash cut short are in their tasks' records, or are taking long to finish. */
  get ready(): Promise<unknown> {
    return this.#ready;
  }

  get busy(): boolean {
    return this.#flights.size > 0;
  }

  start(): void {
    const { tasks, environments, log } = this.#deps;
    // "Done, now land it" is no news while vx is about to land it.
    tasks.holdWakes((task) => this.#isDue(task));
    tasks.changed.add((task, before) => task.state !== before?.state && this.#onChange(task));
    environments.learned.add(() => this.reconsider());
    const interrupted = this.#queue.journal.ids().flatMap((id) => tasks.find(id) ?? []);
    this.#recovery = Promise.all(
      interrupted.map((task) =>
        this.#recover(task).catch((error) => log.problem(`Could not finish landing task ${task.id}`, error)),
      ),
    );
    this.#ready = Promise.race([this.#recovery, delay(RECOVERY_PATIENCE, undefined, { ref: false })]);
    setImmediate(() => this.reconsider());
  }

  /** Starts each landing that is due, and lets go of the wakes of those that no longer are. */
  reconsider(): void {
    for (const task of this.#deps.tasks.open()) {
      if (task.state.status === "done") this.#deps.tasks.reofferWake(task.id);
      this.#consider(task);
    }
  }

  /** Never rejects. A task that is in the queue already is not put there twice. */
  land(
    id: string,
    by: { caller?: LandingCaller; repairs: boolean },
    options: LandOptions = {},
  ): Promise<LandingReport> {
    const flight = this.#flights.get(id) ?? { callers: [], repairs: by.repairs };
    if (by.caller) flight.callers.push(by.caller);
    this.#flights.set(id, flight);
    flight.report ??= this.#fly(id, flight, options)
      .catch((error) => {
        this.#deps.log.problem(`Could not land task ${id}`, error);
        const state = this.#deps.tasks.find(id)?.state;
        if (state) this.#abandoned.add(state);
        setImmediate(() => this.reconsider());
        return { outcome: refusal(error) };
      })
      .finally(() => this.#flights.delete(id));
    return flight.report;
  }

  note(id: string, change: Partial<Note>): void {
    const { tasks } = this.#deps;
    tasks.note(id, NOTE_KEY, { ...noteOf(tasks.get(id)), ...change });
  }

  /** Keeps some tasks from landing by themselves. */
  exempt(isExempt: (task: Task) => boolean): void {
    this.#exemptions.push(isExempt);
  }

  #isDue(task: Task): boolean {
    if (task.state.status !== "done" || !landsByItself(task, this.#yolo.since(task.projectId))) return false;
    if (this.#abandoned.has(task.state) || this.#exemptions.some((isExempt) => isExempt(task))) return false;
    // Checks may need the dispatcher's keys, which a sentinel that has restarted lacks until their next command.
    return this.#deps.tasks.environment(task) !== undefined && this.#earlier(task).every((other) => this.#isDue(other));
  }

  #consider(task: Task): void {
    if (!this.#flights.has(task.id) && this.#isDue(task)) void this.land(task.id, { repairs: true });
  }

  #onChange(task: Task): void {
    const { state } = task;
    const isCalledOff = state.status === "queued" || (state.status === "interrupted" && state.stopped);
    if (isCalledOff && noteOf(task).awaited) this.note(task.id, { awaited: false, repairs: 0 });
    if (isClosed(task)) setImmediate(() => this.reconsider());
    else this.#consider(task);
  }

  /** The open tasks whose commits this one started on. */
  #earlier(task: Task): Task[] {
    return task.after
      .flatMap((id) => this.#deps.tasks.find(id) ?? [])
      .filter((other) => other.work && !isClosed(other));
  }

  async #fly(id: string, flight: Flight, options: LandOptions): Promise<LandingReport> {
    const { tasks, camps } = this.#deps;
    await this.#recovery;
    const task = tasks.get(id);
    if (task.state.status === "landed") return { outcome: landedBefore(task, task.state.commit), already: true };
    let camp: Camp;
    try {
      camp = landableCamp(task);
    } catch (error) {
      return { outcome: refusal(error) };
    }

    const own = tasks.context(task);
    const context: ProjectContext = { ...own, env: flight.callers[0]?.env ?? options.env ?? own.env };
    const readHead = async (): Promise<string> => {
      // Asked before and after, as a camp that is struck may serve another task at once.
      landableCamp(tasks.get(id));
      const facts = await camps.inspect(context, camp);
      const latest = tasks.get(id);
      const head = landableHead(latest, landableCamp(latest), facts);
      // Only someone's own command lands commits that were added by hand.
      if (flight.callers.length === 0 && head !== latest.work?.head) throw changedError(id);
      return head;
    };
    const { outcome, head } = await this.#queue.submit({
      ...options,
      id,
      context,
      base: camp.base,
      after: () => this.#earlier(task).map((other) => other.id),
      read: async () => commitsChange(gitOf(context), await readHead(), camp),
      async confirm(change) {
        if ((await readHead()) !== change.head) throw changedError(id);
      },
      progress(text) {
        for (const listener of [options, ...flight.callers]) listener.progress?.(text);
      },
    });

    const isHeard = () => flight.callers.some(({ signal }) => !signal?.aborted);
    if (outcome.result === "landed") {
      await this.#record(
        task,
        outcome.landed,
        head ?? "",
        isHeard() ? undefined : landedNotice(id, outcome, task.result),
      );
      return { outcome };
    }
    // If it has moved on meanwhile, whatever comes next tells its own news.
    if (tasks.get(id).state !== task.state) setImmediate(() => this.reconsider());
    if (!flight.repairs || tasks.get(id).state !== task.state) return { outcome };
    const isBehind = outcome.result === "refused" && outcome.problem.code === "follows_unlanded";
    return isBehind ? this.#waitBehind(task, outcome) : this.#followUp(task, context, outcome, isHeard);
  }

  /** A task that was landed together with one that is now being repaired follows that one in. */
  #waitBehind(task: Task, outcome: LandingFailure): LandingReport {
    const waits = this.#earlier(task).every((other) => noteOf(other).awaited);
    if (waits) this.note(task.id, { awaited: true });
    setImmediate(() => this.reconsider());
    return { outcome, waits };
  }

  /** Sends a setback to the soldier, or leaves the task to its commander. */
  async #followUp(
    task: Task,
    context: ProjectContext,
    setback: LandingFailure,
    isHeard: () => boolean,
  ): Promise<LandingReport> {
    const { tasks, camps, log } = this.#deps;
    const { id, camp, startPoint } = task;
    const base = startPoint.base;
    const { repairs } = noteOf(task);
    let outcome = setback;
    if (outcome.result === "check_failed" && startPoint.changes && (await camps.hasChanges(context))) {
      const message = `${whyNotLanded(outcome, base).message} It was made on top of your uncommitted changes, which were not checked with it.`;
      outcome = refusal(new VxError("check_failed", message, { hint: "Commit your changes, then land it again." }));
    }
    if (outcome.result !== "refused" && repairs < MAX_REPAIRS && camp) {
      this.note(id, { repairs: repairs + 1, awaited: true });
      try {
        await tasks.prompt(id, repairPrompt(outcome, camp, await carriesOthers(gitOf(context), camp)), "vx");
        // A quick soldier may be done again before this flight is over.
        setImmediate(() => this.reconsider());
        return { outcome, repair: repairs + 1 };
      } catch (error) {
        log.problem(`Could not send task ${id} back to its soldier`, error);
      }
    }
    if (!isHeard()) tasks.announce(id, notLandedNotice(id, outcome, base, repairs));
    this.note(id, { awaited: false, triedAt: task.changedAt });
    setImmediate(() => this.reconsider());
    return { outcome };
  }

  async #record(task: Task, landed: Landed, head: string, notice?: Notice): Promise<void> {
    const { tasks, log } = this.#deps;
    this.note(task.id, { landed, awaited: false });
    const from = landed.from === landed.to ? undefined : landed.from;
    await tasks.markLanded(task.id, { commit: landed.to, from, head, notice }).catch((error) => {
      if (tasks.get(task.id).state.status !== "landed") throw error;
      log.problem(`Could not strike the camp of task ${task.id}`, error);
    });
    this.#queue.journal.remove(task.id);
  }

  async #recover(task: Task): Promise<void> {
    const { tasks } = this.#deps;
    const intent = await this.#queue.journal.recover(tasks.context(task), task.id);
    const { status } = tasks.get(task.id).state;
    if (!intent || (status !== "done" && status !== "shipped")) return this.#queue.journal.remove(task.id);
    const notice = landedNotice(task.id, { result: "landed", landed: intent.landed, checks: [] }, task.result);
    await this.#record(task, intent.landed, intent.head, { ...notice, detail: undefined });
  }
}

/** Whether a task's branch still holds what it started on top of, which the base does not have in that form. */
async function carriesOthers(git: Git, { base, baseCommit, branch }: Camp): Promise<boolean> {
  const [inBranch, inBase] = await Promise.all(
    [branch, base].map((name) => isAncestor(git, baseCommit, branchRef(name))),
  );
  return inBranch === true && !inBase;
}

function landedBefore(task: Task, commit: string): LandingOutcome {
  const landed = noteOf(task).landed ?? { base: task.startPoint.base, from: commit, to: commit };
  return { result: "landed", landed, checks: [] };
}
