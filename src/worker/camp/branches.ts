import { branchRef, peekBranch, readBranch, updateRefs } from "../../git/refs.ts";
import { findCheckout } from "../../git/repository.ts";
import { operationUnderWay, readStatus } from "../../git/status.ts";
import type { CampRef } from "../../host/camps.ts";
import type { OpenCamp } from "./condition.ts";
import { addGivenCommit, gitFolder, givenCommits } from "./repository.ts";

/** The tip of a branch in a camp, read with no process. Undefined does not mean that there is no such branch. */
export function peekCampBranch(root: string, branch: string): string | undefined {
  const checkout = findCheckout(root);
  return checkout?.root === root ? peekBranch(checkout.commonDir, branch) : undefined;
}

/** Makes the camp's copy of the base what the person's is, so that `git rebase <base>` does what it says. */
export async function updateBase({ git }: OpenCamp, { base, baseTips }: CampRef): Promise<void> {
  const tip = baseTips.at(-1);
  if (!tip || peekCampBranch(git.directory, base) === tip) return;
  const before = await readBranch(git, base);
  // A soldier may have switched to the base and committed there. Its files and its commits stay as they are.
  if (before?.checkedOutIn) await git.at(before.checkedOutIn).run(["update-ref", "--no-deref", "HEAD", before.tip]);
  const isOwn = before && !givenCommits(git.directory).includes(before.tip);
  addGivenCommit(git.directory, tip);
  await updateRefs(git, [
    ...(isOwn ? [{ ref: `refs/vx/replaced/${before.tip}`, to: before.tip }] : []),
    { ref: branchRef(base), to: tip },
  ]);
}

export async function fastForward({ git }: OpenCamp, { branch }: CampRef, commit: string): Promise<boolean> {
  if (operationUnderWay(gitFolder(git.directory)) || (await readStatus(git)).branch !== branch) return false;
  const flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
  return (await git.attempt(["merge", ...flags, "--no-verify-signatures", commit])).code === 0;
}
