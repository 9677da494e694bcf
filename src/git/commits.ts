import type { Environment } from "../base/environment.ts";
import { type Git, splitFields } from "./git.ts";

/** Where there are conflicts, the tree has git's markers in those files. */
export interface Merge {
  tree: string;
  conflicts?: string[];
}

export const VX_AUTHOR: Environment = { GIT_AUTHOR_NAME: "vx", GIT_AUTHOR_EMAIL: "vx@localhost" };
export const VX_COMMITTER: Environment = { GIT_COMMITTER_NAME: "vx", GIT_COMMITTER_EMAIL: "vx@localhost" };

/** A commit for vx's own bookkeeping. It needs neither the person's identity nor their signing key. */
export function commitAsVx(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  return git.run(["commit-tree", tree, ...[...new Set(parents)].flatMap((parent) => ["-p", parent])], {
    input: `${message}\n`,
    env: { ...VX_AUTHOR, ...VX_COMMITTER },
  });
}

export function treeOf(git: Git, commit: string): Promise<string> {
  return git.run(["rev-parse", `${commit}^{tree}`]);
}

/** Merges two commits in memory: no working tree or index is touched. */
export async function mergeCommits(git: Git, ours: string, theirs: string): Promise<Merge> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
  const result = await git.attempt(args);
  const [tree, ...conflicts] = splitFields(result.stdout);
  if (result.code > 1 || !tree) throw git.failure(args, result);
  return result.code === 0 ? { tree } : { tree, conflicts };
}

/** Applies the change from `from` to `to` on top of `onto`, in memory. `to` must descend from `from`. */
export async function applyChange(git: Git, onto: string, from: string, to: string): Promise<Merge> {
  // git 2.39 cannot be told the merge base, so our side gets `from` as its only parent.
  return mergeCommits(git, await commitAsVx(git, `${onto}^{tree}`, [from], "Stand in for the base"), to);
}

/** As `applyChange`, for any two commits. */
export async function applyDifference(git: Git, onto: string, from: string, to: string): Promise<Merge> {
  return applyChange(git, onto, from, await commitAsVx(git, `${to}^{tree}`, [from], "Stand in for the change"));
}

export function changedPaths(git: Git, from: string, to: string): Promise<string[]> {
  return git.fields(["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", from, to]);
}

/** A unified diff. Plumbing, so that none of the person's colours, prefixes or diff tools apply. */
export async function unifiedDiff(git: Git, from: string, to: string): Promise<string> {
  const diff = await git.run(["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", from, to]);
  return diff && `${diff}\n`;
}
