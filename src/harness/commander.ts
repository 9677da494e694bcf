import type { Environment } from "../base/environment.ts";
import type { Relative } from "../process/ancestry.ts";
import type { Screen } from "../terminal/multiplexer.ts";

/** What a harness sets in the environment of the commands that it runs. It may have leaked from an outer harness. */
export interface EnvMarker {
  /** Null if the harness does not set one. */
  session: string | null;
  /** The harness's process, if it sets that. */
  pid?: number;
  model?: string;
}

/** Recognises a harness from a command's variables and ancestors. Every command uses it, so it must be cheap. */
export interface CommanderDetector {
  marker(env: Environment): EnvMarker | undefined;
  /** Whether a process is this harness's program. */
  isProgram(process: Relative): boolean;
  /** Whether this is a run with no next turn, which would not exit while a hook waits for a wake. */
  isHeadless?(env: Environment): boolean;
}

/** The stored fields that an adapter needs to reach a commander's session. */
export interface SessionAddress {
  session: string | null;
  pathVariables: Environment;
  /** The path of the harness's program, if the adapter recorded it. */
  program: string | null;
}

export interface SessionInfo {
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

/** The text of one batch of wakes. The id is letters and digits. */
export interface InboxMessage {
  id: string;
  text: string;
}

/** `queued` waits behind the commander's turn. `absent` never arrived or was cancelled. */
export type MessageStatus = "delivered" | "queued" | "absent";

export type PostResult =
  | { kind: "delivered" | "accepted" }
  /** `refused` certainly did not arrive, so another route may be tried. `unsure` may have. */
  | { kind: "refused" | "unsure" | "gone"; reason: string };

/** A way to give a session a message from outside. */
export interface Inbox {
  /** Posting the same id again never makes a second message. */
  post(address: SessionAddress, message: InboxMessage): Promise<PostResult>;
  /** Throws if the harness cannot be asked. */
  check(address: SessionAddress, id: string): Promise<MessageStatus>;
  /** Cancels a message if it is still queued, and returns its final status. */
  cancel(address: SessionAddress, id: string): Promise<MessageStatus>;
  /** Calls back when a post or a check may turn out differently than before. */
  watch?(address: SessionAddress, onChange: () => void): () => void;
}

/** `editor` is the text in the editor, with `[pasted N]` for a paste of N lines that is shown collapsed. */
export type ScreenState = { kind: "idle" | "working"; editor: string } | { kind: "dialog" };

/** The part of an adapter that finds and wakes commanders. Any commander can also be woken by `vx sentinel await`. */
export interface CommanderAdapter {
  /** Describes the caller's session. `harnessProcess` is the caller's nearest ancestor that is this harness, if any. */
  describeSession(
    marker: EnvMarker,
    pathVariables: Environment,
    harnessProcess: Relative | undefined,
  ): Promise<SessionInfo>;
  inbox?: Inbox;
  /** vx types only into harnesses that implement this. Anything that is not clearly an editor is a `dialog`. */
  readScreen?(screen: Screen): ScreenState;
  /** Whether a UI with this terminal title shows the session. Undefined if unknown. */
  hasTitle?(address: SessionAddress, title: string): Promise<boolean | undefined>;
  isDeleted?(address: SessionAddress): Promise<boolean>;
  model?(address: SessionAddress): Promise<string | undefined>;
}
