import type { Environment } from "../base/environment.ts";
import type { Problem } from "../base/error.ts";
import type { Checkout } from "../git/repository.ts";
import type { Programs } from "./versions.ts";

/** What a running sentinel reports about itself and the project. */
export interface SentinelReport {
  pid: number;
  version: string;
  builtAt: number;
  commanders: {
    harness: string;
    pane: string | null;
    gone: string | null;
    seenAt: number;
    pathVariables: Environment;
  }[];
  held: { subject: string; reason: string; isAttended?: boolean }[];
}

/** Everything that the checks need. */
export interface DoctorInput {
  env: Environment;
  /** `VX_HOME`. */
  home: string;
  /** Undefined outside a repository. */
  checkout: Checkout | undefined;
  programs: Programs;
  /** Undefined if none runs. */
  sentinel: SentinelReport | { problem: Problem } | undefined;
}

export function reportOf({ sentinel }: DoctorInput): SentinelReport | undefined {
  return sentinel && "pid" in sentinel ? sentinel : undefined;
}
