import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../store/files.ts";
import type { Git } from "./git.ts";

/** The files marked assume-unchanged or skip-worktree, whose edits `git status` passes over. */
async function listMarked(git: Git): Promise<{ path: string; blob: string }[]> {
  return (await git.fields(["ls-files", "-z", "-v", "--stage"]))
    .filter((entry) => /^[a-zS]/.test(entry))
    .map((entry) => ({ path: entry.slice(entry.indexOf("\t") + 1), blob: entry.split(" ")[2] ?? "" }));
}

/** Takes the marks off, but for those with which a sparse checkout leaves files out. */
export async function revealEdits(git: Git): Promise<void> {
  const marked = (await listMarked(git)).map(({ path }) => path);
  if (marked.length === 0) return;
  const isSparse = (await git.ask(["config", "--type=bool", "--get", "core.sparseCheckout"])) === "true";
  const paths = isSparse ? marked.filter((path) => existsSync(join(git.directory, path))) : marked;
  if (paths.length === 0) return;
  for (const flag of ["--no-assume-unchanged", "--no-skip-worktree"]) {
    await git.run(["update-index", flag, "-z", "--stdin"], { input: paths.join("\0") });
  }
}

/** The marked files that have been edited. It changes nothing, so it suits the person's checkout. */
export async function findHiddenEdits(git: Git): Promise<string[]> {
  const files = (await listMarked(git)).filter(
    ({ path }) => !/^"|[\r\n]/.test(path) && unlessMissing(() => lstatSync(join(git.directory, path)).isFile()),
  );
  if (files.length === 0) return [];
  const input = files.map(({ path }) => path).join("\n");
  const blobs = (await git.run(["hash-object", "--stdin-paths"], { input })).split("\n");
  return files.filter(({ blob }, index) => blob !== blobs[index]).map(({ path }) => path);
}
