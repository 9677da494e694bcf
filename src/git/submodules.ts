import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "./git.ts";

export interface Submodule {
  path: string;
  commit: string;
}

export function isRepository(directory: string): boolean {
  return existsSync(join(directory, ".git"));
}

export async function listSubmodules(git: Git): Promise<Submodule[]> {
  return (await git.fields(["ls-files", "-z", "--stage"]))
    .filter((entry) => entry.startsWith("160000 "))
    .map((entry) => ({ path: entry.slice(entry.indexOf("\t") + 1), commit: entry.split(" ")[1] ?? "" }));
}

/** The submodules of a commit, whatever is checked out. */
export async function submodulesOf(git: Git, commit: string): Promise<Submodule[]> {
  return (await git.fields(["ls-tree", "-r", "-d", "-z", commit])).flatMap((entry) => {
    const [, id, path] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    return id && path ? { path, commit: id } : [];
  });
}

/** Copies a commit and its history from one repository into another. */
export function fetchArguments(source: string, refspec: string): string[] {
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  // Only the second protocol lets a commit be asked for by its id.
  return ["-c", "protocol.version=2", "fetch", ...flags, "--", source, refspec];
}
