import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { newId } from "../store/id.ts";
import type { Git } from "./git.ts";
import { findCheckout } from "./repository.ts";

/**
 * The tree of a working tree as it is now, uncommitted and untracked files included. It is built in a copy of the
 * index, so the working tree's user notices nothing. Paths in `without` stay as the index has them; each of `grafts`
 * puts a tree in the place of a path. The files in `ignored` are taken in although git ignores them.
 */
export async function snapshotTree(
  git: Git,
  options: { without?: string[]; grafts?: Map<string, string>; ignored?: string[] } = {},
): Promise<string> {
  const { without = [], grafts = new Map(), ignored = [] } = options;
  const gitDir = findCheckout(git.directory)?.gitDir ?? git.directory;
  const index = join(gitDir, `vx-index-${newId()}`);
  const env = { GIT_INDEX_FILE: index };
  // git tells from the index's own time which files may have changed within the second in which it was written.
  if (existsSync(join(gitDir, "index"))) cpSync(join(gitDir, "index"), index, { preserveTimestamps: true });
  try {
    const excluded = [...without, ...grafts.keys()].map((path) => `:(exclude,literal)${path}`);
    const flags = ["--all", "--sparse", "--no-ignore-errors", "--pathspec-from-file=-", "--pathspec-file-nul"];
    // It exits with 1, its work done, if an excluded path is in an ignored folder.
    await git.ask(["-c", "core.safecrlf=false", "add", ...flags], { env, input: [".", ...excluded].join("\0") });
    if (ignored.length > 0) {
      const add = ["--literal-pathspecs", "-c", "core.safecrlf=false", "add", "--force", ...flags];
      await git.run(add, { env, input: ignored.join("\0") });
    }
    for (const [path, tree] of grafts) {
      await git.run(["update-index", "--force-remove", "--", path], { env });
      await git.run(["read-tree", `--prefix=${path}/`, tree], { env });
    }
    return await git.run(["write-tree"], { env });
  } finally {
    rmSync(index, { force: true });
  }
}
