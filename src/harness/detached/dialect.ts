import type { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import type { Policy } from "../policy.ts";
import type { Message, ModelCatalogue, Site, SoldierSpec } from "../soldier.ts";
import type { Conversation } from "./conversation.ts";
import type { Request } from "./record.ts";

/** How a request was dealt with. `answers` has one text for each question of a form. */
export type Reply = { granted: true; answers: string[] } | { granted: false; reason: string };

/** The pure translation between one harness's stream of JSON lines and vx. */
export interface Dialect<Notes> {
  /** The dialect's own state during one process. Parsing `{}` gives its initial value. */
  notes: z.ZodType<Notes>;
  /** Called after the process is launched. This or a later call must call `conversation.ready()`. */
  initialize(conversation: Conversation<Notes>): void;
  prompt(conversation: Conversation<Notes>, message: Message): void;
  /** Handles one line of output. Unknown lines are ignored. */
  handleLine(conversation: Conversation<Notes>, line: unknown): void;
  reply(conversation: Conversation<Notes>, request: Request, reply: Reply): void;
  interrupt(conversation: Conversation<Notes>): void;
}

/** What one launch of a harness is made from. */
export interface LaunchPlan {
  spec: SoldierSpec;
  program: string;
  env: Environment;
  /** The session to resume, or null for a new one. */
  session: string | null;
  /** The files that hold the soldier's instructions and the guard's configuration. */
  instructionsFile: string;
  guardConfigFile: string;
  /** A private folder, not yet made, that is removed when the process ends. */
  runDirectory: string;
}

/** All that is particular to one harness that runs as a detached process. */
export interface DetachedHarness<Notes> {
  /** As people know it, such as `Claude Code`. */
  title: string;
  /** The name or path of its program. */
  program: string;
  /** The command that installs or updates it. */
  install?: string;
  oldestVersion?: string;
  temperature: boolean;
  dialect: Dialect<Notes>;
  cannotEnforce(policy: Policy): string | undefined;
  /** `env` is added to the soldier's own. */
  command(plan: LaunchPlan): { argv: string[]; env?: Environment };
  /** The arguments that open a session in its own UI. */
  attach(session: string, spec: SoldierSpec, program: string): string[] | Promise<string[]>;
  /** The files whose change makes the list of models stale. */
  settingsFiles?(site: Site): string[];
  models(program: string, site: Site): Promise<ModelCatalogue>;
}
