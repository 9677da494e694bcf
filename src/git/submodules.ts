import { existsSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../base/error.ts";
import type { Git } from "./git.ts";
import { resolveCommit } from "./refs.ts";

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

/**
 * Checks out the submodules that `checkout` has, cloned from there, which needs no network and no credentials.
 * A commit that it lacks is looked for in the `others` working trees and then upstream.
 */
export async function checkOutSubmodules(git: Git, checkout: string, others: string[]): Promise<void> {
  if (!existsSync(join(git.directory, ".gitmodules"))) return;
  for (const { path, commit } of await listSubmodules(git)) {
    const source = join(checkout, path);
    const inner = git.at(join(git.directory, path));
    // A sparse checkout has no folder for a submodule outside it.
    if (!isRepository(source) || !existsSync(inner.directory)) continue;
    if (!isRepository(inner.directory)) await clone(git, source, inner.directory);
    const siblings = others.map((other) => join(other, path)).filter(isRepository);
    await obtain(inner, commit, [source, ...siblings, "origin"]);
    await inner.run(["checkout", "--quiet", "--force", "--detach", commit]);
    await checkOutSubmodules(inner, source, siblings);
  }
}

/** Copies a commit and its history from one repository into another. */
export function fetchArguments(source: string, refspec: string): string[] {
  const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
  // Only the second protocol lets a commit be asked for by its id.
  return ["-c", "protocol.version=2", "fetch", ...flags, "--", source, refspec];
}

async function clone(git: Git, source: string, target: string): Promise<void> {
  await git.run(["clone", "--quiet", "--no-checkout", "--origin=origin", "--", source, target]);
  const upstream = await git.at(source).ask(["config", "--get", "remote.origin.url"]);
  if (upstream) await git.at(target).run(["config", "remote.origin.url", upstream]);
}

async function obtain(git: Git, commit: string, sources: string[]): Promise<void> {
  if (await resolveCommit(git, commit)) return;
  for (const source of sources) {
    if ((await git.attempt(fetchArguments(source, commit))).code === 0) return;
  }
  throw new VxError("submodule_missing", `The submodule at ${sources[0]} has no commit ${commit.slice(0, 12)}.`, {
    hint: "Run `git submodule update --init --recursive` in your checkout, then try again.",
  });
}
