import { z } from "zod";
import { VxError } from "../../base/error.ts";
import { questionsOf } from "../../campaign/status.ts";
import type { Origin } from "../../project/environments.ts";
import { textParam } from "../../protocol/method.ts";
import type { MusterPush } from "../../protocol/pages.ts";
import type { Caller } from "../../protocol/wire.ts";
import { questionOf } from "../../task/task.ts";
import type { Invoke } from "../call.ts";
import type { Services } from "../services.ts";
import { boardTask, boardTasks, readBoard, readSpending } from "./board.ts";
import { type Channel, type PageMethods, parse } from "./channel.ts";
import { paced } from "./pace.ts";
import { projectOfWork } from "./subjects.ts";

/** The CLI's methods that the muster may call. */
const READS = ["task", "logs"];
const ACTIONS = ["decide", "prompt", "stop", "redispatch", "strike", "land", "ship", "campaignAbort", "campaignResume"];
/** These run checks, which could pass or fail wrongly without the person's variables. The others can wait for them. */
const NEED_ENVIRONMENT = ["land", "ship"];

/** Spending is read from the ledger's files, and nobody needs it by the millisecond. */
const SPENDING_DELAY = 1000;

const targetSchema = z.object({
  id: z.string().optional(),
  ids: z.array(z.string()).optional(),
  asked: z.string().optional(),
});

interface Options {
  projectId: string;
  invoke: Invoke;
  musterOrigin(projectId: string): Origin | undefined;
}

/** Pushes a project's state to one open page as it changes, and runs the person's actions. */
export function serveMuster(services: Services, channel: Channel<MusterPush>, options: Options): void {
  const { tasks, ledger, pending, campaigns, wakes, landing, shipping } = services;
  const { projectId, musterOrigin } = options;
  const changed = new Set<string>();
  let spending = readSpending(services, projectId, musterOrigin(projectId));
  let spendingTimer: NodeJS.Timeout | undefined;

  const first = readBoard(services, projectId, spending);
  let shownBoard = JSON.stringify(first);
  channel.push({
    isWhole: true,
    board: first,
    tasks: boardTasks(services, projectId).map((task) => boardTask(services, task)),
  });

  const soon = paced(() => {
    const records = [...changed].flatMap((id) => tasks.find(id) ?? []).filter((task) => task.projectId === projectId);
    const removed = [...changed].filter((id) => !tasks.find(id));
    changed.clear();
    const board = readBoard(services, projectId, spending);
    const text = JSON.stringify(board);
    if (records.length + removed.length === 0 && text === shownBoard) return;
    const views = records.map((task) => boardTask(services, task));
    channel.push({ isWhole: false, tasks: views, removed, ...(text !== shownBoard && { board }) });
    shownBoard = text;
  }, channel.closed);

  channel.onClose(
    tasks.changed.add((task, before) => {
      if (task.projectId !== projectId) return;
      changed.add(task.id);
      soon(task.state.status !== before?.state.status);
    }),
    tasks.activityChanged.add((id) => {
      changed.add(id);
      soon();
    }),
    ledger.changed.add(() => {
      spendingTimer ??= setTimeout(async () => {
        spendingTimer = undefined;
        spending = readSpending(services, projectId, musterOrigin(projectId));
        soon();
      }, SPENDING_DELAY);
    }),
    () => clearTimeout(spendingTimer),
    ...[pending, campaigns, wakes, landing, shipping].map((service) => service.changed.add(() => soon())),
  );

  channel.serve({
    ...commands(services, options),
    answer(params) {
      const { id, answer } = parse(z.object({ id: z.string(), answer: textParam }), params);
      if (pending.list(projectId).some((item) => item.id === id)) return pending.answer(id, answer);
      throw new VxError("not_pending", "That question is no longer open.", {
        hint: "It was answered or withdrawn meanwhile.",
      });
    },
  });
}

function openQuestion({ tasks, campaigns }: Services, id: string): string | undefined {
  const campaign = campaigns.find(id);
  return (campaign ? questionsOf(campaign)[0] : questionOf(tasks.get(id)))?.text;
}

function commands(services: Services, { projectId, invoke, musterOrigin }: Options): PageMethods {
  const caller = (method: string, subject: string): Caller => {
    const origin = musterOrigin(projectId);
    const dispatcher = (services.campaigns.find(subject) ?? services.tasks.find(subject))?.origin;
    const env = [origin, dispatcher].map((each) => each && services.environments.lookUp(each)).find(Boolean);
    if (env) return { pid: process.pid, cwd: services.projects.get(projectId).root, env };
    if (NEED_ENVIRONMENT.includes(method)) {
      throw new VxError("no_environment", "The sentinel has restarted, and the checks need your environment.", {
        hint: "Run `vx muster --no-open` in your terminal, then try again here.",
      });
    }
    // From outside the project, no task takes the remains of an environment for its own.
    return { pid: process.pid, cwd: "/", env: origin?.pathVariables ?? {} };
  };
  const command =
    (method: string): PageMethods[string] =>
    (params, { signal, emit }) => {
      const { id, ids = [], asked } = parse(targetSchema, params);
      const named = id === undefined ? ids : [id, ...ids];
      if (named.length === 0 || named.some((each) => projectOfWork(services, each) !== projectId)) {
        throw new VxError("unknown_task", "This project has no such task.", { hint: "Reload the page." });
      }
      if (id !== undefined && asked !== undefined && asked !== openQuestion(services, id)) {
        throw new VxError("question_changed", "That question is no longer the open one.", {
          hint: "Read the new one, if there is any.",
        });
      }
      // Closing the tab must not cancel a landing.
      return invoke(
        { method, params, caller: caller(method, named[0] ?? "") },
        { signal: READS.includes(method) ? signal : new AbortController().signal, emit },
      );
    };
  return Object.fromEntries([...READS, ...ACTIONS].map((method) => [method, command(method)]));
}
