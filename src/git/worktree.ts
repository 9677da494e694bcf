import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { unlessMissing } from "../store/files.ts";
import { findCheckout } from "./repository.ts";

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
