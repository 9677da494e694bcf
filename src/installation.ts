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
