import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { unlessMissing } from "../store/files.ts";
import { findCheckout } from "./repository.ts";

export function linkedGitDirs(commonDir: string): string[] {
  const folder = join(commonDir, "worktrees");
  return (unlessMissing(() => readdirSync(folder)) ?? []).map((id) => join(folder, id));
}

/** Not by `git worktree prune`, which would also forget the person's own worktrees on a disk that is unplugged. */
export function forgetWorktree(commonDir: string, name: string): void {
  rmSync(join(commonDir, "worktrees", name), { recursive: true, force: true });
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
