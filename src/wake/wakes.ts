import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";

export interface Wake {
  /** Stable: the same news always has the same id, and other news never does. */
  id: string;
  /** What it is about, such as a task's id. A subject has one wake at most. */
  subject: string;
  projectId: string;
  /** Null for work dispatched from a plain terminal: then only the `notify` command hears of it. */
  commander: string | null;
  /** One line, for `notify` and `status`. */
  headline: string;
  /** About 1 KB, with others' words quoted. */
  text: string;
  createdAt: number;
}

export interface HeldWake {
  id: string;
  subject: string;
  projectId: string;
  commander: string | null;
  headline: string;
  createdAt: number;
  /** Why it has not been delivered. */
  reason: string;
}

/**
 * Delivers wakes. The owner of a subject keeps the wake that it owes in its own record, in the same write as the change
 * that caused it, and offers it here after that write and again at each start.
 */
export class Wakes {
  readonly changed = new Listeners();

  constructor(_deps: { home: string; log: Log }) {}

  /** Replaces the subject's wake; offering the same id again changes nothing. `delivered` must record that durably. */
  offer(_wake: Wake, _delivered: () => void): void {} // SEAM

  /** The subject's wake is no longer news. Also cancels one that waits in the commander's queue. */
  withdraw(_subject: string): void {} // SEAM

  held(_projectId?: string): HeldWake[] {
    return []; // SEAM
  }

  /** Called once, after every owner has offered its wakes. */
  start(): void {}

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return false;
  }
}
