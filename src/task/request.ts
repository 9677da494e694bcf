import { copyFile, mkdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { errorMessage, VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import type { Commander } from "../commander/commanders.ts";
import type { Origin } from "../project/environments.ts";
import type { Project } from "../project/projects.ts";
import type { Wishes } from "../roster/assignment.ts";
import { newId } from "../store/id.ts";
import type { Pane } from "../terminal/panes.ts";
import { type TaskContext, taskDirectory } from "./context.ts";
import { tell } from "./machine.ts";
import { NEW_ROUND, type Task } from "./task.ts";

/** A task to dispatch. */
export interface TaskRequest extends Wishes {
  prompt: string;
  /** Chosen and stored by the caller first, with `newId()`, it makes a repeated dispatch harmless. */
  id?: string;
  title?: string;
  base?: string;
  /** Full ids of tasks whose finished work it starts on. */
  after?: string[];
  /** Commits to start on, such as the head that an auditor is to judge. */
  onTopOf?: string[];
  withChanges?: boolean;
  attachments?: string[];
  /** In US dollars. */
  budget?: number;
  /** Show the soldier beside this pane. */
  pane?: Pane;
  owner?: Task["owner"];
}

export interface Requester {
  project: Project;
  origin: Origin;
  commander: Commander | null;
}

const MAX_ATTACHMENT_BYTES = 20 * 1024 * 1024;

/** Checks an order and makes its record, queued. Nothing is left behind if it throws. */
export async function draftTask(
  engine: TaskContext,
  order: TaskRequest,
  { project, origin, commander }: Requester,
): Promise<Task> {
  const { kind, role, profile, harness, model, effort, skills, editOnly } = order;
  const wishes = { kind, role, profile, harness, model, effort, skills, editOnly };
  const context = { project, env: engine.environments.atLeastPlaces(origin) };
  const after = order.after ?? [];
  const base = order.base ?? (after[0] === undefined ? undefined : engine.store.get(after[0])?.startPoint.base);
  const files = order.attachments ?? [];
  // Side by side, but a fault in the repository is the first one to report.
  const [startPoint, assignment] = await Promise.allSettled([
    engine.camps.survey(context, { base, withChanges: order.withChanges ?? false }),
    engine.roster.assign(wishes, context, commander),
  ]);
  if (startPoint.status === "rejected") throw startPoint.reason;
  if (assignment.status === "rejected") throw assignment.reason;
  await Promise.all(files.map(checkAttachment));

  const id = order.id ?? newId();
  const attachments = await Promise.all(
    files.map((file, index) => keep(file, join(taskDirectory(engine.home, id), "attachments", String(index)))),
  );
  const now = Date.now();
  const task: Task = {
    id,
    projectId: project.id,
    createdAt: now,
    changedAt: now,
    title: oneLine(order.title ?? order.prompt.trim().split("\n", 1)[0] ?? "", 100),
    prompt: order.prompt,
    attachments,
    followUps: [],
    origin,
    owner: order.owner ?? null,
    wishes,
    assignment: assignment.value,
    allowance: { dollars: order.budget },
    startPoint: startPoint.value,
    after,
    onTopOf: order.onTopOf ?? [],
    pane: order.pane ? { beside: order.pane, shown: null } : null,
    state: { status: "queued" },
    camp: null,
    result: null,
    work: null,
    rescueRefs: [],
    soldiers: [],
    messages: 0,
    outbox: [],
    lastTurn: null,
    round: NEW_ROUND,
    attachedBy: null,
    pendingCleanup: null,
    owedWake: null,
    wakeCount: 0,
    notes: {},
  };
  return tell(task, order.prompt, attachments);
}

async function checkAttachment(file: string): Promise<void> {
  const refuse = (fault: string): never => {
    throw new VxError("bad_attachment", `Cannot attach ${file}: ${fault}`, {
      hint: "Give --attach a file of at most 20 MB.",
    });
  };
  const facts = await stat(file).catch((error) => refuse(errorMessage(error)));
  if (!facts.isFile()) refuse("it is not a file.");
  if (facts.size > MAX_ATTACHMENT_BYTES) refuse("it is too large.");
}

/** A copy outlasts a queue, and lets the soldier read this file without the folder that it came from. */
async function keep(file: string, folder: string): Promise<string> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const copy = join(folder, basename(file));
  await copyFile(file, copy);
  return copy;
}
