import { existsSync, lstatSync } from "node:fs";
import { basename, dirname } from "node:path";
import { VxError } from "../../base/error.ts";
import { Git } from "../../git/git.ts";
import { findCheckout } from "../../git/repository.ts";
import type { CampCondition, CampRef } from "../../host/camps.ts";
import type { CampRecord, CampRecords } from "./records.ts";
import { gitFolder, isCampRepository, repairIndex } from "./repository.ts";

export interface OpenCamp {
  record: CampRecord;
  git: Git;
  isWorktree: boolean;
}

export function conditionOf(record: CampRecord | undefined): CampCondition {
  // A task's camp is only ever not ready if a crash cut its remaking short.
  if (!record?.isReady || !existsSync(record.path)) return "missing";
  if (isCampRepository(record.path)) return "sound";
  const isLink = lstatSync(gitFolder(record.path), { throwIfNoEntry: false })?.isFile();
  const checkout = isLink ? findCheckout(record.path) : undefined;
  return checkout?.root === record.path && basename(dirname(checkout.gitDir)) === "worktrees" ? "worktree" : "broken";
}

/** A camp in which git can run, or undefined if it is gone. Throws `camp_broken` if it must be repaired first. */
export async function openCamp(records: CampRecords, camp: CampRef): Promise<OpenCamp | undefined> {
  const record = records.find(camp);
  const condition = conditionOf(record);
  if (!record || condition === "missing") return undefined;
  if (condition === "broken") {
    throw new VxError("camp_broken", `The camp at ${record.path} has lost its git folder.`, {
      hint: "Run the command again; vx then makes a new one, and keeps the files.",
    });
  }
  const git = new Git(record.path, camp.env);
  await repairIndex(git);
  return { record, git, isWorktree: condition === "worktree" };
}

export async function requireCamp(records: CampRecords, camp: CampRef): Promise<OpenCamp> {
  const opened = await openCamp(records, camp);
  if (opened) return opened;
  throw new VxError("camp_missing", `The camp of task ${camp.task} was deleted.`, {
    hint: `\`vx redispatch ${camp.task}\` or \`vx prompt ${camp.task}\` makes it again.`,
  });
}
