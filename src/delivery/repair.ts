// All the ways in which finished work goes back to its soldier. `Tasks.sendBack` sends each of them.
import { quote as quoteForShell } from "shell-quote";
import type { Problem } from "../base/error.ts";
import { renderTemplate } from "../base/template.ts";
import { listSome, quote } from "../base/text.ts";
import type { Git } from "../git/git.ts";
import { branchRef, isAncestor } from "../git/refs.ts";
import { type Bounds, readWork } from "../git/work.ts";
import type { CheckRun } from "../host/camps.ts";
import type { Repair } from "../task/delivery.ts";
import { tail, whyNotLanded } from "./landing/messages.ts";
import type { RepairableFailure } from "./landing/outcome.ts";

/** How often work goes back for each kind of cause, before the commander gets it. */
export const MAX_REPAIRS = {
  landing: 2,
  /** In one run of `vx ship --fix`. */
  shipping: 2,
  /** CI failures and comments on a pull request. */
  feedback: 3,
  /** A campaign's item. */
  item: { evidence: 1, audit: 2, merge: 3 },
};

/** A task's or a campaign's branch, as far as a rebase needs to know it. */
export type RepairTarget = Bounds & { base: string; head: string };

export async function landingRepair(git: Git, target: RepairTarget, failure: RepairableFailure): Promise<Repair> {
  const view = { name: target.base, rebase: await rebaseCommand(git, target) };
  const problem = whyNotLanded(failure, target.base);
  if (failure.result === "conflict") {
    return { problem, text: renderTemplate("repair/conflict", { ...view, files: listSome(failure.files, 30) }) };
  }
  const { check } = failure;
  const output = check.output && quote(tail(check.output, 6000));
  return { problem, text: renderTemplate("repair/landing-check", { ...view, check, output }) };
}

export function shippingCheckRepair(check: CheckRun): Repair {
  const message = `The check ${check.name} ${check.ending}:\n${quote(check.output.slice(-1500))}`;
  const text = renderTemplate("repair/shipping-check", { ...check, output: quote(check.output) });
  return { problem: shippingProblem("check_failed", message), text };
}

/** `findings` is quoted already. */
export function reviewRepair(message: string, findings: string): Repair {
  return {
    problem: shippingProblem("review_rejected", message),
    text: renderTemplate("repair/findings", { findings }),
  };
}

export async function droppedCommitsRepair(git: Git, target: RepairTarget): Promise<Repair> {
  const message = `Its branch has commits that have since been removed from ${target.base}, which a push would publish.`;
  const text = renderTemplate("repair/dropped-commits", {
    name: target.base,
    rebase: await rebaseCommand(git, target),
  });
  return { problem: shippingProblem("base_rewritten", message), text };
}

export function feedbackRepair(feedback: string): Repair {
  const text = renderTemplate("repair/feedback", { feedback: quote(feedback) });
  return { problem: shippingProblem("pull_feedback", "Its pull request has feedback."), text };
}

function shippingProblem(code: string, message: string): Problem {
  return { code, message, hint: "Its soldier is at work on that." };
}

/** If the work stands on commits that the base lacks in that form, a plain rebase would take those along. */
async function rebaseCommand(git: Git, { head, ...bounds }: RepairTarget): Promise<string> {
  const { start } = await readWork(git, head, bounds);
  const base = quoteForShell([bounds.base]);
  const isOnBase = !start || (await isAncestor(git, start, branchRef(bounds.base)));
  // The start of work that has merged several tips is a commit that only this repository has.
  const isInBranch = !isOnBase && (await isAncestor(git, start, head));
  return isInBranch ? `git rebase --onto ${base} ${start.slice(0, 12)}` : `git rebase ${base}`;
}
