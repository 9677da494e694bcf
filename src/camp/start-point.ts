import { VxError } from "../base/error.ts";
import { listSome } from "../base/text.ts";
import { applyChange, commitAsVx, mergeCommits, treeOf } from "../git/commits.ts";
import type { Git } from "../git/git.ts";
import { followBranch, isAncestor, peekBranch, peekHead, requireBranch, resolveCommit } from "../git/refs.ts";
import { snapshotTree } from "../git/snapshot.ts";
import { readStatus } from "../git/status.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { StartPoint } from "./camp.ts";

/** Marks the commit that holds the person's uncommitted edits. */
const CHANGES_SUBJECT = "vx: uncommitted changes of the checkout";

/** Checks that a task can start here, and on which branch. It makes no camp and no branch. */
export async function chooseStartPoint(
  context: ProjectContext,
  wanted: { base?: string; withChanges: boolean },
): Promise<StartPoint> {
  const git = gitOf(context);
  const base = wanted.base?.replace(/^refs\/heads\//, "") ?? peekHead(context.project) ?? (await currentBranch(git));
  const peeked = wanted.base === undefined ? peekBranch(context.project.commonDir, base) : undefined;
  const tip = peeked ?? (await requireBranch(git, base)).tip;
  const changes = wanted.withChanges ? await recordChanges(git) : null;
  return { base, tip, changes: changes && (await carryChanges(git, changes, tip)) };
}

/** The base as it is now, and the commit on which a task starts: its tip, with others' work and the person's edits on top. */
export async function findStart(
  context: ProjectContext,
  { base: name, tip: atDispatch, changes }: StartPoint,
  onTopOf: string[],
  signal: AbortSignal | undefined,
): Promise<{ base: string; tip: string; commit: string }> {
  const git = gitOf(context, { signal });
  const found = await followBranch(git, context.project.commonDir, name);
  const tip = found?.tip ?? atDispatch ?? (await requireBranch(git, name)).tip;
  const start = onTopOf.length > 0 ? await combine(git, tip, onTopOf) : tip;
  // While the task was queued, the person may have committed other edits to the same lines.
  const commit = changes
    ? await carryChanges(git, changes, start).catch((error) => (start === tip ? changes : Promise.reject(error)))
    : start;
  return { base: found?.name ?? name, tip, commit };
}

/** Whether the person's checkout has uncommitted changes. */
export async function hasChanges(context: ProjectContext): Promise<boolean> {
  const git = gitOf(context);
  // On one thread, as a soldier is starting at that moment.
  const flags = ["--porcelain", "--untracked-files=normal", "--no-renames"];
  const entries = await git.lines(["-c", "core.preloadIndex=false", "status", ...flags]);
  // git also calls some files modified that nobody has touched.
  const needsSecondLook = entries.length > 0 && entries.every((entry) => entry.startsWith(" M"));
  return needsSecondLook ? (await readStatus(git)).dirty.length > 0 : entries.length > 0;
}

async function currentBranch(git: Git): Promise<string> {
  const args = ["rev-parse", "--symbolic-full-name", "HEAD", "--"];
  const result = await git.attempt(args);
  const branch = result.stdout.match(/^refs\/heads\/(.+)/)?.[1];
  if (result.code === 0 && branch) return branch;
  if (result.code === 0) {
    throw new VxError("detached_head", "HEAD is detached, so there is no branch for the work to land on.", {
      hint: "Name one with `--base BRANCH`, or make one here with `git switch -c NAME`.",
    });
  }
  if (await resolveCommit(git, "HEAD")) throw git.failure(args, result);
  throw new VxError("no_commits", "This branch has no commit yet, so a camp has nothing to start from.", {
    hint: 'Make one: git add -A && git commit -m "First commit"',
  });
}

async function recordChanges(git: Git): Promise<string | null> {
  const { head, dirty, dirtySubmodules, misreported } = await readStatus(git);
  if (dirtySubmodules.length > 0) {
    throw new VxError("submodule_dirty", `A camp cannot take along edits inside ${listSome(dirtySubmodules)}.`, {
      hint: "Commit them inside the submodule, or dispatch without `--with-changes`.",
    });
  }
  if (!head || dirty.length === 0) return null;
  const tree = await snapshotTree(git, { without: [...misreported, ...dirty.filter((path) => path.endsWith("/"))] });
  return commitAsVx(git, tree, [head], CHANGES_SUBJECT);
}

async function carryChanges(git: Git, changes: string, onto: string): Promise<string> {
  if ((await resolveCommit(git, `${changes}^`)) === onto) return changes;
  const merge = await applyChange(git, onto, `${changes}^`, changes);
  if (merge.conflicts) {
    const files = listSome(merge.conflicts);
    throw new VxError("changes_conflict", `Your uncommitted edits conflict with where this task starts, in ${files}.`, {
      hint: "Dispatch without `--with-changes`.",
    });
  }
  return merge.tree === (await treeOf(git, onto)) ? onto : commitAsVx(git, merge.tree, [onto], CHANGES_SUBJECT);
}

async function combine(git: Git, tip: string, heads: string[]): Promise<string> {
  let start = heads[0] ?? tip;
  for (const head of heads.slice(1)) {
    const joined = await join(git, start, head);
    if (typeof joined === "string") start = joined;
    else {
      throw new VxError("after_conflict", `The tasks that this one follows conflict in ${listSome(joined)}.`, {
        hint: "Land them first with `vx land`, then dispatch this one again.",
      });
    }
  }
  // A conflict with the base is the earlier task's to resolve, when it lands.
  const current = await join(git, start, tip);
  return typeof current === "string" ? current : start;
}

/** A commit that holds both, or the paths in which they conflict. */
async function join(git: Git, ours: string, theirs: string): Promise<string | string[]> {
  if (await isAncestor(git, theirs, ours)) return ours;
  if (await isAncestor(git, ours, theirs)) return theirs;
  const merge = await mergeCommits(git, ours, theirs);
  return merge.conflicts ?? commitAsVx(git, merge.tree, [ours, theirs], "Combine the work that this task follows");
}
