import { constants, existsSync, rmSync, statSync, symlinkSync } from "node:fs";
import { cp, lstat, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { type Git, splitFields } from "../../git/git.ts";
import type { FileCopy } from "../../host/camps.ts";

/** Those of `entries` that the camp ignores. No other is copied, so that no soldier can commit one. */
export async function ignoredIn(camp: Git, entries: string[]): Promise<string[]> {
  // git refuses the whole question for one path that is inside a submodule or behind a link.
  const ask = async (some: string[]): Promise<string[]> => {
    const input = some.map((entry) => `./${entry}`).join("\0");
    const { code, stdout } = await camp.attempt(["check-ignore", "-z", "--stdin"], { input });
    if (code <= 1 || some.length === 1) return splitFields(stdout).map((entry) => entry.slice(2));
    const half = some.length >> 1;
    return [...(await ask(some.slice(0, half))), ...(await ask(some.slice(half)))];
  };
  return entries.length > 0 ? ask(entries) : [];
}

/** Brings the camp's copies up to date with the checkout, and removes the earlier ones that are no longer wanted. */
export async function copyInto(camp: Git, files: FileCopy[], before: string[]): Promise<void> {
  const stale = before.filter((entry) => !files.some(({ to }) => to === entry));
  if (stale.length > 0) await camp.run(["--literal-pathspecs", "clean", "-qfdx", "--", ...stale]);
  for (const { from, to } of files) await copy(from, join(camp.directory, to));
}

export async function copyGitFiles(gitDir: string, files: FileCopy[]): Promise<void> {
  await Promise.all(files.map(({ from, to }) => copy(from, join(gitDir, to))));
}

/** A hook that is a link to a script of the project may look for other files beside that script. */
export function restoreHookLinks(root: string, files: FileCopy[]): void {
  for (const { to, link } of files) {
    if (!link || !existsSync(join(root, link))) continue;
    const hook = join(root, ".git", to);
    rmSync(hook, { force: true });
    symlinkSync(relative(dirname(hook), join(root, link)), hook);
  }
}

async function copy(from: string, to: string): Promise<void> {
  if (!existsSync(from) || isSameFile(from, to)) return;
  // A link to a file elsewhere, as `.env` often is, would dangle in the camp or let a soldier write through it.
  const dereference = statSync(from).isFile();
  await cp(from, to, {
    recursive: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    ...(dereference ? { dereference } : { verbatimSymlinks: true }),
    async filter(source, target) {
      const [ours, theirs] = await Promise.all([lstat(source), lstat(target).catch(() => undefined)]);
      if (ours.isDirectory() && theirs?.isDirectory()) return true;
      if (ours.isFile() && ours.size === theirs?.size && Math.abs(ours.mtimeMs - theirs.mtimeMs) < 1) return false;
      await rm(target, { recursive: true, force: true });
      return !ours.isSocket() && !ours.isFIFO();
    },
  });
}

/** Most copies in a spare camp are current, and this look costs a fraction of `cp`'s. */
function isSameFile(from: string, to: string): boolean {
  const [ours, theirs] = [statSync(from), statSync(to, { throwIfNoEntry: false })];
  return ours.isFile() && ours.size === theirs?.size && Math.abs(ours.mtimeMs - theirs.mtimeMs) < 1;
}
