import type { Environment } from "../base/environment.ts";
import type { Answer, LogEntry, SoldierEvent } from "../harness/events.ts";
import type { Policy } from "../harness/policy.ts";
import type { AcpAgents } from "../harness/registry.ts";
import type { Capabilities, Launch, Message, ModelCatalogue, Site, SoldierSpec } from "../harness/soldier.ts";
import type { CampRef } from "./camps.ts";

/** The worker's calls about harnesses and soldiers. Each opens the soldier if need be, which starts nothing. */
export interface SoldierCalls {
  /** `cannotEnforce` says why the harness cannot hold a soldier to the policy, if it cannot. */
  describeHarness(request: {
    harness: HarnessRef;
    policy?: Policy;
  }): Promise<Capabilities & { cannotEnforce: string | null }>;
  /** Throws if the harness is missing, too old or will not start. */
  listModels(request: { harness: HarnessRef; site: Site; fresh: boolean }): Promise<ModelCatalogue>;

  /**
   * Follows a soldier that was prompted before, and has it report its present state. A harness that is still starting
   * has yet to be given its `instructions`.
   */
  watchSoldier(request: { soldier: SoldierRef; instructions: string }): Promise<void>;
  /** Resolves once the message is accepted. */
  promptSoldier(request: { soldier: SoldierRef; instructions: string; message: Message }): Promise<void>;
  answerSoldier(request: { soldier: SoldierRef; askId: string; answer: Answer }): Promise<void>;
  /** Gives the soldier what has changed in its reference, such as an environment that is known again. */
  updateSoldier(request: { soldier: SoldierRef }): Promise<void>;
  /** Frees the memory of an idle soldier. */
  releaseSoldier(request: { soldier: SoldierRef }): Promise<void>;
  /** Ends its turn and all that it started. The session can be resumed. */
  stopSoldier(request: { soldier: SoldierRef }): Promise<void>;
  /** Ends it for good, and returns its log. */
  endSoldier(request: { soldier: SoldierRef }): Promise<LogEntry[]>;
  /** Stops its reports, and leaves it running. */
  forgetSoldier(request: { handle: string }): Promise<void>;
  readSoldierLog(request: { soldier: SoldierRef }): Promise<LogEntry[]>;
  attachSoldier(request: { soldier: SoldierRef }): Promise<Launch>;
  /** Removes the files of a closed task's soldiers, and what was uploaded for it. */
  clearTask(request: { task: string }): Promise<void>;
}

export interface HarnessRef {
  name: string;
  acp: AcpAgents;
}

export interface SoldierRef
  extends Pick<
    SoldierSpec,
    "title" | "checkout" | "model" | "effort" | "temperature" | "policy" | "readable" | "pathVariables"
  > {
  /** New each time that the sentinel starts to follow a soldier, so that late reports from before can be told apart. */
  handle: string;
  /** Which of its task's soldiers it is, from 1. */
  number: number;
  harness: HarnessRef;
  camp: CampRef;
  /** The caller's whole environment. Null after a restart, until that caller's next command. */
  env: Environment | null;
}

export type SoldierReport = { task: string; handle: string } & (
  | { type: "soldier"; event: SoldierEvent }
  /** The task's branch has moved in its camp. */
  | { type: "committed" }
  /** The soldier has called a tool in a camp that no longer exists. */
  | { type: "camp_deleted" }
);
