import { mkdirSync } from "node:fs";
import { isVxError } from "../error.ts";
import { runDirectory } from "../protocol/address.ts";
import { EXIT_FATAL } from "../protocol/wire.ts";
import { takeLock } from "./lock.ts";

const [, , home = ""] = process.argv;

try {
  mkdirSync(runDirectory(home), { recursive: true, mode: 0o700 });
  const lock = takeLock(runDirectory(home));
  // The rest is loaded only by the one that won, so that thirty started at once cost little.
  if (lock) await (await import("./sentinel.ts")).runSentinel(home, lock);
} catch (error) {
  console.error(isVxError(error) ? `${error.message} ${error.hint}` : error);
  process.exit(isVxError(error) ? EXIT_FATAL : 1);
}
