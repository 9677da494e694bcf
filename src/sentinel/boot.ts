import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isVxError } from "../base/error.ts";
import { CACHE_PREFIX, cacheDirectory, loadBundle } from "../base/loader.ts";
import { runDirectory } from "../protocol/address.ts";
import { EXIT_FATAL } from "../protocol/wire.ts";
import { takeLock } from "./lock.ts";
import type * as Sentinel from "./sentinel.ts";

async function boot(home: string): Promise<void> {
  mkdirSync(runDirectory(home), { recursive: true, mode: 0o700 });
  const lock = takeLock(runDirectory(home));
  // The rest is loaded only by the one that won, so that thirty started at once cost little.
  if (!lock) return;
  const cache = cacheDirectory(home);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(cache)) if (!name.startsWith(CACHE_PREFIX)) rmSync(join(cache, name), { force: true });
  await loadBundle<typeof Sentinel>("sentinel-core", home).runSentinel(home, lock);
}

boot(process.argv[2] ?? "").catch((error: unknown) => {
  console.error(isVxError(error) ? `${error.message} ${error.hint}` : error);
  process.exit(isVxError(error) ? EXIT_FATAL : 1);
});
