// The refs by which the person's repository holds all that an open task needs, whatever is pruned meanwhile.
import type { Git } from "../git/git.ts";
import { branchRef, type RefUpdate, updateRefs } from "../git/refs.ts";

export interface HeldRefs {
  /** The tip of the camp's branch when it was last fetched. */
  fetched: string | undefined;
  /** What vx last made of the task's branch here. */
  written: string | undefined;
  /** The task's branch as it is here now. */
  branch: { tip: string; isCheckedOut: boolean } | undefined;
  all: Map<string, string>;
}

/** `name` is `fetched`, `written`, `merged-<id>` or the id of a commit that the task stands on. */
export function heldRef(taskId: string, name: string): string {
  return `refs/vx/tasks/${taskId}/${name}`;
}

export async function readHeldRefs(git: Git, taskId: string, branch: string | undefined): Promise<HeldRefs> {
  const format = "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)1%(end)";
  const patterns = [heldRef(taskId, ""), ...(branch ? [branchRef(branch)] : [])];
  const rows = (await git.lines(["for-each-ref", format, ...patterns])).map((line) => line.split(" "));
  const all = new Map(rows.flatMap(([ref = "", id = ""]) => (ref.startsWith("refs/vx/") ? [[ref, id] as const] : [])));
  const [, tip, isCheckedOut] = rows.find(([ref]) => ref === branchRef(branch ?? "")) ?? [];
  return {
    fetched: all.get(heldRef(taskId, "fetched")),
    written: all.get(heldRef(taskId, "written")),
    branch: tip ? { tip, isCheckedOut: Boolean(isCheckedOut) } : undefined,
    all,
  };
}

export function holdUpdates(taskId: string, commits: string[]): RefUpdate[] {
  return [...new Set(commits)].map((commit) => ({ ref: heldRef(taskId, commit), to: commit }));
}

export function holdCommits(git: Git, taskId: string, commits: string[]): Promise<void> {
  return updateRefs(git, holdUpdates(taskId, commits));
}

/** Deletes the task's refs, but for those that hold `kept`. */
export async function releaseCommits(git: Git, taskId: string, kept: string[] = []): Promise<void> {
  const { all } = await readHeldRefs(git, taskId, undefined);
  const refs = [...all.keys()].filter((ref) => !kept.some((commit) => ref === heldRef(taskId, commit)));
  await updateRefs(
    git,
    refs.map((ref) => ({ ref })),
  );
}
