/** The sentinel's log. Never give it an environment, a key or a harness's raw reply. */
export interface Log {
  info(message: string, fields?: Record<string, unknown>): void;
  /** Records something that went wrong. The same message and cause are written once, however often they recur. */
  problem(message: string, error?: unknown): void;
}
