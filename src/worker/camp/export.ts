import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../../git/git.ts";
import { lfsPath, lfsStore, listLfsObjects } from "../../git/lfs.ts";
import { existingObjects, packCommits } from "../../git/pack.ts";
import { isRepository } from "../../git/submodules.ts";
import type { ExportedCommits, ExportRequest, RepositoryCommit } from "../../host/camps.ts";
import { findGitFolder, givenCommits } from "./repository.ts";

/** Packs commits of a camp, or of a submodule in it, with all else that the person's repository needs to use them. */
export async function exportCommits(camp: Git, mirror: string, request: ExportRequest): Promise<ExportedCommits> {
  const { repository, commits, known } = request;
  const git = camp.at(join(camp.directory, repository));
  const pack = join(findGitFolder(camp.directory), "vx-export.pack");
  const given = [...givenCommits(git.directory), ...(known ?? [])];
  // The last export's file may have a second name by now.
  rmSync(pack, { force: true });
  await packCommits(git, commits, known ? given : [], pack);
  const store = lfsStore(findGitFolder(git.directory));
  const lfs = listLfsObjects(store)
    .filter((oid) => !known || !existsSync(lfsPath(lfsStore(mirror), oid)))
    .map((oid) => ({ oid, path: lfsPath(store, oid) }));
  return { pack, lfs, submodules: await findSubmoduleCommits(git, repository, commits, given) };
}

async function findSubmoduleCommits(
  git: Git,
  repository: string,
  commits: string[],
  given: string[],
): Promise<RepositoryCommit[]> {
  if (!existsSync(join(git.directory, ".gitmodules"))) return [];
  const flags = ["-z", "-m", "--raw", "--no-abbrev", "--no-renames", "--format=", "--ignore-submodules=none"];
  const input = [...commits, ...given.map((commit) => `^${commit}`)].map((line) => `${line}\n`).join("");
  const changes = await git.run(["log", ...flags, "--ignore-missing", "--stdin"], { input });
  const found: RepositoryCommit[] = [];
  for (const [, commit = "", path = ""] of changes.matchAll(/:\d+ 160000 \w+ (\w+) \w\0([^\0]+)/g)) {
    const inner = git.at(join(git.directory, path));
    const isHere = isRepository(inner.directory) && (await existingObjects(inner, [commit])).length > 0;
    if (isHere) found.push({ repository: join(repository, path), commit });
  }
  return found;
}
