import { setImmediate as nextTurn } from "node:timers/promises";
import type { Camps } from "../camp/camps.ts";
import type { Ground } from "../camp/ground.ts";
import type { Configs } from "../config/configs.ts";
import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";
import { Batch, type BatchTools, type Offer } from "./batch.ts";
import { runChecks } from "./checks.ts";
import { Journal } from "./journal.ts";
import { type LandOptions, type Outcome, refusal } from "./outcome.ts";

export interface QueueDeps {
  home: string;
  log: Log;
  configs: Configs;
  camps: Camps;
}

export interface Submission extends Omit<Offer, "settle">, LandOptions {
  ground: Ground;
  base: string;
}

/** The outcome, and the head that it is about. */
export interface Result {
  outcome: Outcome;
  head: string | undefined;
}

type Entry = Submission & Offer;

const WAITING = "Waiting in the merge queue";

/** One queue for each repository. What waits together for the same base goes as one batch. */
export class MergeQueue {
  readonly changed = new Listeners();
  readonly journal: Journal;
  readonly #deps: QueueDeps;
  readonly #lines = new Map<string, Entry[]>();
  /** The repositories in which a batch is under way. */
  readonly #serving = new Set<string>();
  readonly #steps = new Map<Entry, string>();

  constructor(deps: QueueDeps) {
    this.#deps = deps;
    this.journal = new Journal(deps);
  }

  get busy(): boolean {
    return this.#lines.size > 0;
  }

  list(projectId: string): { id: string; step: string }[] {
    return [...this.#steps].flatMap(([{ id, ground }, step]) =>
      ground.project.id === projectId ? [{ id, step }] : [],
    );
  }

  /** It never rejects. Once the caller has recorded a landing, it removes `id` from the journal. */
  submit(submission: Submission): Promise<Result> {
    const { ground, signal } = submission;
    const repository = ground.project.commonDir;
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
      const line = this.#lines.get(repository);
      this.#steps.set(entry, WAITING);
      this.changed.emit();
      if (this.#serving.has(repository)) submission.progress?.(WAITING);
      if (line) line.push(entry);
      else void this.#serve(repository, [entry]);
    });
  }

  async #serve(repository: string, line: Entry[]): Promise<void> {
    this.#lines.set(repository, line);
    for (await nextTurn(); line[0]; await nextTurn()) {
      const first = line[0];
      const batch = line.filter((entry) => batchKey(entry) === batchKey(first));
      line.splice(0, line.length, ...line.filter((entry) => !batch.includes(entry)));
      this.#serving.add(repository);
      await this.#run(first, batch).catch((error) => {
        for (const entry of batch) entry.settle(refusal(error));
      });
      this.#serving.delete(repository);
    }
    this.#lines.delete(repository);
  }

  async #run({ ground, base }: Entry, batch: Entry[]): Promise<void> {
    // Not the last good configuration: work must not land past a check that the person has just mistyped.
    const configured = this.#deps.configs.get(ground.project, ground.env).checks;
    const progress = (text: string) => {
      for (const entry of batch) entry.progress?.(text);
    };
    const everyoneLeft = new AbortController();
    const leave = () => batch.every((entry) => entry.signal?.aborted) && everyoneLeft.abort(batch[0]?.signal?.reason);
    for (const { signal } of batch) signal?.addEventListener("abort", leave);
    leave();
    const options = { progress, signal: everyoneLeft.signal };
    const check: BatchTools["check"] = (commit, checks) => runChecks(this.#deps, ground, commit, checks, options);

    progress(`Rebasing onto ${base}`);
    const tools = { ground, base, progress, journal: this.journal, configured, check };
    await new Batch(tools).run(batch);
    for (const { signal } of batch) signal?.removeEventListener("abort", leave);
    this.#deps.camps.tendSoon(ground.project.id);
  }
}

function batchKey({ ground, base }: Entry): string {
  return JSON.stringify([ground.project.id, base]);
}
