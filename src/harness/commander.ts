import type { Environment } from "../base/environment.ts";
import type { Relative } from "../process/ancestry.ts";
import type { Screen } from "../terminal/multiplexer.ts";

/** What a harness leaves in the environment of the commands that it runs. It may have leaked from an outer harness. */
export interface Mark {
  /** Null where the harness does not say. */
  session: string | null;
  /** The harness's process, where it says. */
  pid?: number;
  model?: string;
}

/** The part of a harness's commander side that every command needs. It is cheap to load and to call. */
export interface CommanderSigns {
  mark(env: Environment): Mark | undefined;
  /** Whether a process is this harness's program. */
  isProgram(process: Relative): boolean;
  /** Whether this is a run with no next turn, which would not exit while a hook waits for a wake. */
  isHeadless?(env: Environment): boolean;
}

/** Where a commander is, as stored. */
export interface Seat {
  session: string | null;
  places: Environment;
  /** The harness's program, where the adapter keeps it. */
  program: string | null;
}

export interface Seating {
  /** The session that the person talks to, which for a subagent is not the caller's own. */
  session: string | null;
  /** The process that ran the command serves many UIs and outlives them. */
  isShared: boolean;
  /** Why the harness's inbox would not reach this commander, if it would not. */
  noInbox: string | null;
  program?: string;
  /** A file that the harness keeps only while the session is open somewhere. */
  openMark?: string;
}

/** Every wake that goes together. The id is letters and digits. */
export interface Letter {
  id: string;
  text: string;
}

/** `queued` waits behind the commander's turn. `absent` never arrived or was cancelled. */
export type Fate = "delivered" | "queued" | "absent";

export type Posted =
  | { kind: "delivered" | "accepted" }
  /** `refused` certainly did not arrive, so another route may be tried. `unsure` may have. */
  | { kind: "refused" | "unsure" | "gone"; reason: string };

/** A way to give a session a message from outside. */
export interface Inbox {
  /** Posting the same id again never makes a second message. */
  post(seat: Seat, letter: Letter): Promise<Posted>;
  /** Throws if the harness cannot be asked. */
  check(seat: Seat, id: string): Promise<Fate>;
  /** Takes a letter back if it is still queued, and says what became of it. */
  recall(seat: Seat, id: string): Promise<Fate>;
  /** Calls back when a post or a check may turn out differently than before. */
  watch?(seat: Seat, onChange: () => void): () => void;
}

/** `editor` is the text in the editor, with `[pasted N]` for a paste of N lines that is shown collapsed. */
export type ScreenState = { kind: "idle" | "working"; editor: string } | { kind: "dialog" };

/** The part of an adapter that finds and wakes commanders. Any commander can also be woken by `vx sentinel await`. */
export interface CommanderAdapter {
  /** `host` is the nearest of the caller's ancestors that is this harness, if any is. */
  seat(mark: Mark, places: Environment, host: Relative | undefined): Promise<Seating>;
  inbox?: Inbox;
  /** Only a harness that has this is ever typed into. Whatever is not plainly an editor is a `dialog`. */
  readScreen?(screen: Screen): ScreenState;
  /** Whether a UI with this terminal title shows the session. Undefined if that cannot be told. */
  hasTitle?(seat: Seat, title: string): Promise<boolean | undefined>;
  isDeleted?(seat: Seat): Promise<boolean>;
  model?(seat: Seat): Promise<string | undefined>;
}
