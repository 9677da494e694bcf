import { existsSync } from "node:fs";
import { VxError } from "../base/error.ts";
import { listSome } from "../base/text.ts";
import { branchRef, deleteRef, isAncestor, readBranch } from "../git/refs.ts";
import { hasLanded } from "../git/work.ts";
import { adoptWorktree, inTurn, linkWorktree, mendIndex } from "../git/worktree.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { Camp } from "./camp.ts";
import { bringSubmodulesHome, commitUnsaved, dirtyPaths, findUnsaved, keep, type Unsaved } from "./rescue.ts";
import { type Slot, withoutLeavings } from "./slots.ts";

/** What would be lost with a camp and its branch. */
export interface Stake {
  /** Undefined where the camp's folder is gone, or no longer the task's. */
  unsaved: Unsaved | undefined;
  dirty: string[];
  /** HEAD and the branch's tip, where they have commits that the base lacks. */
  unlanded: string[];
  tip: string | undefined;
}

/** Whether the camp's folder is there. If git has lost track of it, it is made a worktree again, on its branch. */
export async function mend(context: ProjectContext, camp: Camp): Promise<boolean> {
  const git = gitOf(context);
  if (linkWorktree(context.project, camp.path)) return mendIndex(git.at(camp.path), context.project).then(() => true);
  if (!existsSync(camp.path)) return false;
  const branch = await readBranch(git, camp.branch);
  await adoptWorktree(git, context.project, camp.path, branch?.tip ?? camp.baseCommit);
  if (branch) await git.at(camp.path).run(["symbolic-ref", "HEAD", branchRef(camp.branch)]);
  return true;
}

export async function assess(
  context: ProjectContext,
  camp: Camp,
  { slot, inCamp, landedHead }: { slot: Slot | undefined; inCamp: boolean; landedHead?: string },
): Promise<Stake> {
  const git = gitOf(context);
  const [unsaved, branch] = await Promise.all([
    inCamp && (await mend(context, camp)) ? findUnsaved(git.at(camp.path)) : undefined,
    inTurn(context.project, () => readBranch(git, camp.branch)),
  ]);
  const unlanded: string[] = [];
  for (const head of new Set([unsaved?.head, branch?.tip])) {
    if (!head || (landedHead && (await isAncestor(git, head, landedHead).catch(() => false)))) continue;
    if (!(await hasLanded(git, head, camp))) unlanded.push(head);
  }
  return { unsaved, dirty: unsaved ? withoutLeavings(slot, dirtyPaths(unsaved)) : [], unlanded, tip: branch?.tip };
}

export function refuseToLose({ dirty, unlanded }: Stake, camp: Camp, taskId = "ID"): void {
  const discard = `\`vx strike ${taskId} --discard\` keeps the work under refs/vx/rescue/`;
  if (dirty.length > 0) {
    throw new VxError("camp_dirty", `The camp has work that is not committed: ${listSome(dirty)}.`, {
      hint: `Commit it in ${camp.path} and land it. Or ${discard}.`,
    });
  }
  if (unlanded.length > 0) {
    throw new VxError("unlanded", `The camp has commits that ${camp.base} does not have.`, {
      hint: `\`vx land ${taskId}\` lands them. Or ${discard}.`,
    });
  }
}

/** Puts all that is at stake where it outlasts the camp, and returns the rescue ref if one was needed. */
export async function secure(
  context: ProjectContext,
  taskId: string,
  { unsaved, dirty, unlanded }: Stake,
): Promise<string | null> {
  const { root } = context.project;
  if (unsaved) await bringSubmodulesHome(unsaved, root);
  const needsCommit = unsaved && (dirty.length > 0 || unlanded.length > 1);
  const commit = needsCommit ? await commitUnsaved(unsaved, unlanded, root, taskId) : unlanded[0];
  return commit ? keep(gitOf(context), taskId, commit) : null;
}

/** Deletes a task's branch, unless it has moved since its work was secured or the person has it checked out. */
export function dropBranch(context: ProjectContext, name: string, tip: string | undefined): Promise<void> {
  const git = gitOf(context);
  return inTurn(context.project, async () => {
    const branch = await readBranch(git, name);
    if (branch && branch.tip === tip && !branch.checkedOutIn) await deleteRef(git, branchRef(name), branch.tip);
  });
}
