import { readFileSync } from "node:fs";
import { join } from "node:path";
import { commitAsVx } from "../git/commits.ts";
import type { Git } from "../git/git.ts";
import { revealEdits } from "../git/marks.ts";
import { createRef, isAncestor } from "../git/refs.ts";
import { findCheckout } from "../git/repository.ts";
import { snapshotTree } from "../git/snapshot.ts";
import { readStatus } from "../git/status.ts";
import { fetchArguments, isRepository, listSubmodules } from "../git/submodules.ts";
import { innerWorktrees } from "../git/worktree.ts";
import { unlessMissing } from "../store/files.ts";

const RESCUE = "refs/vx/rescue/";

/** All that is in one working tree and may be nowhere else. */
export interface Unsaved {
  git: Git;
  head: string | null;
  dirty: string[];
  /** Submodules, and repositories that someone made or cloned here. */
  nested: { path: string; unsaved: Unsaved; commits: string[]; hasWork: boolean }[];
}

/** A thorough search, for when the working tree is about to be wiped. */
export async function findUnsaved(git: Git): Promise<Unsaved> {
  await revealEdits(git);
  const [{ head, dirty }, submodules] = await Promise.all([readStatus(git), listSubmodules(git)]);
  const untracked = dirty.filter((path) => path.endsWith("/")).map((path) => ({ path: path.slice(0, -1), commit: "" }));
  const nested: Unsaved["nested"] = [];
  for (const { path, commit } of [...submodules, ...untracked]) {
    const inner = git.at(join(git.directory, path));
    if (!isRepository(inner.directory)) continue;
    const unsaved = await findUnsaved(inner);
    const known = ["--not", "--remotes", "--tags", ...(commit ? [commit] : [])];
    const graph = await inner.run([
      "rev-list",
      "--parents",
      "--ignore-missing",
      "--all",
      ...(await stashes(inner)),
      ...known,
    ]);
    const commits = tipsOf(graph);
    const hasWork = !commit || commits.length > 0 || dirtyPaths(unsaved).length > 0;
    nested.push({ path, unsaved, commits, hasWork });
  }
  // Harnesses put their subagents' worktrees in ignored folders. Their branches outlast the camp, their edits do not.
  for (const path of innerWorktrees(git.directory)) {
    if (nested.some((other) => `${path}/`.startsWith(`${other.path}/`))) continue;
    const unsaved = await findUnsaved(git.at(join(git.directory, path)));
    if (dirtyPaths(unsaved).length > 0) nested.push({ path, unsaved, commits: [], hasWork: true });
  }
  return { git, head, dirty, nested };
}

export function dirtyPaths({ git, dirty, nested }: Unsaved): string[] {
  const inner = nested.filter(({ path, hasWork }) => hasWork && !dirty.includes(`${path}/`)).map(({ path }) => path);
  return [...new Set([...dirty, ...inner, ...autostash(git).map(() => "(edits that git has set aside)")])];
}

/**
 * One commit that holds all of it. Its tree is the working tree, with the files of a nested repository that has work
 * in that repository's place. Its parents are HEAD, `commits`, and what was staged. A submodule's own history goes to
 * the same submodule below `checkout`, under a rescue ref for `name`.
 */
export async function commitUnsaved(
  unsaved: Unsaved,
  commits: string[],
  checkout: string,
  name: string,
): Promise<string> {
  const { git, head } = unsaved;
  const parents = [...(head ? [head] : []), ...commits, ...autostash(git)];
  const grafts = new Map<string, string>();
  for (const { path, unsaved: inner, commits: innerCommits, hasWork } of unsaved.nested) {
    if (!hasWork) continue;
    const home = join(checkout, path);
    const whole = await commitUnsaved(inner, innerCommits, home, name);
    const files = await commitAsVx(inner.git, `${whole}^{tree}`, [], "Files");
    await git.run(fetchArguments(inner.git.directory, files));
    grafts.set(path, files);
    if (isRepository(home)) {
      await git.at(home).run(fetchArguments(inner.git.directory, whole));
      await keep(git.at(home), name, whole);
    } else if ((await inner.git.run(["rev-parse", "--is-shallow-repository"])) === "false") {
      await git.run(fetchArguments(inner.git.directory, whole));
      parents.push(whole);
    }
  }
  const tree = await snapshotTree(git, { grafts });
  // It fails during a conflict, whose sides are in commits anyway.
  const staged = (await git.attempt(["write-tree"])).stdout.trim();
  const isNews = staged && staged !== tree && (!head || staged !== (await git.run(["rev-parse", `${head}^{tree}`])));
  if (isNews) parents.push(await commitAsVx(git, staged, head ? [head] : [], "Staged changes"));
  return commitAsVx(git, tree, parents, `Rescue the work of ${name}`);
}

/** Keeps a commit under a rescue ref, unless one for `name` has it already. No rescue ref is ever overwritten. */
export async function keep(git: Git, name: string, commit: string): Promise<string> {
  const refs = await rescueRefs(git, name);
  for (const ref of refs) if (await isAncestor(git, commit, ref)) return ref;
  let ref = RESCUE + name;
  for (let number = 2; refs.includes(ref); number++) ref = `${RESCUE}${name}-${number}`;
  await createRef(git, ref, commit);
  return ref;
}

export async function latestRescue(git: Git, name: string): Promise<string | null> {
  return (await rescueRefs(git, name)).at(-1) ?? null;
}

/** A submodule's commits exist only in the camp's clone of it, even once the commit that points at them has landed. */
export async function bringSubmodulesHome({ git, nested }: Unsaved, checkout: string): Promise<void> {
  for (const { path, unsaved } of nested) {
    const home = git.at(join(checkout, path));
    if (!unsaved.head || !isRepository(home.directory)) continue;
    const isHome = await home.attempt(["rev-list", "--max-count=1", unsaved.head, "--not", "--all"]);
    if (isHome.code !== 0 || isHome.stdout !== "") {
      await home.run(fetchArguments(unsaved.git.directory, `${unsaved.head}:refs/vx/kept/${unsaved.head}`));
    }
    await bringSubmodulesHome(unsaved, home.directory);
  }
}

async function rescueRefs(git: Git, name: string): Promise<string[]> {
  return lines(
    await git.run([
      "for-each-ref",
      "--sort=version:refname",
      "--format=%(refname)",
      RESCUE + name,
      `${RESCUE}${name}-*`,
    ]),
  );
}

async function stashes(git: Git): Promise<string[]> {
  return lines(await git.run(["stash", "list", "--format=%H"]));
}

/** While a rebase or merge is under way, the edits that it set aside are in no ref. */
function autostash(git: Git): string[] {
  const gitDir = findCheckout(git.directory)?.gitDir ?? git.directory;
  return ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"].flatMap(
    (file) => unlessMissing(() => readFileSync(join(gitDir, file), "utf8").trim()) ?? [],
  );
}

function tipsOf(graph: string): string[] {
  const commits = lines(graph).map((line) => line.split(" "));
  const parents = new Set(commits.flatMap((commit) => commit.slice(1)));
  return commits.flatMap(([commit]) => (commit && !parents.has(commit) ? [commit] : []));
}

function lines(output: string): string[] {
  return output.split("\n").filter(Boolean);
}
