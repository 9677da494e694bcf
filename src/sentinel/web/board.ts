import { basename } from "node:path";
import { clip } from "../../base/text.ts";
import { localDay } from "../../cost/ledger.ts";
import { totalTokens } from "../../harness/events.ts";
import type { Origin } from "../../project/environments.ts";
import type { Board } from "../../protocol/pages.ts";
import type { TaskView } from "../../protocol/tasks.ts";
import { isClosed, type Task } from "../../task/task.ts";
import { campaignViews } from "../handlers/campaigns.ts";
import type { Services } from "../services.ts";
import { viewTask } from "../views.ts";
import { boardCampaign } from "./subjects.ts";

const PLOTTED_DAYS = 14;
const RECENT_TASKS = 20;
/** The rest of a result is read when its task is opened. */
const RESULT_LENGTH = 400;

export function boardTask(services: Services, task: Task): TaskView {
  const view = viewTask(services, task);
  return { ...view, result: view.result && clip(view.result, RESULT_LENGTH), soldiers: [], why: "" };
}

/** The open tasks and the last closed ones. The ledger names those, which saves reading the whole archive. */
export function boardTasks({ tasks, ledger }: Services, projectId: string): Task[] {
  const open = tasks.open(projectId);
  const openIds = new Set(open.map(({ id }) => id));
  const spenders = ledger
    .entriesSince(dayBefore(2))
    .filter((entry) => entry.projectId === projectId && !openIds.has(entry.taskId));
  const recent = [...new Set(spenders.map(({ taskId }) => taskId))].slice(-RECENT_TASKS);
  return [...open, ...recent.flatMap((id) => tasks.find(id) ?? []).filter(isClosed)];
}

export type Spending = Pick<Board, "spending" | "dayBudget">;

export function readSpending(
  { ledger, projects, environments }: Services,
  projectId: string,
  origin: Origin | undefined,
): Spending {
  const spent = new Map(ledger.days(projectId, PLOTTED_DAYS).map(({ day, usage }) => [day, usage]));
  const spending = Array.from({ length: PLOTTED_DAYS }, (_, index) => {
    const day = dayBefore(PLOTTED_DAYS - 1 - index);
    const usage = spent.get(day);
    return { day, cost: usage?.cost ?? null, tokens: usage ? totalTokens(usage) : 0 };
  });
  const caps = origin
    ? ledger.dayCaps({ project: projects.get(projectId), env: environments.lookUpOrPaths(origin) })
    : [];
  return { spending, dayBudget: caps.find(({ unit }) => unit === "dollars")?.limit ?? null };
}

export function readBoard(services: Services, projectId: string, spending: Spending): Board {
  const { projects, pending, landing, wakes, shipping } = services;
  const { root } = projects.get(projectId);
  return {
    project: { name: basename(root), root },
    pending: pending
      .list(projectId)
      .map(({ id, text, options, recommended, createdAt }) => ({ id, text, options, recommended, createdAt })),
    campaigns: campaignViews(services, projectId).map(boardCampaign),
    mergeQueue: landing.queue(projectId),
    pullRequests: shipping.pullRequests(projectId),
    heldWakes: wakes
      .held(projectId)
      .map(({ id, headline, reason, createdAt }) => ({ id, headline, reason, createdAt })),
    ...spending,
  };
}

function dayBefore(days: number): string {
  const date = new Date();
  date.setDate(date.getDate() - days);
  return localDay(date);
}
