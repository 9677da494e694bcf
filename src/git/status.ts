import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";

export interface Status {
  /** Null on a branch with no commit. */
  head: string | null;
  /** Null where HEAD is detached. */
  branch: string | null;
  /** Uncommitted and untracked paths. A repository inside this one is one path: an untracked one ends with a slash. */
  dirty: string[];
  /** The submodules among them that hold uncommitted or untracked files. */
  dirtySubmodules: string[];
  /** Whether any of them has a conflict that is not resolved. */
  hasConflicts: boolean;
}

/** How many words come before the path in each kind of entry of git's second porcelain format. */
const WORDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1 };

export async function readStatus(git: Git): Promise<Status> {
  // Each flag overrides a setting with which git would hide work.
  const flags = ["--untracked-files=all", "--ignore-submodules=none", "--no-renames", "--no-ahead-behind"];
  return parseStatus(await git.fields(["status", "--porcelain=v2", "-z", "--branch", ...flags]));
}

function parseStatus(entries: string[]): Status {
  const status: Status = { head: null, branch: null, dirty: [], dirtySubmodules: [], hasConflicts: false };
  for (const entry of entries) {
    const words = entry.split(" ");
    const [kind = "", name, value = ""] = words;
    if (kind === "#" && name === "branch.oid" && value !== "(initial)") status.head = value;
    if (kind === "#" && name === "branch.head" && value !== "(detached)") status.branch = value;
    if (!(kind in WORDS_BEFORE_PATH)) continue;
    const path = words.slice(WORDS_BEFORE_PATH[kind]).join(" ");
    status.dirty.push(path);
    if (kind === "u") status.hasConflicts = true;
    if (kind === "1" && /^S.(M.|.U)$/.test(value)) status.dirtySubmodules.push(path);
  }
  return status;
}

/** Ignored files, and ignored folders as one entry each, with a slash at the end. */
export async function listIgnored(git: Git): Promise<string[]> {
  const entries = await git.fields(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
  // git also lists a folder that is not ignored itself but holds only ignored files, just before those files.
  return entries.filter((entry, index) => !(entry.endsWith("/") && entries[index + 1]?.startsWith(entry)));
}

const OPERATIONS = {
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick",
  BISECT_LOG: "bisect",
};

/** The git command that was begun in a working tree and not finished. */
export function operationUnderWay(gitDir: string): string | undefined {
  return Object.entries(OPERATIONS).find(([file]) => existsSync(join(gitDir, file)))?.[1];
}
