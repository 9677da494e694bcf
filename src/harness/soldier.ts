import type { Environment } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import type { Answer, LogEntry, SoldierEvent } from "./events.ts";
import type { Policy } from "./policy.ts";

/** Everything that an adapter needs to start a soldier, or to find it again. */
export interface SoldierSpec {
  /** Unique to this soldier and stable across sentinel restarts: `<task id>-<number>`. */
  key: string;
  title: string;
  /** A private folder, not yet made, for whatever the adapter must remember about this soldier. */
  stateDirectory: string;
  /** A repository of its own, whose git folder is `.git` in it. */
  camp: { path: string };
  /**
   * The person's checkout, and the main one of its repository, which differs if the checkout is a linked worktree.
   * Harnesses keep a project's trust and private settings under those paths.
   */
  checkout: { root: string; mainRoot: string };
  /** Null leaves the choice to the harness. */
  model: string | null;
  effort: string | null;
  temperature: number | null;
  /** Role, rules and loaded skills, for the system prompt. */
  instructions: string;
  policy: Policy;
  /** Folders outside the camp that file tools may read: those of skills and attachments. */
  readable: string[];
  /** The storable part of the caller's environment: enough to find its programs and services. */
  pathVariables: Environment;
  /**
   * The whole environment for the soldier, `VX_TASK` included. Ask each time that it is needed, and never store it.
   * Undefined after a sentinel restart until the caller's next command; `prompt` is not called while it is.
   */
  environment(): Environment | undefined;
}

export interface Message {
  /** Letters, digits, `_` and `-`; unique to this soldier. A second prompt with the same id is not delivered again. */
  id: string;
  text: string;
  /** Absolute paths of images, PDFs or text files. */
  attachments: string[];
}

/** A command that the client runs on the person's terminal. `env` is added to the person's own. */
export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Environment;
}

/** One agent session. Calls on it are made one at a time. */
export interface Soldier {
  /**
   * Follows a session that was prompted before this sentinel started, and reports its present state: usage, then an
   * ask, `working`, `ended` or `vanished`. It starts no turn and no service.
   */
  watch(): Promise<void>;
  /** Starts or resumes the session as needed, and follows it. Resolves once the message is accepted. It may come mid-turn. */
  prompt(message: Message): Promise<void>;
  /** Throws `ask_closed` if the ask is no longer open. */
  answer(askId: string, answer: Answer): Promise<void>;
  /** Ends the turn and any background work, politely and then by force. The session can be resumed. */
  interrupt(): Promise<void>;
  /** Frees the memory of an idle soldier. The next prompt resumes it. */
  release(): Promise<void>;
  /** For good: interrupts, releases and stops reporting. */
  end(): Promise<void>;
  /** Stops reporting and leaves the soldier running, when the sentinel exits. */
  forget(): void;
  /** The whole conversation so far, oldest first. */
  log(): Promise<LogEntry[]>;
  /** How to open the session in the harness's own UI. It changes nothing: without `sharedUi`, `interrupt` and `release` follow. */
  attach(): Promise<Launch>;
}

export interface ModelOffer {
  /** As a person writes it after `harness:`, such as `openai/gpt-5.2` or `sonnet`. */
  name: string;
  /** What a rate limit or quota applies to. */
  provider: string;
  /** The efforts or variants that it takes. */
  variants: string[];
  /** False for a hosted model that works without the person having connected its provider. */
  connected: boolean;
  /** What the harness uses when given no model. */
  isDefault: boolean;
}

export interface ModelCatalogue {
  offers: ModelOffer[];
  /** Whether the harness also takes names that it does not list. */
  open: boolean;
}

export interface Capabilities {
  /** The harness's UI can show a session while vx drives it. */
  sharedUi: boolean;
  temperature: boolean;
}

/** The caller's environment, and the checkout whose harness configuration applies. */
export interface Site {
  env: Environment;
  directory: string;
}

export interface DriverDeps {
  home: string;
  log: Log;
}

/** The part of an adapter that runs soldiers. */
export interface SoldierDriver {
  capabilities: Capabilities;
  /** Throws a VxError if the harness is missing, too old, or will not start. It may start a service. Cached once it passes. */
  ready(site: Site): Promise<void>;
  /** Why the harness cannot enforce this policy, or undefined if it can. */
  cannotEnforce(policy: Policy): string | undefined;
  /** Cached, so that a warm dispatch does not wait for it. `fresh` asks the harness again. */
  models(site: Site, options?: { fresh: boolean }): Promise<ModelCatalogue>;
  /** Does nothing until a method is called. */
  open(spec: SoldierSpec, report: (event: SoldierEvent) => void): Soldier;
  /** Has the harness load a spare camp ahead of its first soldier. It starts no service. */
  warm?(site: Site): Promise<void>;
}
