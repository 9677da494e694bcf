// A person may merge a task's branch into the base, and take that back later. Once the camp has been given such a tip
// of the base, the task's commits pass for the base's, so they are remembered here and rescued if the base drops them.
import type { Git } from "../git/git.ts";
import { isAncestor, type RefUpdate } from "../git/refs.ts";
import { hasLanded, ownCommits } from "../git/work.ts";
import type { Camp } from "./camp.ts";
import { type HeldRefs, heldRef } from "./held-refs.ts";

/** Holds the newest of the task's own commits that a new tip of the base has, if it has any. */
export async function holdMerged(git: Git, taskId: string, camp: Camp, tip: string): Promise<RefUpdate[]> {
  const { baseCommit, baseTips } = camp;
  // It fails where nothing has been fetched from the camp, and then nothing can have been merged.
  const shared = (await git.attempt(["merge-base", heldRef(taskId, "fetched"), tip])).stdout.trim();
  if (!shared || shared === baseCommit || baseTips.includes(shared)) return [];
  const own = await git.run(["rev-list", "-1", ...ownCommits(shared, { baseCommit, baseTips })]);
  return own ? [{ ref: heldRef(taskId, `merged-${shared}`), to: shared }] : [];
}

/** Those of the commits so held whose work the base no longer has. */
export async function findUnmerged(git: Git, taskId: string, camp: Camp, { all }: HeldRefs): Promise<string[]> {
  const unmerged: string[] = [];
  for (const [ref, commit] of all) {
    if (!ref.startsWith(heldRef(taskId, "merged-"))) continue;
    const haveIt = await Promise.all(camp.baseTips.map((tip) => isAncestor(git, commit, tip)));
    const baseTips = camp.baseTips.filter((_, index) => !haveIt[index]);
    if (!(await hasLanded(git, commit, { ...camp, baseTips }))) unmerged.push(commit);
  }
  return unmerged;
}
