import type { Environment } from "../base/environment.ts";

export interface Wake {
  /** Identifies the event that the wake reports: offering the same event again gives the same id. */
  id: string;
  /** What it is about, such as a task's id. A subject has one wake at most. */
  subject: string;
  projectId: string;
  /**
   * Null for work dispatched from a plain terminal. Only `notify` and a plain `vx sentinel await` then receive the
   * wake.
   */
  commander: string | null;
  /** One line, for `notify` and `status`. */
  headline: string;
  /** About 1 KB. Text that vx did not write is quoted. */
  text: string;
  createdAt: number;
  /** The dispatcher's path variables, used to run `notify` when there is no commander. */
  pathVariables?: Environment;
}

export type HeldWake = Omit<Wake, "text" | "pathVariables"> & Hold;

/** Why a wake has not been delivered yet. */
export interface Hold {
  reason: string;
  /** It will arrive with no help from the person, so they are not notified. */
  isAttended?: boolean;
}
