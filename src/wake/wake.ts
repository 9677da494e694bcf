import type { Environment } from "../base/environment.ts";

export interface Wake {
  /** Stable: the same news always has the same id, and other news never does. */
  id: string;
  /** What it is about, such as a task's id. A subject has one wake at most. */
  subject: string;
  projectId: string;
  /** Null for work dispatched from a plain terminal: then only `notify` and a plain `vx sentinel await` hear of it. */
  commander: string | null;
  /** One line, for `notify` and `status`. */
  headline: string;
  /** About 1 KB, with others' words quoted. */
  text: string;
  createdAt: number;
  /** The places of the caller whose work it is, for `notify` where there is no commander. */
  places?: Environment;
}

export type HeldWake = Omit<Wake, "text" | "places"> & Hold;

/** Why a wake still waits. */
export interface Hold {
  reason: string;
  /** It will arrive with no help from the person, so they are not notified. */
  isAttended?: boolean;
}
