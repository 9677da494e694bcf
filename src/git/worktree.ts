import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { VxError } from "../base/error.ts";
import { lowerPriority } from "../process/run.ts";
import { unlessMissing } from "../store/files.ts";
import type { Git } from "./git.ts";
import { type Checkout, findCheckout } from "./repository.ts";

const turns = new Map<string, Promise<unknown>>();

/** git reads every worktree's files whenever it lists them, and fails on one that is half made or half removed. */
export function inTurn<Result>(checkout: Checkout, work: () => Promise<Result>): Promise<Result> {
  const result = (turns.get(checkout.commonDir) ?? Promise.resolve()).then(work);
  turns.set(
    checkout.commonDir,
    result.catch(() => {}),
  );
  return result;
}

/** git names it after the worktree's folder, whose name vx makes unique. */
export function worktreeGitDir(checkout: Checkout, path: string): string {
  return join(checkout.commonDir, "worktrees", basename(path));
}

export function linkedGitDirs(commonDir: string): string[] {
  const folder = join(commonDir, "worktrees");
  return (unlessMissing(() => readdirSync(folder)) ?? []).map((id) => join(folder, id));
}

/** The repository's other worktrees that lie inside this one, as paths from its top. */
export function innerWorktrees(directory: string): string[] {
  const checkout = findCheckout(directory);
  if (!checkout) return [];
  return linkedGitDirs(checkout.commonDir)
    .map((gitDir) => resolve(gitDir, unlessMissing(() => readFileSync(join(gitDir, "gitdir"), "utf8").trim()) ?? "."))
    .filter((link) => basename(link) === ".git" && dirname(link).startsWith(`${checkout.root}/`) && existsSync(link))
    .map((link) => relative(checkout.root, dirname(link)));
}

/** A power cut leaves an index empty, and every git command then fails. The files are not touched. */
export async function mendIndex(git: Git, checkout: Checkout): Promise<void> {
  const index = join(worktreeGitDir(checkout, git.directory), "index");
  if (unlessMissing(() => statSync(index))?.size !== 0) return;
  rmSync(index);
  await git.run(["reset", "--quiet"]);
}

/** Whether `path` is a worktree of the checkout's repository. If the repository has moved, it is linked up again. */
export function linkWorktree(checkout: Checkout, path: string): boolean {
  const gitDir = worktreeGitDir(checkout, path);
  if (!existsSync(path) || !existsSync(join(gitDir, "HEAD"))) return false;
  const link = `gitdir: ${gitDir}\n`;
  const entry = join(path, ".git");
  // After `rm -rf .git && git init`. As a repository inside the camp, it counts as work and is rescued.
  if (unlessMissing(() => statSync(entry))?.isDirectory())
    renameSync(entry, join(mkdtempSync(join(path, "git-init-")), ".git"));
  if (unlessMissing(() => readFileSync(entry, "utf8")) !== link) writeFileSync(entry, link);
  return true;
}

/** Adds a worktree with a detached HEAD. Only its registration waits for its turn; files are written side by side. */
export async function addWorktree(git: Git, checkout: Checkout, path: string, commit: string): Promise<void> {
  await register(git, checkout, path, commit);
  await assertSeparate(git.at(path));
  await git.at(path).run(["-c", "checkout.workers=0", "reset", "--quiet", "--hard"]);
}

/** Runs the repository's post-checkout hook as `git worktree add` would, since people set new worktrees up with it. */
export async function announceCheckout(git: Git, commit: string): Promise<void> {
  const none = "0".repeat(commit.length);
  await git.run(["hook", "run", "--ignore-missing", "post-checkout", "--", none, commit, "1"], { hooks: true });
}

/** Makes a folder of files that git has forgotten a worktree again, without touching one of them. */
export async function adoptWorktree(git: Git, checkout: Checkout, path: string, commit: string): Promise<void> {
  const scratch = join(`${path}.new`, basename(path));
  await removeFolder(dirname(scratch));
  await register(git, checkout, scratch, commit);
  renameSync(join(scratch, ".git"), join(path, ".git"));
  writeFileSync(join(worktreeGitDir(checkout, path), "gitdir"), `${join(path, ".git")}\n`);
  await removeFolder(dirname(scratch));
  await git.at(path).run(["reset", "--quiet"]);
}

/** Not by `git worktree prune`, which would also forget the person's own worktrees on a disk that is unplugged. */
export function forgetWorktree(checkout: Checkout, path: string): Promise<void> {
  return inTurn(checkout, async () => rmSync(worktreeGitDir(checkout, path), { recursive: true, force: true }));
}

/** Removes a folder of any size off the sentinel's threads, even with read-only folders inside, as Go's cache has. */
export async function removeFolder(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const script = 'PATH=/bin:/usr/bin:$PATH; rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1"; rm -rf "$1"; }';
  const removal = promisify(execFile)("/bin/sh", ["-c", script, "sh", path]);
  lowerPriority(removal.child.pid);
  await removal;
}

/** With some settings, every git command in a new worktree acts on the files of the person's checkout. */
async function assertSeparate(git: Git): Promise<void> {
  const { stdout } = await git.attempt(["rev-parse", "--show-toplevel"]);
  if (stdout === `${realpathSync.native(git.directory)}\n`) return;
  throw new VxError("worktree_shared", "This repository's settings give a camp no working tree of its own.", {
    hint: "Move `core.worktree` and `core.bare` from its git config to config.worktree, as `git help worktree` says under CONFIGURATION FILE.",
  });
}

function register(git: Git, checkout: Checkout, path: string, commit: string): Promise<string> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return inTurn(checkout, () => {
    rmSync(worktreeGitDir(checkout, path), { recursive: true, force: true });
    // A relative link would break when the project moves, as its camps stay where they are.
    return git.run([
      "-c",
      "worktree.useRelativePaths=false",
      "worktree",
      "add",
      "--quiet",
      "--no-checkout",
      "--detach",
      path,
      commit,
    ]);
  });
}
