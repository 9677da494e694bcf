// What vx does with an engineer's work: it runs the check, and takes what has passed through the merge queue.

import { oneLine } from "../base/text.ts";
import { tail, whyNotLanded } from "../delivery/landing/messages.ts";
import type { Checks } from "../delivery/landing/outcome.ts";
import { landingRepair } from "../delivery/repair.ts";
import { treeOf } from "../git/commits.ts";
import { readWork } from "../git/work.ts";
import { decideShell } from "../harness/policy.ts";
import { contextOf, gitOf } from "../project/context.ts";
import type { Task } from "../task/task.ts";
import { type CheckResult, type MergeResult, siblingsOf } from "./building.ts";
import type { Item, ItemProblem } from "./campaign.ts";
import { type JobContext, reasonOf } from "./run-task.ts";

const MAX_OUTPUT = 4000;

export async function check(item: Item, commit: string, { deps, campaign, signal }: JobContext): Promise<CheckResult> {
  const task = item.engineer === null ? undefined : deps.tasks.find(item.engineer);
  if (item.engineer !== null && !standsAt(task, commit)) return { result: "moved" };
  const context = contextOf(deps, campaign);
  // The policy may have changed since the gate.
  const decision = decideShell(deps.roster.shellRules(context), item.check);
  if (decision === "deny" || (decision === "ask" && !item.needsApproval))
    return outside("The shell policy no longer allows its check.", item.check);
  try {
    const git = gitOf(context, { signal });
    if (task) await deps.tasks.camps.sync(task);
    const [tree, work] = await Promise.all([treeOf(git, commit), task?.camp && readWork(git, commit, task.camp)]);
    if (item.rejected.includes(tree)) return { result: "unchanged" };
    const reject = (reason: string, quoted = ""): CheckResult => {
      return { result: "rejected", tree, problem: { kind: "evidence", reason, quoted } };
    };
    const own = work?.changedPaths.find((path) => path === campaign.files.todo || path === campaign.files.plan);
    if (own) return reject(`Its commits change ${own}, which only vx may write.`);
    if (work?.stat.files === 0) return reject("Its commits change no file.");

    const [run] = await deps.camps.runChecks(context, commit, Object.entries(checksOf([item])), { signal });
    if (run?.ok)
      return { result: "passed", proof: { commit, tree, command: item.check, result: "passed", at: Date.now() } };
    const what = run?.name === item.id ? `Its check \`${oneLine(item.check, 80)}\`` : "camp.setup";
    return reject(`${what} ${run?.ending} on ${commit.slice(0, 7)}.`, tail(run?.output ?? "", MAX_OUTPUT));
  } catch (error) {
    return outside("vx could not run its check.", reasonOf(error));
  }
}

export async function merge(item: Item, commit: string, recheck: boolean, tools: JobContext): Promise<MergeResult> {
  const { tasks, landing } = tools.deps;
  const task = tasks.find(item.engineer ?? "");
  const isLanded = task?.state.status === "landed" && task.work?.head === commit;
  if (!task?.camp || !(isLanded || standsAt(task, commit))) return { result: "moved" };

  // The queue lands whatever head the task has proved, and only this one has evidence.
  const moved = new AbortController();
  const isAwaited = tools.campaign.items.some(({ stage }) => stage.name === "pending");
  const context = contextOf(tools.deps, tools.campaign);
  const siblings = recheck ? siblingsOf(tools.campaign, item) : [];
  const isIn = ({ stage, engineer }: Item): boolean =>
    stage.name === "done" || (engineer !== null && tasks.find(engineer)?.state.status === "landed");
  // Siblings may get in until the item's turn comes.
  const checks = (): Checks => checksOf(recheck ? [item, ...siblings.filter(isIn)] : []);
  const stop = tasks.changed.add(({ id, state, work }) => {
    if (id !== task.id || (state.status === "done" && work?.head === commit)) return;
    if (state.status !== "landed") moved.abort();
    // The next items need not wait for its camp to be struck.
    else if (isAwaited && work?.head === commit)
      tools.emit({ type: "merged", item: item.id, commit, merge: { result: "merged", tip: state.commit } });
  });
  const signal = AbortSignal.any([tools.signal, moved.signal]);
  const outcome = await landing.landTask(task.id, { checks, signal, env: context.env });
  stop();
  if (outcome.result === "landed") return { result: "merged", tip: outcome.landed.to };
  if (moved.signal.aborted) return { result: "moved" };
  const { message, hint } = whyNotLanded(outcome, "the campaign's branch");
  if (outcome.result === "refused") return outside("The merge queue refused it.", `${message} ${hint}`);
  const problem: ItemProblem = {
    kind: "merge",
    reason: message,
    quoted: outcome.result === "check_failed" ? tail(outcome.check.output, MAX_OUTPUT) : "",
    repair: {
      prompt: (await landingRepair(gitOf(context), { ...task.camp, head: commit }, outcome)).text,
      files: outcome.result === "conflict" ? outcome.files.slice(0, 50) : [],
    },
  };
  return { result: "rejected", problem };
}

/** A shell answers only for a script's last line, unless told to stop at the first that fails. */
function checksOf(items: Item[]): Checks {
  return Object.fromEntries(items.map(({ id, check }) => [id, check.includes("\n") ? `set -e\n${check}` : check]));
}

function standsAt(task: Task | undefined, commit: string): boolean {
  return task?.state.status === "done" && task.work?.head === commit;
}

function outside(reason: string, quoted: string): Extract<CheckResult, { result: "rejected" }> {
  return { result: "rejected", problem: { kind: "outside", reason, quoted } };
}
