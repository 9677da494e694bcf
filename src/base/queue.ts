import PQueue from "p-queue";

/** Runs the jobs of each key one at a time, in order. Jobs of different keys run side by side. */
export class SerialQueues {
  readonly #queues = new Map<string, PQueue>();

  run<Result>(key: string, job: () => Promise<Result> | Result): Promise<Result> {
    let queue = this.#queues.get(key);
    if (!queue) {
      queue = new PQueue({ concurrency: 1 }).on("idle", () => this.#queues.delete(key));
      this.#queues.set(key, queue);
    }
    // p-queue would start the job inside this call, where the caller may be half-way through a change.
    return queue.add(() => Promise.resolve().then(job));
  }

  isBusy(key: string): boolean {
    return this.#queues.has(key);
  }

  /** Resolves once the jobs that the key has now are finished. */
  async finished(key: string): Promise<void> {
    if (this.isBusy(key)) await this.run(key, () => undefined);
  }
}
