import { existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import picomatch from "picomatch";
import { type GlobRule, parseGlob } from "../base/globs.ts";
import { withoutSlash } from "../base/paths.ts";
import { readText } from "../config/document.ts";
import type { Git } from "../git/git.ts";
import type { Checkout } from "../git/repository.ts";
import { listIgnored } from "../git/status.ts";
import { HARNESS_FILES, HARNESS_STATE, MAIN_CHECKOUT_FILE, PRIVATE_HARNESS_FILES } from "../harness/project-files.ts";
import type { FileCopy } from "../host/camps.ts";
import { listFolder, unlessMissing } from "../store/files.ts";

/** A folder with more files than this holds something other than settings. */
const MAX_SESSION_FILES = 2000;

/** The ignored files and folders of the checkout that `camp.copy` and `.worktreeinclude` name. */
export async function findRequestedCopies(checkout: Git, globs: string[]): Promise<string[]> {
  const includes = readText(join(checkout.directory, ".worktreeinclude")) ?? "";
  const rules = [...parseIncludes(includes), ...globs.map(parseGlob)];
  // Plain paths, the usual case, need no search of the checkout.
  if (rules.every(({ glob, include }) => include && !/[*?[{\\]/.test(glob))) {
    const paths = [...new Set(rules.map(({ glob }) => glob))].filter((path) => !/^\.\.?(\/|$)/.test(path));
    const stats = paths.map((path) => unlessMissing(() => lstatSync(join(checkout.directory, path))));
    if (!stats.some((stat) => stat?.isDirectory())) return paths.filter((_, index) => stats[index]);
  }

  const select = (entry: string): string[] => {
    const path = withoutSlash(entry);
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

/**
 * The files that the person's own session and commits rely on: rules, harness settings and hooks. A camp gets those of
 * them that it ignores, and is made to ignore the `excluded` ones.
 */
export function findSessionFiles(
  root: string,
  hooksFolder: string | undefined,
): { paths: string[]; excluded: string[] } {
  const list = (top: string): string[] => {
    const files: string[] = [];
    const visit = (path: string): void => {
      if (HARNESS_STATE.test(path) || files.length >= MAX_SESSION_FILES) return;
      const stat = unlessMissing(() => (path === top ? statSync : lstatSync)(join(root, path)));
      if (stat?.isDirectory()) for (const name of listFolder(join(root, path))) visit(`${path}/${name}`);
      else if (stat) files.push(path);
    };
    visit(top);
    return files;
  };
  const harnessFiles = HARNESS_FILES.flatMap(list);
  const hooks = hooksFolder && hooksFolder !== "." ? list(hooksFolder) : [];
  return {
    paths: [...harnessFiles, ...hooks],
    excluded: [...harnessFiles.filter((path) => PRIVATE_HARNESS_FILES.includes(path)), ...hooks],
  };
}

/** What a harness in a linked worktree reads from the main checkout, where the worktree has no such file itself. */
export function findMainCheckoutFiles({ root, commonDir }: Checkout): FileCopy[] {
  if (basename(commonDir) !== ".git") return [];
  const from = join(dirname(commonDir), MAIN_CHECKOUT_FILE);
  return existsSync(from) && !existsSync(join(root, MAIN_CHECKOUT_FILE)) ? [{ from, to: MAIN_CHECKOUT_FILE }] : [];
}

/** Lines in the syntax of `.gitignore`. */
function parseIncludes(text: string): GlobRule[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const [, not = "", pattern = ""] = /^(!?)(.*?)\/?$/.exec(line) ?? [];
      return parseGlob(not + (pattern.includes("/") ? pattern : `**/${pattern}`));
    });
}

function reachesInto({ glob, include }: GlobRule, folder: string): boolean {
  const parts = glob.split("/");
  if (parts[0] === "**" && parts.length === 2) return !include;
  return [...parts.keys()].some(
    (end) =>
      end > 0 &&
      parts.slice(0, end).join("/") !== "**" &&
      picomatch.isMatch(folder, parts.slice(0, end).join("/"), { dot: true }),
  );
}
