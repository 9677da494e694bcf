import { spendingOf } from "../cost/breakdown.ts";
import { totalTokens, type Usage } from "../harness/events.ts";
import { LOCAL_HOST } from "../host/host.ts";
import type { TaskDetail, TaskView, UsageView } from "../protocol/tasks.ts";
import { describeIgnoredFiles } from "../task/notices.ts";
import { isClosed, modelOf, questionOf, type Task } from "../task/task.ts";
import type { Services } from "./services.ts";

export function viewUsage(usage: Usage): UsageView {
  return { ...usage, tokens: totalTokens(usage) };
}

export function viewTask({ tasks, landing }: Pick<Services, "tasks" | "landing">, task: Task): TaskView {
  const { state, assignment, camp, work, delivery } = task;
  const ignored = describeIgnoredFiles(task);
  const branchProblem = camp && !isClosed(task) && tasks.camps.get(task.id).branchProblem;
  const question = questionOf(task);
  return {
    id: task.id,
    title: task.title,
    kind: assignment.kind,
    status: state.status,
    role: assignment.role,
    profile: assignment.profile,
    harness: assignment.choice.harness,
    model: modelOf(task),
    effort: assignment.choice.effort,
    why: assignment.choice.why,
    camp:
      camp && state.status !== "queued"
        ? { path: camp.path, branch: camp.branch, base: camp.base, baseCommit: camp.baseCommit, port: camp.port }
        : null,
    result: ignored ? `${task.result ?? ""}\n\nvx: ${ignored}`.trim() : task.result,
    ignoredFiles: task.ignoredFiles,
    delivery: delivery && { state: delivery.state, problem: "problem" in delivery ? delivery.problem : null },
    host: camp?.host ?? LOCAL_HOST,
    warnings: branchProblem ? [`${branchProblem.message} ${branchProblem.hint}`] : [],
    question: question ? { kind: question.kind, text: question.text, options: question.options } : null,
    usage: spendingOf(task.soldiers.map((soldier) => soldier.usage)),
    reason: "reason" in state ? state.reason : null,
    cause: state.status === "failed" ? state.cause : null,
    activity: landing.queue(task.projectId).find(({ id }) => id === task.id)?.step ?? tasks.activity(task),
    work: work && { head: work.head, ...work.stat },
    landedAs: state.status === "landed" ? state.commit : null,
    pullRequest: state.status === "shipped" ? state.url : null,
    rescueRef: task.rescueRefs.at(-1) ?? null,
    soldiers: task.soldiers.map(({ choice, model, session, relieved }) => ({
      harness: choice.harness,
      model: choice.model ?? model,
      session,
      why: choice.why,
      relieved,
    })),
    commander: task.origin.commander,
    owner: task.owner,
    after: task.after,
    createdAt: new Date(task.createdAt).toISOString(),
    changedAt: new Date(task.changedAt).toISOString(),
  };
}

export function viewTaskDetail(services: Services, task: Task): TaskDetail {
  return {
    ...viewTask(services, task),
    prompt: task.prompt,
    followUps: task.followUps.map((followUp) => followUp.text),
    heldWake: services.wakes.held(task.projectId).find((wake) => wake.subject === task.id)?.reason ?? null,
  };
}
