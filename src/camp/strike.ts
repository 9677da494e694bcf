import { VxError } from "../base/error.ts";
import { listSome } from "../base/text.ts";
import { commitAsVx } from "../git/commits.ts";
import type { Git } from "../git/git.ts";
import { branchRef, followBranch, isAncestor, isBeingRebased, updateRefs } from "../git/refs.ts";
import { hasLanded } from "../git/work.ts";
import type { UnsavedWork } from "../host/camps.ts";
import type { Host } from "../host/host.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import { type Camp, campRef } from "./camp.ts";
import { type HeldRefs, readHeldRefs } from "./held-refs.ts";
import { findUnmerged } from "./merged-by-hand.ts";
import { latestRescue, rescue } from "./rescue.ts";
import type { Transfers } from "./transfer.ts";

export interface StrikeTarget {
  deps: { host: Host; transfers: Transfers };
  context: ProjectContext;
  taskId: string;
  camp: Camp;
}

export interface StrikeOptions {
  /** A head that is known to have landed. */
  landedHead?: string;
  /** Whether all that is in the camp may go unsaved. */
  throwaway?: boolean;
}

/** What would be lost with a camp and its branch. */
interface Loss {
  /** Null where the camp is gone. */
  unsaved: UnsavedWork | null;
  /** The tips, in the camp or of its branch in the person's repository, that have commits which the base lacks. */
  unlanded: string[];
  held: HeldRefs;
}

/** Throws `camp_dirty` or `unlanded` if striking would remove work that has not landed. */
export async function assertLanded(target: StrikeTarget): Promise<void> {
  const { taskId, camp } = target;
  const { unsaved, unlanded } = await findLoss(target);
  const discard = `\`vx strike ${taskId} --discard\` keeps the work under refs/vx/rescue/`;
  if (unsaved && unsaved.dirtyPaths.length > 0) {
    throw new VxError("camp_dirty", `The camp has work that is not committed: ${listSome(unsaved.dirtyPaths)}.`, {
      hint: `Commit it in ${camp.path} and land it. Or ${discard}.`,
    });
  }
  if (unlanded.length > 0) {
    throw new VxError("unlanded", `The camp has commits that ${camp.base} does not have.`, {
      hint: `\`vx land ${taskId}\` lands those on its branch. Or ${discard}.`,
    });
  }
}

/**
 * Removes a camp and its branch. Work that has not landed is first kept under `refs/vx/rescue/`, and that ref is
 * returned. Safe to repeat.
 */
export async function strike(target: StrikeTarget, { landedHead, throwaway }: StrikeOptions): Promise<string | null> {
  const { deps, context, taskId, camp } = target;
  const git = gitOf(context);
  const loss = throwaway ? undefined : await findLoss(target, landedHead);
  const { branch, written } = loss?.held ?? (await readHeldRefs(git, taskId, camp.branch));
  const rescueRef = loss && (await save(target, loss));
  await deps.host.removeCamp({ camp: campRef(context, taskId, camp) });
  // Commits that the person added to a throwaway camp's branch have not been rescued.
  if (branch && (loss || branch.tip === (written ?? branch.tip))) await deleteBranch(context, camp.branch, branch);
  // A strike that a crash cut short may have done the rescue already.
  return rescueRef ?? (loss && !loss.unsaved ? latestRescue(git, taskId) : null);
}

/** Deletes a branch of vx's, unless it has moved since its work was saved or the person is using it. */
export async function deleteBranch(
  context: ProjectContext,
  name: string,
  { tip, isCheckedOut }: NonNullable<HeldRefs["branch"]>,
): Promise<void> {
  if (isCheckedOut || isBeingRebased(context.project.commonDir, name)) return;
  await updateRefs(gitOf(context), [{ ref: branchRef(name), from: tip }]);
}

async function findLoss({ deps, context, taskId, camp }: StrikeTarget, landedHead?: string): Promise<Loss> {
  const git = gitOf(context);
  const ref = campRef(context, taskId, camp);
  const [unsaved, held, base, { tip }] = await Promise.all([
    deps.host.findUnsaved({ camp: ref }),
    readHeldRefs(git, taskId, camp.branch),
    followBranch(git, context.project.commonDir, camp.base),
    deps.host.peekCamp({ camp: ref }),
  ]);
  const known = [...held.all.values()];
  const inCamp = [...(unsaved?.commits ?? []), ...(tip ? [tip] : [])];
  if (inCamp.some((commit) => !known.includes(commit))) await deps.transfers.fetch(git, ref, "", inCamp, known);
  // What the camp has since rewritten or dropped is not at stake, even if the branch here is still at that.
  const isStale = tip !== null && held.branch?.tip === held.written;
  const here = isStale ? [] : [held.branch?.tip, tip === null ? held.fetched : undefined];
  const current = { ...camp, base: base?.name ?? camp.base };
  const unlanded: string[] = [];
  for (const head of new Set([...inCamp, ...here])) {
    if (!head || (landedHead && (await isAncestor(git, head, landedHead).catch(() => false)))) continue;
    if (!(await hasLanded(git, head, current))) unlanded.push(head);
  }
  return { unsaved, unlanded: [...new Set([...unlanded, ...(await findUnmerged(git, taskId, current, held))])], held };
}

async function save({ deps, context, taskId, camp }: StrikeTarget, loss: Loss): Promise<string | null> {
  const { unsaved, unlanded, held } = loss;
  const git = gitOf(context);
  const tips = [...unlanded];
  if (unsaved && unsaved.dirtyPaths.length + unsaved.ignoredFiles.length > 0) {
    const ref = campRef(context, taskId, camp);
    const parents = unlanded.filter((commit) => unsaved.commits.includes(commit));
    const [own, ...submodules] = await deps.host.commitUnsaved({ camp: ref, parents });
    for (const { repository, commit } of submodules) {
      await rescue(await deps.transfers.fetch(git, ref, repository, [commit], []), taskId, commit);
    }
    await deps.transfers.fetch(git, ref, "", [own.commit], [...held.all.values()]);
    tips.unshift(own.commit);
  }
  return tips.length > 0 ? rescue(git, taskId, await joinTips(git, tips, taskId)) : null;
}

/** One commit with all of the tips in its history, and with the files of the first. */
async function joinTips(git: Git, tips: string[], name: string): Promise<string> {
  const independent = tips.length > 1 ? await git.lines(["merge-base", "--independent", ...tips]) : tips;
  const [first = "", ...others] = tips.filter((tip) => independent.includes(tip));
  return others.length > 0
    ? commitAsVx(git, `${first}^{tree}`, [first, ...others], `Rescue the work of ${name}`)
    : first;
}
