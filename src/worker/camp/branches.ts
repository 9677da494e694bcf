import { branchRef, peekBranch, updateRefs } from "../../git/refs.ts";
import { findCheckout } from "../../git/repository.ts";
import { operationUnderWay, readStatus } from "../../git/status.ts";
import type { CampRef } from "../../host/camps.ts";
import type { OpenCamp } from "./condition.ts";
import { addGivenCommit, addShallowCommits, gitFolder, givenCommits } from "./repository.ts";

/** The tip of a branch in a camp, read with no process. Undefined does not mean that there is no such branch. */
export function peekCampBranch(root: string, branch: string): string | undefined {
  const checkout = findCheckout(root);
  return checkout?.root === root ? peekBranch(checkout.commonDir, branch) : undefined;
}

/** Makes the camp's copy of the base what the person's is, so that `git rebase <base>` does what it says. */
export async function updateBase({ git }: OpenCamp, { base, baseTips }: CampRef, shallow: () => string): Promise<void> {
  const tip = baseTips.at(-1);
  if (!tip || peekCampBranch(git.directory, base) === tip) return;
  const isWanted = (ref: string): boolean => ref === branchRef(base);
  // After a rename such as `main` to `main/old`, git has no room for the new name beside the old.
  const isInTheWay = (ref: string): boolean =>
    ref.startsWith(`${branchRef(base)}/`) || branchRef(base).startsWith(`${ref}/`);
  const format = "--format=%(refname) %(objectname) %(worktreepath)";
  const rows = await git.lines(["for-each-ref", format, branchRef(base.split("/")[0] ?? base)]);
  const given = givenCommits(git.directory);
  for (const [ref = "", id = "", ...words] of rows.map((row) => row.split(" "))) {
    if (!isWanted(ref) && !isInTheWay(ref)) continue;
    // A soldier may have switched to the base and committed there. Its files and its commits stay as they are.
    const checkedOutIn = words.join(" ");
    if (checkedOutIn) await git.at(checkedOutIn).run(["update-ref", "--no-deref", "HEAD", id]);
    await updateRefs(git, [
      ...(given.includes(id) ? [] : [{ ref: `refs/vx/replaced/${id}`, to: id }]),
      ...(isWanted(ref) ? [] : [{ ref }]),
    ]);
  }
  addShallowCommits(git.directory, shallow());
  addGivenCommit(git.directory, tip);
  await updateRefs(git, [{ ref: branchRef(base), to: tip }]);
}

export async function fastForward({ git }: OpenCamp, { branch }: CampRef, commit: string): Promise<boolean> {
  if (operationUnderWay(gitFolder(git.directory)) || (await readStatus(git)).branch !== branch) return false;
  const flags = ["--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"];
  return (await git.attempt(["merge", ...flags, "--no-verify-signatures", commit])).code === 0;
}
