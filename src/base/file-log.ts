import { appendFileSync, renameSync, statSync } from "node:fs";
import pino from "pino";
import { errorMessage, isVxError } from "./error.ts";
import type { Log } from "./log.ts";
import { clip } from "./text.ts";

/** The log and the one before it hold twice this at most. */
const MAX_BYTES = 2 * 1024 * 1024;
const REMEMBERED_PROBLEMS = 2000;

export function createLog(path: string): Log {
  const logger = pino(
    { base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime },
    { write: (line) => append(path, line) },
  );
  const seen = new Set<string>();
  return {
    info: (message, fields = {}) => logger.info(fields, message),
    problem(message, error) {
      // Only the message and the stack: an error's other fields can hold an environment or a reply.
      const cause = error === undefined ? undefined : clip(errorMessage(error), 1000);
      const key = `${message}\n${cause}`;
      if (seen.has(key)) return;
      if (seen.size >= REMEMBERED_PROBLEMS) seen.clear();
      seen.add(key);
      const stack =
        error instanceof Error && !isVxError(error) ? error.stack?.match(/^ +at .*/gm)?.slice(0, 5) : undefined;
      logger.warn({ cause, stack }, message);
    },
  };
}

function append(path: string, line: string): void {
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) renameSync(path, `${path}.1`);
    appendFileSync(path, line, { mode: 0o600 });
  } catch {
    // A full disk must not take the sentinel down, and there is nowhere else to say so.
  }
}
