// What a task that was dispatched `--after` others needs of their work.
import { VxError } from "../base/error.ts";
import type { Git } from "../git/git.ts";
import { followBranch, isAncestor, resolveCommit } from "../git/refs.ts";
import { fetchArguments } from "../git/submodules.ts";
import { holdsChange, readWork } from "../git/work.ts";
import { contextOf, gitOf, type ProjectContext } from "../project/context.ts";
import type { TaskContext } from "./context.ts";
import type { Task } from "./task.ts";

/** The commits that hold the earlier tasks' work, where the base lacks it. */
export async function findEarlierWork(engine: TaskContext, task: Task): Promise<string[]> {
  const context = contextOf(engine, task);
  const commits: string[] = [];
  for (const earlier of task.after.flatMap((id) => engine.store.find(id) ?? [])) {
    await engine.taskCamps.sync(earlier);
    if (earlier.state.status !== "landed") commits.push(...(earlier.work ? [earlier.work.head] : []));
    else if (await isMergedElsewhere(context, earlier, task.startPoint.base)) {
      commits.push(await findMergedWork(gitOf(context), earlier, earlier.state.commit));
    }
  }
  return commits;
}

/** Whether a task's pull request was merged, and the local base has yet to be pulled. */
export async function isMergedElsewhere(context: ProjectContext, task: Task, base: string): Promise<boolean> {
  const { state, delivery, work, camp } = task;
  if (state.status !== "landed" || delivery?.state !== "landed" || delivery.via !== "pull_request") return false;
  const git = gitOf(context);
  const tip = (await followBranch(git, context.project.commonDir, base))?.tip;
  if (!tip || ((await resolveCommit(git, state.commit)) && (await isAncestor(git, state.commit, tip)))) return false;
  if (!work || !camp || !(await resolveCommit(git, work.head))) return true;
  const { start } = await readWork(git, work.head, { baseCommit: camp.baseCommit, baseTips: camp.baseTips });
  return start !== undefined && !(await holdsChange(git, tip, start, work.head));
}

/** The forge's merge commit, which also has what others added to the pull request, or else the task's own head. */
async function findMergedWork(git: Git, { id, work, startPoint }: Task, merge: string): Promise<string> {
  if (!(await resolveCommit(git, merge))) {
    const remote = await git.ask(["config", "--get", `branch.${startPoint.base}.remote`]);
    await git.attempt(fetchArguments(remote ?? "origin", merge));
  }
  const commit = (await resolveCommit(git, merge)) ?? (work && (await resolveCommit(git, work.head)));
  if (commit) return commit;
  throw new VxError("after", `Task ${id} was merged by pull request, and this repository does not have its work.`, {
    hint: `Run \`git pull\` on ${startPoint.base}.`,
  });
}
