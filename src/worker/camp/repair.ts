import { appendFileSync, cpSync, existsSync, mkdtempSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Git } from "../../git/git.ts";
import { forgetWorktree } from "../../git/worktree.ts";
import type { CampRef, RepairRequest } from "../../host/camps.ts";
import type { CallControl } from "../../host/host.ts";
import { listFolder } from "../../store/files.ts";
import { conditionOf } from "./condition.ts";
import { restoreHookLinks } from "./copy.ts";
import { type CampStorage, prepareCamp } from "./prepare.ts";
import type { CampRecord } from "./records.ts";
import { attachHead, createRepository, gitFolder, writeBranch } from "./repository.ts";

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
  } else if (condition !== "sound") await replaceGitFolder(storage, record, request, worktreeState);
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
  if (hasState) await copyWorktreeState(draft, worktreeState);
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
