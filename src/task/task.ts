import { z } from "zod";
import { campSchema, startPointSchema } from "../camp/camp.ts";
import { allowanceSchema, overrunSchema } from "../cost/ledger.ts";
import { diffStatSchema } from "../git/work.ts";
import { addUsage, NO_USAGE, type Usage, usageSchema } from "../harness/events.ts";
import { deniesAll } from "../harness/policy.ts";
import { originSchema } from "../project/environments.ts";
import { assignmentSchema, kindSchema, modelChoiceSchema } from "../roster/assignment.ts";
import { paneSchema } from "../terminal/panes.ts";
import { owedWakeFields } from "../wake/owed-wake.ts";
import { deliverySchema } from "./delivery.ts";

const asked = { text: z.string(), options: z.array(z.string()) };

/** Why a task is blocked. Only the first kind holds a turn open; in the others the soldier is idle. */
const questionSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.enum(["question", "permission"]), ...asked, askId: z.string() }),
  z.object({ kind: z.literal("decision"), ...asked }),
  z.object({ kind: z.literal("budget"), ...asked, overrun: overrunSchema }),
  z.object({ kind: z.literal("model"), ...asked, until: z.number(), choice: modelChoiceSchema }),
  z.object({ kind: z.literal("environment"), ...asked }),
]);
export type Question = z.infer<typeof questionSchema>;

const stateSchema = z.discriminatedUnion("status", [
  z.object({ status: z.literal("queued") }),
  z.object({ status: z.literal("running") }),
  z.object({ status: z.literal("blocked"), question: questionSchema }),
  z.object({ status: z.literal("done") }),
  z.object({ status: z.literal("unconfirmed"), reason: z.string() }),
  z.object({ status: z.literal("failed"), cause: z.string(), reason: z.string() }),
  /** `stopped`: someone asked for it, so nothing should resume it unasked. */
  z.object({ status: z.literal("interrupted"), reason: z.string(), stopped: z.boolean() }),
  z.object({ status: z.literal("shipped"), url: z.string().nullable() }),
  /** `from` is where the base stood before, if the merge queue moved it. */
  z.object({ status: z.literal("landed"), commit: z.string(), from: z.string().optional() }),
  z.object({ status: z.literal("struck") }),
]);
export type TaskState = z.infer<typeof stateSchema>;
export type Status = TaskState["status"];

const soldierSchema = z.object({
  choice: modelChoiceSchema,
  session: z.string().nullable(),
  /** The model that the harness says is running. */
  model: z.string().nullable(),
  usage: usageSchema,
  /** Why the next message needs a new soldier; null while this one is the task's soldier. */
  relieved: z.string().nullable(),
});
export type SoldierRecord = z.infer<typeof soldierSchema>;

export const taskSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  createdAt: z.number(),
  /** When the status last changed. */
  changedAt: z.number(),
  title: z.string(),
  prompt: z.string(),
  attachments: z.array(z.string()),
  followUps: z.array(z.object({ at: z.number(), from: z.enum(["commander", "vx"]), text: z.string() })),
  origin: originSchema,
  /** A campaign or a review that hears of this task in place of the commander. */
  owner: z.object({ kind: z.string(), id: z.string() }).nullable(),
  requested: z.object({
    kind: kindSchema.optional(),
    role: z.string().optional(),
    profile: z.string().optional(),
    harness: z.string().optional(),
    model: z.string().optional(),
    effort: z.string().optional(),
    skills: z.array(z.string()).optional(),
    editOnly: z.array(z.string()).optional(),
  }),
  assignment: assignmentSchema,
  allowance: allowanceSchema,
  startPoint: startPointSchema,
  after: z.array(z.string()),
  /** Commits to start on top of, besides those of the tasks in `after`. */
  onTopOf: z.array(z.string()),
  pane: z.object({ beside: paneSchema, shown: paneSchema.nullable() }).nullable(),

  state: stateSchema,
  camp: campSchema.nullable(),
  /** The soldier's last final message. */
  result: z.string().nullable(),
  /** The camp's commits when the last turn ended. For a `done` mission, this is the head that was proved. */
  work: z.object({ head: z.string(), stat: diffStatSchema }).nullable(),
  /** The mission's new files that git ignores and that look like work. They do not land, and are rescued on strike. */
  ignoredFiles: z.array(z.string()),
  delivery: deliverySchema.nullable(),
  /** Whether any of its work has been pushed for a pull request. Yolo leaves such a task alone. */
  hasShipped: z.boolean(),
  rescueRefs: z.array(z.string()),

  /** Each soldier that has worked on it, oldest first. */
  soldiers: z.array(soldierSchema),
  /** How many messages it has been given, and those that its soldier has yet to accept. */
  messages: z.number(),
  outbox: z.array(z.object({ id: z.string(), text: z.string(), attachments: z.array(z.string()) })),
  /** Whether its soldier has accepted a message, and has neither ended that turn nor been stopped. */
  isInTurn: z.boolean(),
  lastTurn: z.string().nullable(),
  /** What vx has tried by itself since someone last spoke to the soldier. */
  round: z.object({
    reminded: z.boolean(),
    toldOfIgnored: z.boolean(),
    continuations: z.number(),
    partial: z.string(),
    silent: z.boolean(),
  }),
  /** The person has the soldier open in the harness's UI, through this `vx attach` process. */
  attachedBy: z.object({ pid: z.number(), started: z.string() }).nullable(),
  /** Decided and stored, but not yet carried out, so that a restart finishes it. */
  pendingCleanup: z
    .discriminatedUnion("kind", [
      z.object({ kind: z.literal("halt") }),
      z.object({ kind: z.literal("restart") }),
      z.object({ kind: z.literal("close"), landedHead: z.string().optional() }),
    ])
    .nullable(),

  ...owedWakeFields,
});
export type Task = z.infer<typeof taskSchema>;

export const NEW_ROUND: Task["round"] = {
  reminded: false,
  toldOfIgnored: false,
  continuations: 0,
  partial: "",
  silent: false,
};

export function isActive(task: Task): boolean {
  return task.state.status === "queued" || task.state.status === "running";
}

export function isClosed(task: Task): boolean {
  return task.state.status === "landed" || task.state.status === "struck";
}

export function questionOf(task: Task): Question | undefined {
  return task.state.status === "blocked" ? task.state.question : undefined;
}

/** The id of the harness's ask that holds the soldier's turn open. */
export function openAskId(task: Task): string | undefined {
  const question = questionOf(task);
  return question && "askId" in question ? question.askId : undefined;
}

export function isMidTurn(task: Task): boolean {
  return task.state.status === "running" || openAskId(task) !== undefined;
}

export function lastMessageId(task: Pick<Task, "id" | "messages">): string {
  return `${task.id}-m${task.messages}`;
}

export function usageOf(task: Task): Usage {
  return task.soldiers.reduce((total, soldier) => addUsage(total, soldier.usage), NO_USAGE);
}

/** The model that runs or will run, if anything names it. */
export function modelOf(task: Task): string | null {
  const soldier = task.soldiers.at(-1);
  return task.assignment.choice.model ?? (soldier?.relieved === null ? soldier.model : null);
}

/** Whether what is left in the camp is no work: a shell's leftovers, or files that the task's owner has already read. */
export function isThrowaway({ assignment, owner }: Task): boolean {
  return assignment.throwaway && (!deniesAll(assignment.policy.shell) || owner !== null);
}

/** The commits that a task needs in order to start, or to start afresh. */
export function startingCommits({ startPoint: { tip, changes }, onTopOf }: Task): string[] {
  return [tip, changes, ...onTopOf].filter((commit) => commit !== null);
}
