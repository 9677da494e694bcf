import { join } from "node:path";
import { withoutSlash } from "../../base/paths.ts";
import { commitAsVx, treeOf } from "../../git/commits.ts";
import type { Git } from "../../git/git.ts";
import { revealEdits } from "../../git/marks.ts";
import { findCheckout } from "../../git/repository.ts";
import { snapshotTree } from "../../git/snapshot.ts";
import { readStatus } from "../../git/status.ts";
import { fetchArguments, isRepository, listSubmodules } from "../../git/submodules.ts";
import { innerWorktrees } from "../../git/worktree.ts";
import type { RepositoryCommit } from "../../host/camps.ts";
import { readOrEmpty } from "../../store/files.ts";
import { findIgnoredWork } from "./ignored.ts";
import { type CampRecord, withoutSetupFiles } from "./records.ts";
import { givenCommits, isGivenRepository } from "./repository.ts";

/** All that is in one working tree and its repository, and may be nowhere else. */
export interface Unsaved {
  git: Git;
  head: string | null;
  dirty: string[];
  /** Files that look changed and are nobody's work: what set-up left, and those that git misreports. */
  notWork: string[];
  ignored: string[];
  /** The tips of the commits that were made here. */
  commits: string[];
  /** Stashes, and the edits that a rebase or merge has set aside. */
  stashes: string[];
  /** The submodules, other repositories and worktrees inside it that hold work. */
  nested: { path: string; unsaved: Unsaved }[];
}

/** A thorough search, for when the camp is about to be removed. `known` are commits that exist elsewhere. */
export async function findUnsaved(git: Git, record: CampRecord | undefined, known: string[] = []): Promise<Unsaved> {
  await revealEdits(git);
  const checkout = findCheckout(git.directory);
  // A worktree's branches and stashes belong to its repository.
  const ownsRefs = checkout?.gitDir === checkout?.commonDir;
  const [{ head, dirty, misreported, ignored }, submodules, commits, stashes] = await Promise.all([
    readStatus(git, { withIgnored: record !== undefined }),
    listSubmodules(git),
    ownsRefs ? findNewCommits(git, known) : [],
    ownsRefs ? git.lines(["stash", "list", "--format=%H"]) : [],
  ]);
  const { files = [], repositories = [] } = record ? findIgnoredWork(record, ignored) : {};
  const untracked = dirty.filter((path) => path.endsWith("/")).map(withoutSlash);
  const paths = [
    ...submodules.map(({ path }) => path),
    ...untracked,
    ...repositories,
    ...innerWorktrees(git.directory),
  ];
  const nested: Unsaved["nested"] = [];
  for (const path of new Set(paths)) {
    const inner = git.at(join(git.directory, path));
    if (!isRepository(inner.directory) || nested.some((other) => path.startsWith(`${other.path}/`))) continue;
    const recorded = submodules.filter((submodule) => submodule.path === path).map(({ commit }) => commit);
    const unsaved = await findUnsaved(inner, undefined, recorded);
    const hasWork = untracked.includes(path) || unsaved.commits.length > 0 || uncommittedPaths(unsaved).length > 0;
    if (hasWork) nested.push({ path, unsaved });
  }
  const work = new Set(record ? withoutSetupFiles(record, dirty) : dirty);
  const notWork = [...misreported, ...dirty.filter((path) => !work.has(path) && !paths.includes(withoutSlash(path)))];
  return { git, head, dirty, notWork, ignored: files, commits, stashes: [...stashes, ...autostash(git)], nested };
}

export function uncommittedPaths({ dirty, nested, stashes }: Unsaved): string[] {
  const inner = nested.map(({ path }) => path).filter((path) => !dirty.includes(`${path}/`));
  return [...new Set([...dirty, ...inner, ...stashes.map(() => "(a stash)")])];
}

/**
 * One commit that holds all of it. Its tree is the working tree, with the files of a nested repository in that
 * repository's place. Its parents are HEAD, `commits`, the stashes and what was staged. A submodule's history is not
 * among them: it gets a commit of its own, for the person's copy of that submodule. The outermost commit comes first.
 */
export async function commitUnsaved(
  unsaved: Unsaved,
  commits: string[],
  name: string,
  repository = "",
): Promise<[RepositoryCommit, ...RepositoryCommit[]]> {
  const { git, head, ignored, notWork } = unsaved;
  const parents = [...(head ? [head] : []), ...commits, ...unsaved.stashes];
  const grafts = new Map<string, string>();
  const submodules: RepositoryCommit[] = [];
  for (const { path, unsaved: inner } of unsaved.nested) {
    const [whole, ...deeper] = await commitUnsaved(inner, inner.commits, name, join(repository, path));
    const files = await commitAsVx(inner.git, `${whole.commit}^{tree}`, [], "Files");
    await git.run(fetchArguments(inner.git.directory, files));
    grafts.set(path, files);
    submodules.push(...deeper);
    if (isGivenRepository(inner.git.directory)) submodules.push(whole);
    else if ((await inner.git.run(["rev-parse", "--is-shallow-repository"])) === "false") {
      await git.run(fetchArguments(inner.git.directory, whole.commit));
      parents.push(whole.commit);
    }
  }
  const tree = await snapshotTree(git, { grafts, ignored, without: notWork });
  // It fails during a conflict, whose sides are in commits anyway.
  const staged = (await git.attempt(["write-tree"])).stdout.trim();
  if (staged && staged !== tree && (!head || staged !== (await treeOf(git, head)))) {
    parents.push(await commitAsVx(git, staged, head ? [head] : [], "Staged changes"));
  }
  return [{ repository, commit: await commitAsVx(git, tree, parents, `Rescue the work of ${name}`) }, ...submodules];
}

async function findNewCommits(git: Git, known: string[]): Promise<string[]> {
  // In a repository that vx did not make, nothing tells a fetched tag from a new one.
  const fetched = ["--remotes", ...(isGivenRepository(git.directory) ? [] : ["--tags"])];
  const input = [...known, ...givenCommits(git.directory)].map((commit) => `^${commit}\n`).join("");
  const all = ["--exclude=refs/stash", "--exclude=refs/prefetch/*", "--all"];
  const graph = await git.lines(["rev-list", "--parents", "--ignore-missing", ...all, "--stdin", "--not", ...fetched], {
    input,
  });
  const commits = graph.map((line) => line.split(" "));
  const parents = new Set(commits.flatMap((commit) => commit.slice(1)));
  return commits.flatMap(([commit]) => (commit && !parents.has(commit) ? [commit] : []));
}

/** While a rebase or merge is under way, the edits that it set aside are in no ref. */
function autostash(git: Git): string[] {
  const gitDir = findCheckout(git.directory)?.gitDir ?? git.directory;
  return ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"]
    .map((file) => readOrEmpty(join(gitDir, file)).trim())
    .filter(Boolean);
}
