import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../base/error.ts";
import { unlessMissing } from "../store/files.ts";
import type { Git } from "./git.ts";
import type { Checkout } from "./repository.ts";
import { linkedGitDirs } from "./worktree.ts";

export interface Branch {
  tip: string;
  /** The working tree that has it checked out. */
  checkedOutIn: string | null;
  upstream: string | null;
}

export function branchRef(name: string): string {
  return `refs/heads/${name}`;
}

/** The commit that a revision names, if there is one. */
export function resolveCommit(git: Git, revision: string): Promise<string | undefined> {
  return git.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
}

export async function readBranch(git: Git, name: string): Promise<Branch | undefined> {
  const format = "--format=%(refname)%00%(objectname)%00%(worktreepath)%00%(upstream)%00";
  // The pattern also matches branches below the name, and a branch itself sorts before those.
  const [ref, tip, path, upstream] = (await git.run(["for-each-ref", "--count=1", format, branchRef(name)])).split(
    "\0",
  );
  return ref === branchRef(name) && tip ? { tip, checkedOutIn: path || null, upstream: upstream || null } : undefined;
}

/** Beyond this, git's own search of the packed refs is quicker than reading them. */
const MAX_PACKED_REFS = 256 * 1024;

/** A branch's tip, read with no process. Undefined does not mean that there is no such branch: ask git then. */
export function peekBranch(commonDir: string, name: string): string | undefined {
  return peekRef(commonDir, branchRef(name));
}

export function peekRef(commonDir: string, ref: string): string | undefined {
  const loose = peekFile(join(commonDir, ref));
  if (loose !== undefined) return /^([0-9a-f]{40,64})\n$/.exec(loose)?.[1];
  const packed = peekFile(join(commonDir, "packed-refs")) ?? "";
  const end = packed.indexOf(` ${ref}\n`);
  return end < 0 ? undefined : packed.slice(packed.lastIndexOf("\n", end) + 1, end);
}

/** The branch that a working tree is on, if it has a commit and can be read with no process. */
export function peekHead({ gitDir, commonDir }: Checkout): string | undefined {
  const name = /^ref: refs\/heads\/(.+)\n$/.exec(peekFile(join(gitDir, "HEAD")) ?? "")?.[1];
  return name && peekBranch(commonDir, name) ? name : undefined;
}

/** Undefined if it is missing, and empty if it is too large or cannot be read. */
function peekFile(path: string): string | undefined {
  try {
    return unlessMissing(() => (statSync(path).size > MAX_PACKED_REFS ? "" : readFileSync(path, "utf8")));
  } catch {
    return "";
  }
}

export async function requireBranch(git: Git, name: string): Promise<Branch> {
  const branch = await readBranch(git, name);
  if (branch) return branch;
  throw new VxError("unknown_base", `There is no local branch named ${name}.`, {
    hint: "`git branch` lists the local branches; `git branch NAME COMMIT` makes one.",
  });
}

/** The branch that had this name, also after `git branch -m`, which leaves a line in the renamed branch's reflog. */
export async function followBranch(
  git: Git,
  commonDir: string,
  name: string,
): Promise<{ name: string; tip: string } | undefined> {
  const tip = peekBranch(commonDir, name) ?? (await readBranch(git, name))?.tip;
  if (tip) return { name, tip };
  const search = ["--walk-reflogs", "--fixed-strings", `--grep-reflog=renamed ${branchRef(name)} to `, "--branches"];
  const entries = await git.lines(["log", ...search, "--date=unix", "--format=%gD"]);
  const renames = entries.map((entry) => /^(?:refs\/heads\/)?(.+)@\{(\d+)\}$/.exec(entry) ?? []);
  const latest = Math.max(...renames.map(([, , time]) => Number(time)));
  // `git branch -c` copies the reflog too, and then nothing tells which of the two is meant.
  const [renamed, another] = new Set(renames.filter(([, , time]) => Number(time) === latest).map(([, to]) => to));
  return renamed && !another ? { name: renamed, tip: (await requireBranch(git, renamed)).tip } : undefined;
}

/** Without `to` the ref is deleted. With `from`, it must be at that commit, or absent if that is empty. */
export interface RefUpdate {
  ref: string;
  to?: string;
  from?: string;
}

/** Makes all of the updates, or none. */
export async function updateRefs(git: Git, updates: RefUpdate[]): Promise<void> {
  if (updates.length === 0) return;
  const input = updates.map(({ ref, to, from }) => {
    if (from === "") return `create ${ref} ${to}\n`;
    return `${[to ? "update" : "delete", ref, to, from].filter(Boolean).join(" ")}\n`;
  });
  // Each deletion locks the packed refs, and many tasks may close at once.
  await git.run(["-c", "core.packedRefsTimeout=30000", "update-ref", "-m", "vx", "--stdin"], { input: input.join("") });
}

export function objectFormatOf(id: string): "sha1" | "sha256" {
  return id.length === 64 ? "sha256" : "sha1";
}

/** Fails if the ref exists already. */
export function createRef(git: Git, ref: string, commit: string): Promise<void> {
  return updateRefs(git, [{ ref, to: commit, from: "" }]);
}

export async function isAncestor(git: Git, ancestor: string, descendant: string): Promise<boolean> {
  return (
    ancestor === descendant || (await git.ask(["merge-base", "--is-ancestor", ancestor, descendant])) !== undefined
  );
}

/** During a rebase HEAD is detached, so the branch looks free, yet moving it would make the rebase fail at its end. */
export function isBeingRebased(commonDir: string, name: string): boolean {
  return [commonDir, ...linkedGitDirs(commonDir)].some((gitDir) =>
    ["rebase-merge", "rebase-apply"].some(
      (folder) =>
        unlessMissing(() => readFileSync(join(gitDir, folder, "head-name"), "utf8"))?.trim() === branchRef(name),
    ),
  );
}
