import { existsSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../../base/error.ts";
import { adviceAfterRepairs, tail, whyNotLanded } from "../../delivery/landing/messages.ts";
import { refusal } from "../../delivery/landing/outcome.ts";
import type { LandingCaller, LandingReport } from "../../delivery/landing/task-landings.ts";
import { MAX_REPAIRS } from "../../delivery/repair.ts";
import type { Project } from "../../project/projects.ts";
import type { LandingView, landingMethods } from "../../protocol/landing.ts";
import type { Task } from "../../task/task.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import { viewTask } from "../views.ts";
import { findCampaign } from "./campaigns.ts";
import { resolveSubject } from "./subject.ts";

export function landingHandlers(services: Services): Handlers<typeof landingMethods> {
  const { tasks, campaigns, landing, shipping, yolo, configs, projects } = services;
  return {
    async land({ ids, undo, onto }, call) {
      // Every id is resolved first, so that a mistyped one lands nothing.
      const named = ids.map((prefix) => resolveSubject(services, prefix, call));
      const subjects = [...new Map(named.map((subject) => [subject.id, subject])).values()];
      const caller: LandingCaller = {
        env: call.caller.env,
        signal: call.signal,
        progress: (progress) => call.emit({ progress }),
      };
      const chosen = subjects.filter(({ kind }) => kind === "task").map(({ id }) => tasks.get(id));
      // The last to land is the first to be reverted, as later work may build on earlier.
      if (undo) chosen.sort((one, other) => other.changedAt - one.changedAt);

      const landTask = async (task: Task): Promise<LandingView> => {
        const report = undo ? { outcome: await landing.undoTask(task, caller) } : await land(task, caller);
        const { base } = tasks.get(task.id).startPoint;
        return viewLanding(task.id, base, report, undo ? revertByHand(base) : adviceAfterRepairs(task.id));
      };
      const landCampaign = async (id: string): Promise<LandingView> => {
        const { base, branch } = campaigns.get(id);
        const outcome = await campaigns.land(id, { undo }, caller).catch(refusal);
        const advice = `Fix ${branch} by hand, or with a task (\`vx dispatch --base ${branch} "<what to fix>"\`); then land it again.`;
        return viewLanding(id, base, { outcome }, undo ? revertByHand(base) : advice);
      };
      const campaignIds = subjects.filter(({ kind }) => kind === "campaign").map(({ id }) => id);
      if (onto !== undefined) await changeBases(chosen, campaignIds, onto);
      const landings = await Promise.all([...chosen.map(landTask), ...campaignIds.map(landCampaign)]);
      const isUnchecked = landings.some((view) => view.landed && view.how === "queue" && view.checks.length === 0);
      const project = chosen[0] ? projects.get(chosen[0].projectId) : call.knownProject;
      const failed = landings.find((view) => !view.landed);
      return {
        tasks: chosen.map(({ id }) => viewTask(services, tasks.get(id))),
        campaigns: campaignIds.flatMap((id) => findCampaign(services, id) ?? []),
        landings,
        warnings: isUnchecked && project && checkNames(project, caller).length === 0 ? [nothingChecked(project)] : [],
        error: failed && { ...failed.problem, message: `${failed.id} did not land. ${failed.problem.message}` },
      };
    },

    yolo({ on }, call) {
      const project = call.project();
      if (on !== undefined) landing.setYolo(project.id, on);
      return { yolo: yolo.isOn(project.id), checks: checkNames(project, call.caller) };
    },
  };

  /** Shipped work lands by its pull request, and all else by the merge queue. */
  async function land(task: Task, caller: LandingCaller): Promise<LandingReport> {
    if (task.state.status !== "shipped" || !shipping.hasPullRequest(task.id)) return landing.land(task, caller);
    caller.progress?.("Merging its pull request");
    try {
      const commit = await shipping.merge(task.id);
      const landed = { base: task.startPoint.base, from: commit, to: commit };
      return { outcome: { result: "landed", landed, checks: [] }, merged: true };
    } catch (error) {
      return { outcome: refusal(error) };
    }
  }

  async function changeBases(chosen: Task[], campaignIds: string[], onto: string): Promise<void> {
    const [fixed] = [...campaignIds, ...chosen.filter(({ id }) => shipping.hasPullRequest(id)).map(({ id }) => id)];
    if (fixed) {
      throw new VxError(
        "conflicting_flags",
        `--onto takes missions that have no pull request, which ${fixed} is not.`,
        {
          hint: "Land that one without --onto.",
        },
      );
    }
    for (const task of chosen) await landing.changeBase(task, onto.replace(/^refs\/heads\//, ""));
  }

  function checkNames(project: Project, { env }: Pick<LandingCaller, "env">): string[] {
    return Object.keys(configs.lastGood(project, env).checks);
  }
}

/** `unaided` is the next step after a conflict or failed check on which no soldier is at work. */
function viewLanding(
  id: string,
  base: string,
  { outcome, repair, waits, already, merged }: LandingReport,
  unaided: string,
): LandingView {
  if (outcome.result === "landed") {
    const { landed, checks } = outcome;
    const how = merged ? "pull_request" : already || landed.from === landed.to ? "before" : "queue";
    return { id, base: landed.base, landed: true, commit: landed.to, how, checks: checks.map(({ name }) => name) };
  }
  const problem = whyNotLanded(outcome, base);
  const sentBack = `Its soldier is at work on that (repair ${repair} of ${MAX_REPAIRS.landing}), and it lands by itself once that is done.`;
  const behind = "It lands by itself once that task is repaired.";
  const hint = (repair && sentBack) || (waits && behind) || (outcome.result === "refused" ? problem.hint : unaided);
  const output = outcome.result === "check_failed" ? tail(outcome.check.output, 1500) : null;
  return { id, base, landed: false, problem: { ...problem, hint }, output, sentBack: repair !== undefined };
}

function revertByHand(base: string): string {
  return `Revert it on ${base} by hand, or dispatch a task to take the change out.`;
}

function nothingChecked({ root, trusted }: Project): string {
  return !trusted && existsSync(join(root, ".vx"))
    ? "Nothing was checked: this project's .vx/ is ignored until you run `vx init` here."
    : "Nothing was checked. Name the commands that must pass under `checks` in .vx/config.yaml.";
}
