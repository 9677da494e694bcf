import { oneLine } from "../base/text.ts";
import { chooseStartPoint } from "../camp/start-point.ts";
import type { Commander } from "../commander/commanders.ts";
import type { Origin } from "../project/environments.ts";
import type { Project } from "../project/projects.ts";
import type { RequestedAssignment } from "../roster/assignment.ts";
import { newId } from "../store/id.ts";
import type { Pane } from "../terminal/panes.ts";
import { storeAttachments } from "./attachments.ts";
import type { TaskContext } from "./context.ts";
import { tell } from "./machine.ts";
import { NEW_ROUND, type Task } from "./task.ts";

/** A task to dispatch. */
export interface TaskRequest extends RequestedAssignment {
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

/** Checks a request and makes its record, queued. Nothing is left behind if it throws. */
export async function draftTask(
  engine: TaskContext,
  request: TaskRequest,
  { project, origin, commander }: Requester,
): Promise<Task> {
  const { kind, role, profile, harness, model, effort, skills, editOnly } = request;
  const requested = { kind, role, profile, harness, model, effort, skills, editOnly };
  const context = { project, env: engine.environments.lookUpOrPaths(origin) };
  const after = request.after ?? [];
  const base = request.base ?? (after[0] === undefined ? undefined : engine.store.find(after[0])?.startPoint.base);
  // Side by side, but a fault in the repository is the first one to report.
  const [startPoint, assignment] = await Promise.allSettled([
    chooseStartPoint(context, { base, withChanges: request.withChanges ?? false }),
    engine.roster.assign(requested, context, commander),
  ]);
  if (startPoint.status === "rejected") throw startPoint.reason;
  if (assignment.status === "rejected") throw assignment.reason;
  const id = request.id ?? newId();
  const attachments = await storeAttachments(engine.home, id, request.attachments ?? []);
  const now = Date.now();
  const task: Task = {
    id,
    projectId: project.id,
    createdAt: now,
    changedAt: now,
    title: oneLine(request.title ?? request.prompt.trim().split("\n", 1)[0] ?? "", 100),
    prompt: request.prompt,
    attachments,
    followUps: [],
    origin,
    owner: request.owner ?? null,
    requested,
    assignment: assignment.value,
    allowance: { dollars: request.budget },
    startPoint: startPoint.value,
    after,
    onTopOf: request.onTopOf ?? [],
    pane: request.pane ? { beside: request.pane, shown: null } : null,
    state: { status: "queued" },
    camp: null,
    result: null,
    work: null,
    ignoredFiles: [],
    delivery: null,
    hasShipped: false,
    rescueRefs: [],
    soldiers: [],
    messages: 0,
    outbox: [],
    isInTurn: false,
    lastTurn: null,
    round: NEW_ROUND,
    attachedBy: null,
    pendingCleanup: null,
    owedWake: null,
    wakeCount: 0,
  };
  return tell(task, request.prompt, attachments);
}
