import type { Environment } from "../base/environment.ts";
import type { Problem } from "../base/error.ts";
import type { Build } from "../base/installation.ts";

/** What differs between callers travels with each request. */
export interface Caller {
  pid: number;
  cwd: string;
  env: Environment;
}

/** A connection carries one request, as one line of JSON. */
export interface Request {
  build: Build;
  method: string;
  params: unknown;
  caller: Caller;
}

/** Any number of events, then one other line. `retry` says that the sentinel is leaving and did nothing. */
export type Reply = { event: unknown } | { result: unknown } | { error: Problem } | { retry: true };

/** The most text that a prompt, a follow-up or an answer may hold. */
export const MAX_TEXT_BYTES = 1024 * 1024;

/** The sentinel's exit code for a fault that starting again cannot fix. */
export const EXIT_FATAL = 78;
