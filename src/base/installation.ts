import { readFileSync } from "node:fs";
import { join } from "node:path";

export interface Build {
  version: string;
  builtAt: number;
}

declare const VX_BUILD: Build | undefined;

/** Set by the bundler; source that a test imports directly has none. */
export const build: Build = typeof VX_BUILD === "undefined" ? { version: "0.0.0", builtAt: 0 } : VX_BUILD;

/** Bundles sit in dist/, and this source file in src/base/. */
const ROOT = join(import.meta.dirname, typeof VX_BUILD === "undefined" ? "../.." : "..");

/** A path inside the installed package. */
export function packagePath(...parts: string[]): string {
  return join(ROOT, ...parts);
}

/** Whether the package on disk is still the build that runs. An install removes it, then writes another. */
export function installed(): "same" | "other" | "missing" {
  try {
    return readFileSync(packagePath("dist", "build.json"), "utf8") === JSON.stringify(build) ? "same" : "other";
  } catch {
    return "missing";
  }
}
