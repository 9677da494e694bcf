import { z } from "zod";
import { applyChange, commitAsVx, mergeCommits, treeOf } from "./commits.ts";
import type { Git } from "./git.ts";
import { branchRef, readBranch, resolveCommit } from "./refs.ts";

export const diffStatSchema = z.object({
  commits: z.number(),
  files: z.number(),
  insertions: z.number(),
  deletions: z.number(),
});
export type DiffStat = z.infer<typeof diffStatSchema>;

/** What a task was given, and so did not make itself. */
export interface Bounds {
  /** Where it started. */
  baseCommit: string;
  /** Each tip of the base that it has had, oldest first. The base may since have been rewritten without them. */
  baseTips?: string[];
  /** A branch whose commits are not the task's either. In a camp there is none, as its soldier can move any. */
  base?: string;
}

export interface Work {
  /** The commit that the work is a change to; undefined where there are no commits. */
  start: string | undefined;
  changedPaths: string[];
  stat: DiffStat;
  /** The newest of the copies that a rebase made of given commits. They are not the task's own either. */
  lastCopy?: string;
  /** Such copies that lie between or above the task's own commits, as after a merge and then a rebase. */
  laterCopies?: string[];
  /** A copy of a given commit that is no longer the same change, and so may hold the task's work too. */
  alteredCopy?: string;
}

const NO_WORK: Work = {
  start: undefined,
  changedPaths: [],
  stat: { commits: 0, files: 0, insertions: 0, deletions: 0 },
};
/** What a rebase leaves as it is in a commit. */
const IDENTITY = "%ae %at %s";

/** Arguments for `git log` or `git rev-list` that select a task's own commits, even if its base was deleted. */
export function ownCommits(head: string, { base, baseCommit, baseTips = [] }: Bounds, lastCopy?: string): string[] {
  const given = [baseCommit, ...baseTips, base && branchRef(base), lastCopy].filter(Boolean);
  return ["--ignore-missing", head, ...given.map((commit) => `^${commit}`), "--"];
}

/** What a task's own commits change. The usual single commit takes one process. */
export async function readWork(git: Git, head: string, bounds: Bounds, lastCopy?: string): Promise<Work> {
  if (head === bounds.baseCommit) return NO_WORK;
  const counts = ["-z", "--numstat", "--no-renames", "--no-textconv", "--ignore-submodules=none"];
  const format = ["--topo-order", `--format=:%H %P%n${IDENTITY}`];
  const log = await git.fields(["log", ...format, ...counts, ...ownCommits(head, bounds, lastCopy)]);
  const commits = log
    .filter((field) => field.startsWith(":"))
    .map((field) => {
      const [ids = "", identity = ""] = field.slice(1).split("\n");
      const [id = "", ...parents] = ids.trim().split(" ");
      return { id, parents, identity };
    });
  const own = new Set(commits.map(({ id }) => id));
  const starts = [...new Set(commits.flatMap(({ parents }) => parents).filter((parent) => !own.has(parent)))];
  const hasMoved = !starts.includes(bounds.baseCommit) || (bounds.baseTips ?? []).length > 1;
  const { copies = [], changed = [] } =
    hasMoved && !lastCopy && commits.length > 0 ? await findCopies(git, commits, starts, bounds) : {};
  if (copies[0] && changed.length === 0) return readWork(git, head, bounds, copies[0]);
  const joined = await joinStarts(git, starts);
  const isExact = copies.length > 0 && !copies.some((copy) => changed.includes(copy));
  const withCopies = isExact && joined ? await applyCommits(git, joined, copies.toReversed()) : undefined;
  const start = withCopies ?? joined;
  const isNet = commits.length === 1 && starts.length === 1;
  const lines = isNet || !start ? log : await git.fields(["diff-tree", "-r", ...counts, start, head]);
  const files = lines.map((line) => /^\n?([\d-]+)\t([\d-]+)\t(.*)$/s.exec(line)).filter((match) => match !== null);
  const sum = (column: number) => files.reduce((total, file) => total + (Number(file[column]) || 0), 0);
  return {
    start,
    changedPaths: files.map((file) => file[3] ?? ""),
    stat: {
      commits: commits.length - (withCopies ? copies.length : 0),
      files: files.length,
      insertions: sum(1),
      deletions: sum(2),
    },
    lastCopy,
    ...(withCopies
      ? { laterCopies: copies }
      : { alteredCopy: copies.find((copy) => changed.includes(copy)) ?? copies[0] }),
  };
}

/**
 * `git rebase <base>` copies every commit that the base lacks: the person's uncommitted edits, an earlier task's work,
 * and commits that the base has since dropped. `commits` are newest first, and so are the `copies` among
 * them. `changed` are those from the newest copy down that make no given commit's change.
 */
async function findCopies(
  git: Git,
  commits: { id: string; identity: string }[],
  starts: string[],
  { baseCommit, baseTips = [] }: Bounds,
): Promise<{ copies?: string[]; changed?: string[] }> {
  const given = [...new Set([baseCommit, ...baseTips])];
  const kept = [...baseTips.slice(-1), ...starts].map((commit) => `^${commit}`);
  const originals = new Set(
    await git.lines(["log", `--format=${IDENTITY}`, "--ignore-missing", ...given, ...kept, "--"]),
  );
  const at = commits.findIndex(({ identity }) => originals.has(identity));
  const id = commits[at]?.id;
  if (!id) return {};
  let unmatched = commits.slice(at).map((commit) => commit.id);
  for (const source of given) {
    const novel = await git.lines(["rev-list", "--cherry-pick", "--right-only", `${source}...${id}`, "--"]);
    unmatched = unmatched.filter((commit) => novel.includes(commit));
    if (unmatched.length === 0) break;
  }
  return {
    copies: commits.filter(({ identity }) => originals.has(identity)).map((copy) => copy.id),
    changed: unmatched,
  };
}

/** A commit with the changes of `commits` on top of `start`, or undefined if they do not apply there. */
async function applyCommits(git: Git, start: string, commits: string[]): Promise<string | undefined> {
  let result = start;
  for (const commit of commits) {
    const { tree, conflicts } = await applyChange(git, result, `${commit}^`, commit);
    if (conflicts) return undefined;
    result = await commitAsVx(git, tree, [result], "Stand in for a copy");
  }
  return result;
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
export async function hasLanded(git: Git, head: string, bounds: Bounds & { base: string }): Promise<boolean> {
  if (head === bounds.baseCommit) return true;
  const [{ start, stat }, base] = await Promise.all([readWork(git, head, bounds), readBranch(git, bounds.base)]);
  if (stat.commits === 0) return true;
  // Commits that undo each other would pass for landed by their content.
  if (!base || !start || stat.files === 0) return false;
  const upstream = base.upstream && (await resolveCommit(git, base.upstream));
  for (const tip of new Set([base.tip, upstream || base.tip])) {
    if (await holdsChange(git, tip, start, head)) return true;
  }
  return false;
}

/** Whether `tip` has the change from `start` to `head`, in whatever commits. */
export async function holdsChange(git: Git, tip: string, start: string, head: string): Promise<boolean> {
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
