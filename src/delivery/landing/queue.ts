import { setImmediate as nextTurn } from "node:timers/promises";
import { Listeners } from "../../base/listeners.ts";
import type { Log } from "../../base/log.ts";
import type { Camps } from "../../camp/camps.ts";
import type { Configs } from "../../config/configs.ts";
import type { ProjectContext } from "../../project/context.ts";
import { Batch, type BatchTools, type Offer } from "./batch.ts";
import { Journal } from "./journal.ts";
import { type LandingOutcome, type LandOptions, refusal } from "./outcome.ts";

export interface QueueDeps {
  home: string;
  log: Log;
  configs: Configs;
  camps: Camps;
}

export interface Submission extends Omit<Offer, "settle" | "checks">, LandOptions {
  context: ProjectContext;
  base: string;
  /** The base's present name. It is asked for in the queue, so that what was submitted together stays together. */
  findBase?(): Promise<string>;
}

/** The outcome, and the head that it is about. */
export interface Result {
  outcome: LandingOutcome;
  head: string | undefined;
}

type Entry = Submission & Offer;

const WAITING = "Waiting in the merge queue";

/** One queue for each repository. What waits together for the same base goes as one batch. */
export class MergeQueue {
  readonly changed = new Listeners();
  readonly journal: Journal;
  readonly #deps: QueueDeps;
  readonly #waiting = new Map<string, Entry[]>();
  /** The repositories in which a batch is under way. */
  readonly #serving = new Set<string>();
  readonly #steps = new Map<Entry, string>();

  constructor(deps: QueueDeps) {
    this.#deps = deps;
    this.journal = new Journal(deps);
  }

  get busy(): boolean {
    return this.#waiting.size > 0;
  }

  list(projectId: string): { id: string; step: string }[] {
    return [...this.#steps].flatMap(([{ id, context }, step]) =>
      context.project.id === projectId ? [{ id, step }] : [],
    );
  }

  /** It never rejects. Once the caller has recorded a landing, it removes `id` from the journal. */
  submit(submission: Submission): Promise<Result> {
    const { context, signal } = submission;
    const repository = context.project.commonDir;
    return new Promise((resolve) => {
      const entry: Entry = {
        ...submission,
        async confirm(change) {
          signal?.throwIfAborted();
          await submission.confirm?.(change);
        },
        progress: (text) => {
          if (!this.#steps.has(entry)) return;
          this.#steps.set(entry, text);
          this.changed.emit();
          submission.progress?.(text);
        },
        settle: (outcome, change) => {
          this.#steps.delete(entry);
          this.changed.emit();
          resolve({ outcome, head: change?.head });
        },
      };
      const entries = this.#waiting.get(repository);
      this.#steps.set(entry, WAITING);
      this.changed.emit();
      if (this.#serving.has(repository)) submission.progress?.(WAITING);
      if (entries) entries.push(entry);
      else void this.#serve(repository, [entry]);
    });
  }

  async #serve(repository: string, entries: Entry[]): Promise<void> {
    this.#waiting.set(repository, entries);
    for (await nextTurn(); entries[0]; await nextTurn()) {
      const [first, ready] = [entries[0], [...entries]];
      await Promise.all(ready.map(updateBase));
      const batch = ready.filter((entry) => batchKey(entry) === batchKey(first));
      entries.splice(0, entries.length, ...entries.filter((entry) => !batch.includes(entry)));
      this.#serving.add(repository);
      await this.#run(first, batch).catch((error) => {
        for (const entry of batch) entry.settle(refusal(error));
      });
      this.#serving.delete(repository);
    }
    this.#waiting.delete(repository);
  }

  async #run({ context, base }: Entry, batch: Entry[]): Promise<void> {
    // Not the last good configuration: work must not land past a check that the person has just mistyped.
    const configured = this.#deps.configs.get(context.project, context.env).checks;
    const progress = (text: string) => {
      for (const entry of batch) entry.progress?.(text);
    };
    const everyoneLeft = new AbortController();
    const leave = () => batch.every((entry) => entry.signal?.aborted) && everyoneLeft.abort(batch[0]?.signal?.reason);
    for (const { signal } of batch) signal?.addEventListener("abort", leave);
    leave();
    const options = { progress, signal: everyoneLeft.signal };
    const check: BatchTools["check"] = (commit, checks) => this.#deps.camps.runChecks(context, commit, checks, options);

    progress(`Rebasing onto ${base}`);
    const tools = { context, base, progress, journal: this.journal, configured, check };
    await new Batch(tools).run(batch);
    for (const { signal } of batch) signal?.removeEventListener("abort", leave);
    this.#deps.camps.spares.refreshSoon(context.project.id);
  }
}

/** A base that cannot be found keeps its name, and the batch then says what is wrong with it. */
async function updateBase(entry: Entry): Promise<void> {
  entry.base = (await entry.findBase?.().catch(() => undefined)) ?? entry.base;
}

function batchKey({ context, base }: Entry): string {
  return JSON.stringify([context.project.id, base]);
}
