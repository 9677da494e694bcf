import { setTimeout as delay } from "node:timers/promises";
import type { Log } from "../../base/log.ts";
import { SerialQueues } from "../../base/queue.ts";
import { Git } from "../../git/git.ts";
import { readStatus } from "../../git/status.ts";
import type { CampSource } from "../../host/camps.ts";
import type { CallControl } from "../../host/host.ts";
import { type CampStorage, prepareCamp } from "./prepare.ts";
import { type CampRecord, withoutSetupFiles } from "./records.ts";
import { isCampRepository, repairIndex } from "./repository.ts";

/** Hands out camps in which no soldier has been, and keeps spare ones ready. A camp is used once, and then removed. */
export class Pool {
  readonly #storage: CampStorage;
  readonly #log: Log;
  /** The camps that a call is using now, though no task holds them yet. */
  readonly #taken = new Set<CampRecord>();
  readonly #preparing = new Map<CampRecord, { done: Promise<void>; stop: AbortController }>();
  readonly #rounds = new SerialQueues();
  /** Aborted to end the background work of a project. */
  readonly #stops = new Map<string, AbortController>();

  constructor(storage: CampStorage, log: Log) {
    this.#storage = storage;
    this.#log = log;
  }

  /**
   * Calls `use` with a camp that is ready at the source's commit: the best spare that `fits`, or a new one. Unless
   * `use` gives it a holder, the camp is then removed.
   */
  async withCamp<Result>(
    source: CampSource,
    { fits = () => true, ...control }: CallControl & { fits?(spare: CampRecord): boolean },
    use: (record: CampRecord) => Promise<Result> | Result,
  ): Promise<Result> {
    const record = await this.#take(source, fits, control);
    try {
      await prepareCamp(this.#storage, record, source, control);
      control.signal?.throwIfAborted();
      return await use(record);
    } finally {
      this.#taken.delete(record);
      if (record.holder === null) this.remove(record);
    }
  }

  remove(record: CampRecord): void {
    const { records, trash } = this.#storage;
    trash.add(record.path);
    records.remove(record);
  }

  /** Brings `count` spares to the source's commit, one at a time and at low priority, and removes any others. */
  prepareSpares(source: CampSource, count: number, warm: (path: string) => Promise<void>): Promise<void> {
    const { project } = source;
    const stop = this.#stops.get(project) ?? new AbortController();
    this.#stops.set(project, stop);
    return this.#rounds.run(project, async () => {
      for (let index = 0; index < count && !stop.signal.aborted; index++) {
        const record = this.#spares(project)[index] ?? this.#storage.records.add(project);
        await this.#inBackground(record, async (signal) => {
          if (await this.#setAsideIfTouched(record, source)) return;
          await prepareCamp(this.#storage, record, source, { background: true, signal });
        });
        if (this.#isSpare(record) && record.isReady) await warm(record.path);
      }
      for (const record of this.#spares(project).slice(count)) await this.#removeSpare(record, source);
      if (count > 0 && !stop.signal.aborted) await this.#refreshIndexes(source);
    });
  }

  /** Ends the background work of one project, or of all. */
  async stop(project?: string): Promise<void> {
    for (const id of project ? [project] : [...this.#stops.keys()]) {
      this.#stops.get(id)?.abort();
      this.#stops.delete(id);
      for (const [record, { stop }] of this.#preparing) if (record.project === id) stop.abort();
      await this.#rounds.finished(id);
    }
  }

  async clear(project: string): Promise<void> {
    await this.stop(project);
    for (const record of this.#spares(project)) this.remove(record);
  }

  async #take(source: CampSource, fits: (spare: CampRecord) => boolean, control: CallControl): Promise<CampRecord> {
    const { signal, progress } = control;
    signal?.throwIfAborted();
    const record = this.#spares(source.project).find(fits) ?? this.#storage.records.add(source.project);
    this.#taken.add(record);
    // A set-up that is under way finishes sooner than a new one would.
    const preparing = this.#preparing.get(record);
    if (preparing && source.setup && !record.isReady) progress?.("Waiting for a spare camp's set-up");
    const stop = (): void => preparing?.stop.abort();
    signal?.addEventListener("abort", stop);
    await preparing?.done;
    signal?.removeEventListener("abort", stop);
    if (!(await this.#setAsideIfTouched(record, source))) return record;
    this.#taken.delete(record);
    return this.#take(source, fits, control);
  }

  async #removeSpare(record: CampRecord, source: CampSource): Promise<void> {
    await this.#inBackground(record, async () => void (await this.#setAsideIfTouched(record, source)));
    if (this.#isSpare(record)) this.remove(record);
  }

  /** Someone may have found a spare and worked in it. It then holds itself, until the sentinel has rescued that work. */
  async #setAsideIfTouched(record: CampRecord, { env }: CampSource): Promise<boolean> {
    if (record.holder !== null) return true;
    if (!record.isReady || !isCampRepository(record.path)) return false;
    const git = new Git(record.path, env);
    const status = await repairIndex(git)
      .then(() => readStatus(git))
      .catch(() => undefined);
    const isUntouched = status?.head === record.commit && withoutSetupFiles(record, status.dirty).length === 0;
    // One that git cannot read, as after its mirror was deleted, is made afresh.
    if (!status) this.#storage.records.update(record, { isReady: false });
    else if (!isUntouched) this.#storage.records.update(record, { holder: record.id });
    return record.holder !== null;
  }

  async #inBackground(record: CampRecord, job: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    if (!this.#isSpare(record)) return;
    const stop = new AbortController();
    const done = job(stop.signal)
      .catch((error) => {
        // The dispatch that takes this camp tries again, and reports the cause to someone who can act on it.
        if (!stop.signal.aborted) this.#log.problem("Could not prepare a spare camp", error);
      })
      .then(() => void this.#preparing.delete(record));
    this.#preparing.set(record, { done, stop });
    await done;
  }

  /** git reads every file that is as new as the index, at each status, until the index is written in a later second. */
  async #refreshIndexes({ project, env }: CampSource): Promise<void> {
    await delay(1010 - (Date.now() % 1000));
    for (const record of this.#spares(project).filter(({ isReady }) => isReady)) {
      await this.#inBackground(record, () => new Git(record.path, env).attempt(["update-index", "-q", "--refresh"]));
    }
  }

  #isSpare(record: CampRecord): boolean {
    return record.holder === null && !this.#taken.has(record) && this.#storage.records.exists(record);
  }

  /** The nearest to ready first. One that was left half made is removed, as a git command may still be writing in it. */
  #spares(project: string): CampRecord[] {
    const idle = this.#storage.records.of(project).filter((record) => this.#isSpare(record));
    const halfMade = idle.filter((record) => !record.isReady && !this.#preparing.has(record));
    for (const record of halfMade) this.remove(record);
    return idle.filter((record) => !halfMade.includes(record)).sort((a, b) => Number(b.isReady) - Number(a.isReady));
  }
}
