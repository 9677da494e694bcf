import { posix } from "node:path";
import picomatch from "picomatch";

export interface GlobRule {
  glob: string;
  include: boolean;
  matches(path: string): boolean;
}

/** Matches what the globs name from the top of a repository, and all that is below it. The last match wins. */
export function pathMatcher(globs: string[]): (path: string) => boolean {
  const rules = globs.map(parseGlob);
  return (path) => rules.findLast((rule) => rule.matches(path))?.include ?? false;
}

/** One that starts with `!` leaves paths out. */
export function parseGlob(pattern: string): GlobRule {
  // Folders such as `(auth)` are common, and picomatch would take the brackets for a group.
  const glob =
    posix
      .normalize(pattern.replace(/^!/, ""))
      .replace(/^\/|\/$/g, "")
      .replace(/(?<!\\)[()|]/g, "\\$&") || ".";
  const matches = picomatch([glob, `${glob}/**`], { dot: true, nonegate: true });
  return { glob, include: !pattern.startsWith("!"), matches: (path) => matches(path) };
}
