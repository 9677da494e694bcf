import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { unlessMissing } from "../store/files.ts";

export interface Checkout {
  root: string;
  /** This checkout's own git folder. */
  gitDir: string;
  /** The git folder that all of the repository's worktrees share. */
  commonDir: string;
}

/** The checkout that holds a directory. Every command asks this, so it reads `.git` and starts no process. */
export function findCheckout(directory: string): Checkout | undefined {
  let root = unlessMissing(() => realpathSync.native(directory));
  while (root !== undefined) {
    const gitDir = readGitDir(root);
    if (gitDir !== undefined) {
      const common = unlessMissing(() => readFileSync(join(gitDir, "commondir"), "utf8"));
      return { root, gitDir, commonDir: resolve(gitDir, common?.trimEnd() ?? ".") };
    }
    root = dirname(root) === root ? undefined : dirname(root);
  }
  return undefined;
}

/** The git folder of the working tree whose top this is, also where `.git` is a file that names it. */
export function readGitDir(root: string): string | undefined {
  const entry = join(root, ".git");
  const isLink = unlessMissing(() => statSync(entry))?.isFile();
  const gitDir = isLink
    ? resolve(
        root,
        readFileSync(entry, "utf8")
          .replace(/^gitdir: /, "")
          .trimEnd(),
      )
    : entry;
  return unlessMissing(() => statSync(join(gitDir, "HEAD"))) && realpathSync.native(gitDir);
}
