import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { Git } from "../../git/git.ts";
import { forgetWorktree } from "../../git/worktree.ts";
import type { CampRef, CampSource, RepairRequest } from "../../host/camps.ts";
import type { CallControl } from "../../host/host.ts";
import { listFolder, unlessMissing } from "../../store/files.ts";
import { conditionOf } from "./condition.ts";
import { copyInto, ignoredIn, restoreHookLinks } from "./copy.ts";
import { type CampStorage, prepareCamp } from "./prepare.ts";
import { backUpStartingFiles, type CampRecord } from "./records.ts";
import {
  addInfoLines,
  attachHead,
  createRepository,
  gitFolder,
  literalPattern,
  repairIndex,
  writeBranch,
} from "./repository.ts";

/** What ties a worktree's git folder to its repository. All else there is its own: HEAD, the index, a rebase under way. */
const WORKTREE_LINKS = ["commondir", "gitdir", "config.worktree", "locked", "reftable"];

/** Safe to repeat after a crash at any point. */
export async function repairCamp(storage: CampStorage, request: RepairRequest, control: CallControl): Promise<void> {
  const { camp, source, commonDir } = request;
  const record = storage.records.find(camp) ?? storage.records.restore(camp);
  const worktreeState = join(commonDir, "worktrees", camp.id);
  const condition = conditionOf(record);
  if (condition === "missing") {
    try {
      await prepareCamp(storage, record, source, control);
    } catch (error) {
      storage.trash.add(record.path);
      throw error;
    }
    checkOutBranch(record.path, camp, source.repositories[0].commit);
  } else if (condition !== "sound") {
    await replaceGitFolder(storage, record, request, worktreeState);
    if (condition === "worktree") await addSessionFiles(storage, record, source);
    backUpStartingFiles(record);
  }
  forgetWorktree(commonDir, camp.id);
}

/** Puts a repository whose HEAD is at `commit` on the task's branch, with the base beside it. */
export function checkOutBranch(
  root: string,
  { branch, base, baseTips }: Pick<CampRef, "branch" | "base" | "baseTips">,
  commit: string,
): void {
  const baseTip = baseTips.at(-1);
  if (baseTip) writeBranch(root, base, baseTip);
  writeBranch(root, branch, commit);
  attachHead(root, branch);
}

/** The new git folder is made beside the camp and then moved in, so that the camp never has half of one. */
async function replaceGitFolder(
  { mirrors, trash }: CampStorage,
  record: CampRecord,
  { camp, source }: RepairRequest,
  worktreeState: string,
): Promise<void> {
  const [repository] = source.repositories;
  const draft = new Git(`${record.path}.new`, source.env);
  trash.add(draft.directory);
  await createRepository(draft, mirrors.pathOf({ project: camp.project, repository: "" }), repository);
  checkOutBranch(draft.directory, camp, repository.commit);
  const hasState = existsSync(join(worktreeState, "HEAD"));
  if (hasState) {
    await copyWorktreeState(draft, worktreeState);
    await copySparseSettings(draft, worktreeState);
    await relinkSubmodules(draft, record, "modules");
  }
  // Some copies were ignored only by the old git folder's rules.
  const requested = record.copied.filter((entry) => source.requested.includes(entry));
  addInfoLines(draft.directory, "exclude", [...source.excluded, ...requested].map(literalPattern));
  const old = gitFolder(record.path);
  // After `rm -rf .git && git init`. As a repository inside the camp, it counts as work and is rescued.
  if (statSync(old, { throwIfNoEntry: false })?.isDirectory()) {
    renameSync(old, gitFolder(mkdtempSync(join(record.path, "git-init-"))));
  }
  // An empty index is made again from HEAD when the camp is next opened.
  appendFileSync(join(gitFolder(draft.directory), "index"), "");
  rmSync(old, { force: true });
  renameSync(gitFolder(draft.directory), old);
  trash.add(draft.directory);
  restoreHookLinks(record.path, repository.gitFiles);
}

async function copyWorktreeState(draft: Git, state: string): Promise<void> {
  const folder = gitFolder(draft.directory);
  // With reftable, HEAD and the refs are no plain files, so git is asked for HEAD.
  const isReftable = existsSync(join(state, "reftable"));
  const skipped = [...WORKTREE_LINKS, ...(isReftable ? ["HEAD", "refs"] : [])];
  for (const name of listFolder(state).filter((each) => !skipped.includes(each) && !each.endsWith(".lock"))) {
    cpSync(join(state, name), join(folder, name), { recursive: true, preserveTimestamps: true });
  }
  if (!isReftable) return;
  const env = { GIT_DIR: state };
  const branch = await draft.ask(["symbolic-ref", "--quiet", "HEAD"], { env });
  writeFileSync(
    join(folder, "HEAD"),
    `${branch ? `ref: ${branch}` : await draft.run(["rev-parse", "HEAD"], { env })}\n`,
  );
}

/** The index is the worktree's, so the settings that explain its missing files must be too, and not the checkout's. */
async function copySparseSettings(draft: Git, state: string): Promise<void> {
  const patterns = join("info", "sparse-checkout");
  if (!existsSync(join(state, patterns))) rmSync(join(gitFolder(draft.directory), patterns), { force: true });
  const file = join(state, "config.worktree");
  const found = await draft.ask(["config", "--file", file, "--type=bool", "--get-regexp", "^(core|index)\\.sparse"]);
  for (const line of found?.split("\n") ?? []) await draft.run(["config", "--replace-all", ...line.split(" ")]);
}

/**
 * `git submodule update` in a worktree keeps each submodule's git folder inside the worktree's. That folder and the
 * submodule's files name each other by relative paths, which the move breaks. `folder` is a path in the git folder.
 */
async function relinkSubmodules(draft: Git, record: CampRecord, folder: string): Promise<void> {
  const copy = join(gitFolder(draft.directory), folder);
  if (!statSync(join(copy, "HEAD"), { throwIfNoEntry: false })?.isFile()) {
    for (const entry of unlessMissing(() => readdirSync(copy, { withFileTypes: true })) ?? []) {
      if (entry.isDirectory()) await relinkSubmodules(draft, record, join(folder, entry.name));
    }
    return;
  }
  const setting = ["config", "--file", join(copy, "config"), "core.worktree"];
  const [, path] = (await draft.ask(setting))?.split(`/${record.id}/`) ?? [];
  if (path) {
    const [files, gitDir] = [join(record.path, path), join(gitFolder(record.path), folder)];
    await draft.run([...setting, relative(gitDir, files)]);
    if (statSync(gitFolder(files), { throwIfNoEntry: false })?.isFile()) {
      writeFileSync(gitFolder(files), `gitdir: ${relative(files, gitDir)}\n`);
    }
  }
  await relinkSubmodules(draft, record, join(folder, "modules"));
}

/** In a worktree, a harness found some of its settings in the main checkout. No file that the camp has is replaced. */
async function addSessionFiles({ records }: CampStorage, record: CampRecord, source: CampSource): Promise<void> {
  const git = new Git(record.path, source.env);
  const absent = source.copies.filter(({ to }) => !source.requested.includes(to) && !existsSync(join(record.path, to)));
  await repairIndex(git);
  const added = await ignoredIn(
    git,
    absent.map(({ to }) => to),
  );
  records.update(record, { copied: [...new Set([...record.copied, ...added])] });
  await copyInto(
    git,
    absent.filter(({ to }) => added.includes(to)),
    [],
  );
}
