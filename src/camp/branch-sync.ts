import type { Git } from "../git/git.ts";
import { isAncestor } from "../git/refs.ts";
import type { HeldRefs } from "./held-refs.ts";

/**
 * How the task's branch in the person's repository stands to the camp's.
 *
 * - `same`: it is at the camp's tip.
 * - `behind`: it has nothing of the person's that the camp lacks, so vx may move it.
 * - `ahead`: the person has added commits on top of the camp's.
 * - `diverged`: the person has changed it in any other way.
 */
export type BranchRelation = "same" | "behind" | "ahead" | "diverged";

export async function relateBranch(git: Git, { branch, written }: HeldRefs, campTip: string): Promise<BranchRelation> {
  if (branch?.tip === campTip) return "same";
  if (!branch || branch.tip === written) return "behind";
  if (await isAncestor(git, campTip, branch.tip)) return "ahead";
  // The camp may have merged the person's commits. A branch that they moved back is a change of theirs, though.
  const isMovedBack = written !== undefined && (await isAncestor(git, branch.tip, written));
  return !isMovedBack && (await isAncestor(git, branch.tip, campTip)) ? "behind" : "diverged";
}
