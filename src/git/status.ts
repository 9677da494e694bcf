import { createHash } from "node:crypto";
import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../store/files.ts";
import type { Git } from "./git.ts";
import { objectFormatOf } from "./refs.ts";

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
  /**
   * Files that git calls modified although they hold exactly what is stored, as one stored with CRLF under `eol=lf`
   * does. They are not among the dirty ones.
   */
  misreported: string[];
  /** Only if asked for. An ignored folder is one entry, with a slash at the end. */
  ignored: string[];
}

/** How many words come before the path in each kind of entry of git's second porcelain format. */
const WORDS_BEFORE_PATH: Record<string, number> = { "1": 8, u: 10, "?": 1 };
/** A larger file is taken to be modified without a look. */
const MAX_COMPARED = 16 * 1024 * 1024;

export async function readStatus(git: Git, { withIgnored = false } = {}): Promise<Status> {
  // Each flag overrides a setting with which git would hide work.
  const flags = ["--untracked-files=all", "--ignore-submodules=none", "--no-renames", "--no-ahead-behind"];
  if (withIgnored) flags.push("--ignored=matching");
  return parseStatus(git.directory, await git.fields(["status", "--porcelain=v2", "-z", "--branch", ...flags]));
}

function parseStatus(root: string, entries: string[]): Status {
  const status: Status = {
    head: null,
    branch: null,
    dirty: [],
    dirtySubmodules: [],
    hasConflicts: false,
    misreported: [],
    ignored: [],
  };
  for (const entry of entries) {
    const words = entry.split(" ");
    const [kind = "", name, value = ""] = words;
    if (kind === "#" && name === "branch.oid" && value !== "(initial)") status.head = value;
    if (kind === "#" && name === "branch.head" && value !== "(detached)") status.branch = value;
    if (kind === "!") status.ignored.push(entry.slice(2));
    if (!(kind in WORDS_BEFORE_PATH)) continue;
    const path = words.slice(WORDS_BEFORE_PATH[kind]).join(" ");
    const [, , , , indexMode, fileMode, , blob = ""] = words;
    const isMisreported = kind === "1" && name === ".M" && indexMode === fileMode && holdsBlob(join(root, path), blob);
    (isMisreported ? status.misreported : status.dirty).push(path);
    if (kind === "u") status.hasConflicts = true;
    if (kind === "1" && /^S.(M.|.U)$/.test(value)) status.dirtySubmodules.push(path);
  }
  return status;
}

function holdsBlob(path: string, blob: string): boolean {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  const bytes = stat?.isFile() && stat.size <= MAX_COMPARED && unlessMissing(() => readFileSync(path));
  if (!bytes) return false;
  const hash = createHash(objectFormatOf(blob)).update(`blob ${bytes.length}\0`).update(bytes);
  return hash.digest("hex") === blob;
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
