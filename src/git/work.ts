import type { Camp, DiffStat } from "../camp/camp.ts";
import { applyChange, commitAsVx, mergeCommits, treeOf } from "./commits.ts";
import type { Git } from "./git.ts";
import { branchRef, readBranch, resolveCommit } from "./refs.ts";

/** Where a task's own commits begin: past `baseCommit`, and past all of the base that a soldier has since taken in. */
export type Bounds = Pick<Camp, "base" | "baseCommit">;

export interface Work {
  /** The commit that the work is a change to; undefined where there are no commits. */
  start: string | undefined;
  changedPaths: string[];
  stat: DiffStat;
}

const NO_WORK: Work = {
  start: undefined,
  changedPaths: [],
  stat: { commits: 0, files: 0, insertions: 0, deletions: 0 },
};

/** Arguments for `git log` or `git rev-list` that select a task's own commits, even if its base was deleted. */
export function ownCommits(head: string, { base, baseCommit }: Bounds): string[] {
  return ["--ignore-missing", head, `^${baseCommit}`, `^${branchRef(base)}`, "--"];
}

/** What a task's own commits change. The usual single commit takes one process. */
export async function readWork(git: Git, head: string, bounds: Bounds): Promise<Work> {
  if (head === bounds.baseCommit) return NO_WORK;
  const counts = ["-z", "--numstat", "--no-renames", "--no-textconv", "--ignore-submodules=none"];
  const log = await git.fields(["log", "--format=:%H %P", ...counts, ...ownCommits(head, bounds)]);
  const commits = log.filter((field) => field.startsWith(":")).map((field) => field.slice(1).trim().split(" "));
  const own = new Set(commits.map(([commit]) => commit));
  const starts = new Set(commits.flatMap(([, ...parents]) => parents).filter((parent) => !own.has(parent)));
  const start = await joinStarts(git, [...starts]);
  const isNet = commits.length === 1 && starts.size === 1;
  const lines = isNet || !start ? log : await git.fields(["diff-tree", "-r", ...counts, start, head]);
  const files = lines.map((line) => /^\n?([\d-]+)\t([\d-]+)\t(.*)$/s.exec(line)).filter((match) => match !== null);
  const sum = (column: number) => files.reduce((total, file) => total + (Number(file[column]) || 0), 0);
  return {
    start,
    changedPaths: files.map((file) => file[3] ?? ""),
    stat: { commits: commits.length, files: files.length, insertions: sum(1), deletions: sum(2) },
  };
}

/** Commits that merged a newer base have several starts, and what they change is measured from all of those together. */
async function joinStarts(git: Git, starts: string[]): Promise<string | undefined> {
  if (starts.length < 2) return starts[0];
  let [joined = "", ...others] = (await git.run(["merge-base", "--independent", ...starts])).split("\n");
  for (const other of others) {
    joined = await commitAsVx(git, (await mergeCommits(git, joined, other)).tree, [joined, other], "Join the starts");
  }
  return joined;
}

/** Whether the base, or the branch that it tracks, holds all of the task's work up to `head`, however it got there. */
export async function hasLanded(git: Git, head: string, bounds: Bounds): Promise<boolean> {
  if (head === bounds.baseCommit) return true;
  const [{ start, stat }, base] = await Promise.all([readWork(git, head, bounds), readBranch(git, bounds.base)]);
  if (stat.commits === 0) return true;
  // Commits that undo each other would pass for landed by their content.
  if (!base || !start || stat.files === 0) return false;
  const upstream = base.upstream && (await resolveCommit(git, base.upstream));
  for (const tip of new Set([base.tip, upstream || base.tip])) {
    if (await holds(git, tip, start, head)) return true;
  }
  return false;
}

async function holds(git: Git, tip: string, start: string, head: string): Promise<boolean> {
  const squashed = await commitAsVx(git, `${head}^{tree}`, [start], "Squash");
  const merge = await applyChange(git, tip, start, squashed);
  if (!merge.conflicts && merge.tree === (await treeOf(git, tip))) return true;
  // The base may have changed the same lines again since. It then still has the same patch, whole or commit by commit.
  for (const form of [squashed, head]) {
    const missing = await git.run(["rev-list", "--cherry-pick", "--right-only", `${tip}...${form}`, `^${start}`, "--"]);
    if (missing === "") return true;
  }
  return false;
}
