import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

export const checkout = resolve(import.meta.dirname, "../..");
export const harnessModules = join(checkout, "test/harnesses/node_modules");

/** All that a fresh clone needs before a world can run: a build of vx, and the pinned harnesses. */
export function prepare() {
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: checkout, stdio: "inherit" });
  // npm writes this file last, so an install that was cut short is made again.
  if (existsSync(join(harnessModules, ".package-lock.json"))) return;
  console.error("Installing the pinned harnesses in test/harnesses (once, about 2 GB on disk)...");
  // Not `npm ci`, which fails when the registry lacks the optional binary of some other platform.
  execFileSync("npm", ["install", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"], {
    cwd: join(checkout, "test/harnesses"),
    stdio: ["ignore", "inherit", "inherit"],
  });
}
