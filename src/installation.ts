import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export interface Build {
  version: string;
  builtAt: number;
}

declare const VX_BUILD: Build | undefined;

/** Set by the bundler; source that a test imports directly has none. */
export const build: Build = typeof VX_BUILD === "undefined" ? { version: "0.0.0", builtAt: 0 } : VX_BUILD;

/** A path inside the installed package. This file sits one level down in both src/ and dist/. */
export function packagePath(...parts: string[]): string {
  return join(dirname(import.meta.dirname), ...parts);
}

/** Whether the package on disk is still the build that runs. An install removes it, then writes another. */
export function installed(): "same" | "other" | "missing" {
  try {
    return readFileSync(packagePath("dist", "build.json"), "utf8") === JSON.stringify(build) ? "same" : "other";
  } catch {
    return "missing";
  }
}
