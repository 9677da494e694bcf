import { constants, existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { cp, lstat, rm } from "node:fs/promises";
import { join, posix } from "node:path";
import picomatch from "picomatch";
import { readText } from "../config/document.ts";
import { type Git, splitFields } from "../git/git.ts";
import { listIgnored } from "../git/status.ts";
import { unlessMissing } from "../store/files.ts";

interface Rule {
  glob: string;
  include: boolean;
  matches(path: string): boolean;
}

/** The ignored files and folders of the checkout that `camp.copy` and `.worktreeinclude` name. */
export async function findCopies(checkout: Git, globs: string[]): Promise<string[]> {
  const includes = readText(join(checkout.directory, ".worktreeinclude")) ?? "";
  const rules = [...parseIncludes(includes), ...globs.map(parseGlob)];
  // Plain paths, the usual case, need no search of the checkout.
  if (rules.every(({ glob, include }) => include && !/[*?[{\\]/.test(glob))) {
    const paths = [...new Set(rules.map(({ glob }) => glob))].filter((path) => !/^\.\.?(\/|$)/.test(path));
    const stats = paths.map((path) => unlessMissing(() => lstatSync(join(checkout.directory, path))));
    if (!stats.some((stat) => stat?.isDirectory())) return paths.filter((_, index) => stats[index]);
  }

  const select = (entry: string): string[] => {
    const path = entry.replace(/\/$/, "");
    const wanted = rules.findLast((rule) => rule.matches(path))?.include ?? false;
    // An ignored folder is searched only where a rule names it, or `.env` would match all through node_modules.
    const isSplit = entry.endsWith("/") && rules.some((rule) => rule.include !== wanted && reachesInto(rule, path));
    if (!isSplit) return wanted ? [entry] : [];
    return readdirSync(join(checkout.directory, path), { withFileTypes: true }).flatMap((child) =>
      select(entry + child.name + (child.isDirectory() ? "/" : "")),
    );
  };
  return (await listIgnored(checkout)).flatMap(select);
}

/** Those of `entries` that the camp ignores. No other is copied, so that no soldier can commit one. */
export async function ignoredIn(camp: Git, entries: string[]): Promise<string[]> {
  // git refuses the whole question for one path that is inside a submodule or behind a link.
  const ask = async (some: string[]): Promise<string[]> => {
    const input = some.map((entry) => `./${entry}`).join("\0");
    const { code, stdout } = await camp.attempt(["check-ignore", "-z", "--stdin"], { input });
    if (code <= 1 || some.length === 1) return splitFields(stdout).map((entry) => entry.slice(2));
    const half = some.length >> 1;
    return [...(await ask(some.slice(0, half))), ...(await ask(some.slice(half)))];
  };
  return entries.length > 0 ? ask(entries) : [];
}

/** Brings the camp's copies up to date with the checkout, and removes the earlier ones that are no longer wanted. */
export async function copyInto(camp: Git, checkout: string, entries: string[], before: string[]): Promise<void> {
  const stale = before.filter((entry) => !entries.includes(entry));
  if (stale.length > 0) await camp.run(["--literal-pathspecs", "clean", "-qfdx", "--", ...stale]);
  for (const entry of entries) await copy(join(checkout, entry), join(camp.directory, entry));
}

/** Lines in the syntax of `.gitignore`. */
function parseIncludes(text: string): Rule[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const pattern = line.replace(/^!/, "").replace(/\/$/, "");
      return toRule(pattern.includes("/") ? pattern : `**/${pattern}`, !line.startsWith("!"));
    });
}

function parseGlob(glob: string): Rule {
  return toRule(glob.replace(/^!/, ""), !glob.startsWith("!"));
}

/** Matches what a glob names from the top of the checkout, and all that is below it. */
export function pathMatcher(globs: string[]): (path: string) => boolean {
  const rules = globs.map(parseGlob);
  return (path) => rules.findLast((rule) => rule.matches(path))?.include ?? false;
}

function toRule(pattern: string, include: boolean): Rule {
  // Folders such as `(auth)` are common, and picomatch would take the brackets for a group.
  const glob =
    posix
      .normalize(pattern)
      .replace(/^\/|\/$/g, "")
      .replace(/(?<!\\)[()|]/g, "\\$&") || ".";
  const matches = picomatch([glob, `${glob}/**`], { dot: true, nonegate: true });
  return { glob, include, matches: (path) => matches(path) };
}

function reachesInto({ glob, include }: Rule, folder: string): boolean {
  const parts = glob.split("/");
  if (parts[0] === "**" && parts.length === 2) return !include;
  return [...parts.keys()].some(
    (end) =>
      end > 0 &&
      parts.slice(0, end).join("/") !== "**" &&
      picomatch.isMatch(folder, parts.slice(0, end).join("/"), { dot: true }),
  );
}

async function copy(from: string, to: string): Promise<void> {
  if (!existsSync(from)) return;
  // A link to a file elsewhere, as `.env` often is, would dangle in the camp or let a soldier write through it.
  const dereference = statSync(from).isFile();
  await cp(from, to, {
    recursive: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    ...(dereference ? { dereference } : { verbatimSymlinks: true }),
    async filter(source, target) {
      const [ours, theirs] = await Promise.all([lstat(source), lstat(target).catch(() => undefined)]);
      if (ours.isDirectory() && theirs?.isDirectory()) return true;
      if (ours.isFile() && ours.size === theirs?.size && Math.abs(ours.mtimeMs - theirs.mtimeMs) < 1) return false;
      await rm(target, { recursive: true, force: true });
      return !ours.isSocket() && !ours.isFIFO();
    },
  });
}
