import { lstatSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import { withFolders, withoutSlash } from "../../base/paths.ts";
import { listSome } from "../../base/text.ts";
import { changedPaths } from "../../git/commits.ts";
import type { Git } from "../../git/git.ts";
import { findHiddenEdits } from "../../git/marks.ts";
import type { Branch } from "../../git/refs.ts";
import { branchRef, isAncestor, isBeingRebased, readBranch, requireBranch } from "../../git/refs.ts";
import { findCheckout } from "../../git/repository.ts";
import { operationUnderWay, readStatus } from "../../git/status.ts";
import { isRepository } from "../../git/submodules.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import { unlessMissing } from "../../store/files.ts";

/** The branch that work lands on, as it was at one moment. */
export interface Base {
  name: string;
  tip: string;
  /** git in the working tree that has it checked out, and the paths that are uncommitted there. */
  checkout: { git: Git; dirty: string[]; misreported: string[] } | null;
}

/** An editor's own `git status` holds the index's lock for a moment. */
const LOCK_WAITS = [50, 200, 750];
/** git itself still refuses to overwrite any beyond these. */
const MAX_ARGUMENTS = 1000;

export async function readBase(context: ProjectContext, name: string): Promise<Base> {
  const { tip, git } = await locate(context, name);
  if (!git) return { name, tip, checkout: null };
  const [{ dirty, hasConflicts, misreported }, hidden] = await Promise.all([readStatus(git), findHiddenEdits(git)]);
  if (hasConflicts) {
    throw new VxError(
      "base_busy",
      `${git.directory} has a conflict that is not resolved, so git cannot move ${name}.`,
      {
        hint: "Resolve it, as `git status` there says, then land it again.",
      },
    );
  }
  return { name, tip, checkout: { git, dirty: [...dirty, ...hidden], misreported } };
}

/** The person's uncommitted files that going from one commit to another would touch. */
export async function findOverlap({ checkout }: Base, from: string, to: string): Promise<string[]> {
  if (!checkout || from === to) return [];
  const { git, dirty } = checkout;
  const fields = await git.fields(["diff-tree", "-r", "-z", "--name-status", from, to]);
  const touched = fields.filter((_, index) => index % 2 === 1);
  const added = touched.filter((_, index) => fields[2 * index] === "A");
  const untracked = (await findUntracked(git, added)).filter((path) => !isRenamedInCase(path, touched));
  // A landing never touches what is inside a submodule.
  const edited = dirty.filter((path) => path.endsWith("/") || !isRepository(join(git.directory, path)));
  return [...new Set([...collisions(edited, touched), ...untracked])];
}

/** The person's files that stand where paths are to be added. Ignored ones are theirs too. */
async function findUntracked(git: Git, added: string[]): Promise<string[]> {
  const stat = (path: string) => unlessMissing(() => lstatSync(join(git.directory, path)));
  const files = new Set(added);
  const taken = [...new Set(added.flatMap(withFolders))]
    .filter((path) => (files.has(path) ? stat(path) : stat(path)?.isDirectory() === false))
    .slice(0, MAX_ARGUMENTS);
  return taken.length > 0 ? git.fields(["--literal-pathspecs", "ls-files", "-z", "--others", "--", ...taken]) : [];
}

/** Those of `ours` that are one of `theirs`, or a folder above one, or inside one. */
export function collisions(ours: string[], theirs: string[]): string[] {
  const paths = new Set(theirs);
  const folders = new Set(theirs.flatMap(withFolders));
  return ours.filter((entry) => {
    const path = withoutSlash(entry);
    return folders.has(path) || withFolders(path).some((part) => paths.has(part));
  });
}

export function overlapError(paths: string[]): VxError {
  return new VxError("overlap", `It changes files in which you have uncommitted changes: ${listSome(paths)}.`, {
    hint: "Commit those changes or move them away, then land it again.",
  });
}

/** Fast-forwards the base, and its working tree if it has one. False if the base is no longer at `base.tip`. */
export async function moveBase(context: ProjectContext, base: Base, to: string, env: Environment): Promise<boolean> {
  for (let attempt = 0; ; attempt++) {
    const { tip, git } = await locate(context, base.name);
    if (tip !== base.tip) return false;
    // The person's merge settings must not turn this into a stash, a squash or a merge commit.
    const args = git
      ? [
          `--config-env=branch.${base.name}.mergeOptions=VX_NOTHING`,
          "merge",
          "--quiet",
          "--ff-only",
          ...LEAVE_ALONE,
          to,
        ]
      : ["update-ref", "-m", "vx land", branchRef(base.name), to, tip];
    const runner = git ?? gitOf(context);
    const removed = git && base.checkout?.misreported.length ? await removeMisreported(git, tip, to) : [];
    const result = await runner.attempt(args, {
      hooks: true,
      env: { ...env, VX_NOTHING: "", GIT_REFLOG_ACTION: "vx land" },
    });
    if (result.code !== 0 && removed.length > 0) await runner.run(["checkout-index", "--quiet", "--", ...removed]);
    const now = (await requireBranch(runner, base.name)).tip;
    if (await isAncestor(runner, to, now)) return true;
    if (now !== tip) return false;
    const wait = LOCK_WAITS[attempt];
    if (wait === undefined || !result.stderr.includes(".lock': File exists")) throw runner.failure(args, result);
    await delay(wait);
  }
}

/** git refuses to replace a file that it takes for modified. These hold exactly what is committed, so none is lost. */
async function removeMisreported(git: Git, from: string, to: string): Promise<string[]> {
  const touched = await changedPaths(git, from, to);
  const paths = (await readStatus(git)).misreported.filter((path) => touched.includes(path));
  for (const path of paths) rmSync(join(git.directory, path));
  return paths;
}

const LEAVE_ALONE = ["--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"];

async function locate(context: ProjectContext, name: string): Promise<{ tip: string; git: Git | null }> {
  const { project } = context;
  const { tip, checkedOutIn } = await requireBase(gitOf(context), name);
  if (isBeingRebased(project.commonDir, name)) throw busy(name, "rebase");
  if (!checkedOutIn) return { tip, git: null };
  // For a submodule, or a checkout with a separate git folder, git names that folder in place of the working tree.
  const root = checkedOutIn === project.gitDir ? project.root : checkedOutIn;
  const checkout = findCheckout(root);
  if (checkout?.commonDir !== project.commonDir) {
    throw new VxError("base_unreachable", `${name} is checked out in ${root}, which cannot be reached.`, {
      hint: "Bring that worktree back, or forget it with `git worktree prune`.",
    });
  }
  const operation = operationUnderWay(checkout.gitDir);
  if (operation) throw busy(name, operation);
  return { tip, git: gitOf(context).at(checkout.root) };
}

async function requireBase(git: Git, name: string): Promise<Branch> {
  const branch = await readBranch(git, name);
  if (branch) return branch;
  throw new VxError("unknown_base", `There is no longer a local branch named ${name}.`, {
    hint: "Make it again, or land a task on another branch with `vx land <id> --onto <branch>`.",
  });
}

function busy(name: string, operation: string): VxError {
  return new VxError("base_busy", `A ${operation} is under way on ${name}.`, {
    hint: `Finish or abort the ${operation}, then land it again.`,
  });
}

/** On a file system that ignores case, the old name makes the new one seem to exist. */
function isRenamedInCase(path: string, touched: string[]): boolean {
  return touched.some((other) => other !== path && other.toLowerCase() === path.toLowerCase());
}
