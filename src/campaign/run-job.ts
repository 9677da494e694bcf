import { latestRescue, rescue } from "../camp/rescue.ts";
import { deleteBranch } from "../camp/strike.ts";
import { branchRef, createRef, followBranch, readBranch, requireBranch } from "../git/refs.ts";
import { hasLanded } from "../git/work.ts";
import { contextOf, gitOf } from "../project/context.ts";
import { check, merge } from "./check-and-merge.ts";
import type { Job } from "./jobs.ts";
import type { JobEvent } from "./machine.ts";
import { makeFolders, writePlanFiles } from "./plan-files.ts";
import { haltMember, type JobContext, reasonOf, runMember, strikeMember } from "./run-task.ts";

/** Does a job, and resolves with what came of it. It rejects only where trying again later may help. */
export async function perform(job: Job, tools: JobContext): Promise<JobEvent> {
  const broke = (error: unknown): JobEvent => ({ type: "broke", reason: reasonOf(error) });
  switch (job.type) {
    case "run":
      return runMember(job.member, tools);
    case "halt":
      return haltMember(job.member, tools);
    case "strike":
      return strikeMember(job.member, tools);
    case "check":
      return {
        type: "checked",
        item: job.item.id,
        commit: job.commit,
        check: await check(job.item, job.commit, tools),
      };
    case "merge": {
      const { item, commit, recheck } = job;
      return { type: "merged", item: item.id, commit, merge: await merge(item, commit, recheck, tools) };
    }
    case "publish":
      return publish(tools).catch(broke);
    case "branch":
      return createBranch(tools).catch(broke);
    case "clean_up":
      return cleanUp(tools);
  }
}

async function publish({ deps, campaign }: JobContext): Promise<JobEvent> {
  const { root } = contextOf(deps, campaign).project;
  makeFolders(root, campaign);
  writePlanFiles(root, campaign);
  return { type: "published" };
}

async function createBranch(tools: JobContext): Promise<JobEvent> {
  const { deps, campaign } = tools;
  if (campaign.files.source !== null) await publish(tools);
  const git = gitOf(contextOf(deps, campaign));
  const { commonDir } = contextOf(deps, campaign).project;
  const [found, rival] = await Promise.all([followBranch(git, commonDir, campaign.base), readBranch(git, "vx")]);
  const base = found ?? (await requireBranch(git, campaign.base));
  // A branch named `vx` rules out all below it.
  const branch = rival ? campaign.branch.replace("/", "-") : campaign.branch;
  const made = await readBranch(git, branch);
  if (!made) await createRef(git, branchRef(branch), base.tip);
  return { type: "branched", branch, commit: (made ?? base).tip };
}

/** Deletes the branch, once its work is on the base or under a rescue ref. */
async function cleanUp({ deps, campaign }: JobContext): Promise<JobEvent> {
  const { id, phase, landed } = campaign;
  const context = contextOf(deps, campaign);
  const git = gitOf(context);
  const branch = await readBranch(git, campaign.branch);
  // A crash may have come between the deletion and its record.
  if (!branch) return { type: "tidied", rescueRef: await latestRescue(git, id) };
  const baseCommit = phase.name === "building" ? phase.baseCommit : branch.tip;
  const base = (await followBranch(git, context.project.commonDir, campaign.base))?.name ?? campaign.base;
  const isSafe = branch.tip === landed?.head || (await hasLanded(git, branch.tip, { base, baseCommit }));
  const rescueRef = isSafe ? null : await rescue(git, id, branch.tip);
  await deleteBranch(context, campaign.branch, { tip: branch.tip, isCheckedOut: branch.checkedOutIn !== null });
  return { type: "tidied", rescueRef };
}
