import { backOff } from "../base/back-off.ts";
import { toProblem } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import { SerialQueues } from "../base/queue.ts";
import type { Notice } from "../wake/owed-wake.ts";

const RETRY = { first: 500, longest: 60_000 };
/** The commander is told after this many failures in a row, which take about half a minute. */
const TELL_AFTER = 6;

interface Trouble {
  failures: number;
  isTold: boolean;
  timer?: NodeJS.Timeout;
}

/** Runs the jobs of one task or campaign, in order within each lane, and tries those that fail again. */
export abstract class Runner {
  readonly #name: string;
  readonly #log: Log;
  readonly #lanes = new SerialQueues();
  readonly #troubles = new Map<string, Trouble>();

  constructor(name: string, log: Log) {
    this.#name = name;
    this.#log = log;
  }

  /** Owes the commander a wake. Work that cannot move on never settles, so nothing else would wake it. */
  protected abstract announce(notice: Notice): void;

  protected inLane<Result>(lane: string, job: () => Promise<Result> | Result): Promise<Result> {
    return this.#lanes.run(lane, job);
  }

  /** Calls `retry` after a pause that grows with each failure of this job. */
  protected retryLater(job: string, error: unknown, retry: () => void): void {
    this.#log.problem(`${this.#name} is held up at "${job}", which will be tried again`, error);
    const trouble = this.#troubles.get(job) ?? { failures: 0, isTold: false };
    this.#troubles.set(job, trouble);
    clearTimeout(trouble.timer);
    trouble.timer = setTimeout(retry, backOff(trouble.failures++, RETRY));
    if (trouble.isTold || trouble.failures <= TELL_AFTER) return;
    const { message, hint } = toProblem(error);
    try {
      this.announce({ what: "is held up. vx keeps trying.", detail: message, next: hint });
      trouble.isTold = true;
    } catch (cause) {
      this.#log.problem(`Could not report that ${this.#name} is held up`, cause);
    }
  }

  /** The job has made progress, so its next failure counts as its first. A retry that is due still happens. */
  protected resetBackOff(job: string): void {
    const trouble = this.#troubles.get(job);
    if (trouble) Object.assign(trouble, { failures: 0, isTold: false });
  }

  protected cancelRetry(job: string): void {
    clearTimeout(this.#troubles.get(job)?.timer);
    this.#troubles.delete(job);
  }
}
