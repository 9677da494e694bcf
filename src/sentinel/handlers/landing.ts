import { existsSync } from "node:fs";
import { join } from "node:path";
import { commandersTurn, tail, whyNotLanded } from "../../delivery/landing/messages.ts";
import type { LandingCaller, LandingReport } from "../../delivery/landing/missions.ts";
import { refusal } from "../../delivery/landing/outcome.ts";
import { MAX_REPAIRS } from "../../delivery/landing/policy.ts";
import type { Project } from "../../project/projects.ts";
import type { LandingView, landingMethods } from "../../protocol/landing.ts";
import type { Task } from "../../task/task.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import { viewTask } from "../views.ts";
import { findCampaign } from "./campaigns.ts";
import { resolveSubject } from "./subject.ts";

export function landingHandlers(services: Services): Handlers<typeof landingMethods> {
  const { tasks, campaigns, landing, configs, projects } = services;
  return {
    async land({ ids, undo }, call) {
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
        const report = undo ? { outcome: await landing.undoTask(task, caller) } : await landing.land(task, caller);
        const { base } = task.startPoint;
        return viewLanding(task.id, base, report, undo ? revertByHand(base) : commandersTurn(task.id));
      };
      const landCampaign = async (id: string): Promise<LandingView> => {
        const { base, branch } = campaigns.get(id);
        const outcome = await campaigns.land(id, { undo }, caller).catch(refusal);
        const mend = `Mend ${branch} by hand, or with a task (\`vx dispatch --base ${branch} "<what to fix>"\`); then land it again.`;
        return viewLanding(id, base, { outcome }, undo ? revertByHand(base) : mend);
      };
      const campaignIds = subjects.filter(({ kind }) => kind === "campaign").map(({ id }) => id);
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
      return { yolo: landing.isYolo(project.id), checks: checkNames(project, call.caller) };
    },
  };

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
  const sentBack = `Its soldier is at work on that (repair ${repair} of ${MAX_REPAIRS}), and it lands by itself once that is done.`;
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
