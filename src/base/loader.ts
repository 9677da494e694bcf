import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { build, packagePath } from "./installation.ts";

/** By then a program that lives on has run, and so compiled, what it needs to start. */
const WARM_UP = 5000;

/** Holds compiled code. The sentinel makes it, and removes what other builds left there. */
export function cacheDirectory(home: string): string {
  return join(home, "cache");
}

export const CACHE_PREFIX = `${build.builtAt}-`;

/**
 * Runs `dist/<name>.cjs` with V8's code cache, and returns its exports. Compiling is half of the sentinel's start, and
 * Node's own cache needs Node 22.
 */
export function loadBundle<Exports>(name: string, home: string | undefined): Exports {
  const filename = packagePath("dist", `${name}.cjs`);
  const cache = home && join(cacheDirectory(home), `${CACHE_PREFIX}${name}-${process.version}`);
  const cachedData = cache && existsSync(cache) ? readFileSync(cache) : undefined;

  // The build writes ASCII only.
  const source = readFileSync(filename, "latin1");
  const script = new Script(`(function(exports,require,module,__filename,__dirname){${source}\n})`, {
    filename,
    cachedData,
  });
  if (cache && (!cachedData || script.cachedDataRejected)) saveWhenWarm(script, cache);

  const bundle = { exports: {} };
  script.runInThisContext()(bundle.exports, require, bundle, filename, dirname(filename));
  return bundle.exports as Exports;
}

function saveWhenWarm(script: Script, cache: string): void {
  const save = (): void => {
    process.off("exit", save);
    const draft = `${cache}.${process.pid}`;
    try {
      const descriptor = openSync(draft, "w", 0o600);
      writeFileSync(descriptor, script.createCachedData());
      // V8 trusts what it is given, so half a file must never get the real name.
      fsyncSync(descriptor);
      closeSync(descriptor);
      renameSync(draft, cache);
    } catch {
      // No sentinel has made the folder yet, or the disk is full. The next start is only slower.
      if (existsSync(draft)) rmSync(draft);
    }
  };
  process.on("exit", save);
  setTimeout(save, WARM_UP).unref();
}
