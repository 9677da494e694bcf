import { z } from "zod";
import type { Problem } from "../base/error.ts";
import type { Delivery } from "../task/delivery.ts";
import type { CampaignSummary } from "./campaigns.ts";
import { method, nameParam, type Progress, textParam } from "./method.ts";

export type TaskStatus =
  | "queued"
  | "running"
  | "blocked"
  | "done"
  | "unconfirmed"
  | "failed"
  | "interrupted"
  | "shipped"
  | "landed"
  | "struck";

export interface UsageView {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  tokens: number;
  /** US dollars, or null where the price is unknown. */
  cost: number | null;
  /** The tokens that `cost` leaves out, as their price is unknown. */
  unpricedTokens?: number;
}

/** A task, as `--json` prints it. Times are ISO 8601. */
export interface TaskView {
  id: string;
  title: string;
  kind: "mission" | "scout";
  status: TaskStatus;
  role: string;
  profile: string | null;
  harness: string;
  model: string | null;
  effort: string | null;
  /** Why this model. */
  why: string;
  camp: { path: string; branch: string; base: string; baseCommit: string; port: number } | null;
  result: string | null;
  /** A mission's new files that git ignores, so that they do not land. */
  ignoredFiles: string[];
  /** How far its work is on the way to the base or a pull request, and why it has got no further. */
  delivery: { state: Delivery["state"]; problem: Problem | null } | null;
  host: string;
  warnings: string[];
  question: { kind: string; text: string; options: string[] } | null;
  usage: UsageView;
  /** Why it is `unconfirmed`, `failed` or `interrupted`. */
  reason: string | null;
  /** The kind of failure, such as `auth` or `quota`. */
  cause: string | null;
  /** What it is doing or waiting for. */
  activity: string | null;
  work: { head: string; commits: number; files: number; insertions: number; deletions: number } | null;
  /** The base's commit once it has landed. */
  landedAs: string | null;
  pullRequest: string | null;
  rescueRef: string | null;
  /** Each soldier that has worked on it. `relieved` says why another took over. */
  soldiers: { harness: string; model: string | null; session: string | null; why: string; relieved: string | null }[];
  commander: string | null;
  /** The campaign or review that it belongs to. */
  owner: { kind: string; id: string } | null;
  after: string[];
  createdAt: string;
  changedAt: string;
}

export interface TaskDetail extends TaskView {
  prompt: string;
  followUps: string[];
  /** Why its wake has not been delivered, if one is waiting. */
  heldWake: string | null;
}

export interface Overview {
  tasks: TaskView[];
  campaigns: CampaignSummary[];
  heldWakes: { id: string; subject: string; headline: string; reason: string }[];
  /** How many of the commander's questions to the person are open. */
  pending: number;
  /** Only with `all`. */
  pool?: { spares: number; inUse: number; bytes: number };
  warnings: string[];
}

export interface Settled {
  tasks: TaskView[];
  campaigns: CampaignSummary[];
}

export interface LogLine {
  at: number;
  kind: "prompt" | "text" | "tool" | "error" | "note";
  text: string;
}

export interface LaunchView {
  command: string;
  args: string[];
  cwd: string;
  env: Readonly<Record<string, string>>;
}

const id = nameParam;
const readOnly = { readOnly: true };

export const taskMethods = {
  dispatch: method<TaskView & { warnings: string[] }, Progress>()(
    z.object({
      /** The same when the client sends a request again, so that it makes no second task. */
      nonce: nameParam,
      prompt: textParam,
      kind: z.enum(["mission", "scout"]).optional(),
      role: nameParam.optional(),
      profile: nameParam.optional(),
      harness: nameParam.optional(),
      model: nameParam.optional(),
      effort: nameParam.optional(),
      skills: z.array(nameParam).max(20),
      attachments: z.array(z.string()).max(20),
      base: nameParam.optional(),
      after: z.array(id).max(50),
      budget: z.number().positive().optional(),
      withChanges: z.boolean(),
      pane: z.boolean(),
    }),
  ),
  /** With `watch` it sends each new state as an event, and never ends. */
  overview: method<Overview, Overview>()(z.object({ all: z.boolean(), watch: z.boolean() }), readOnly),
  task: method<TaskDetail, TaskDetail>()(z.object({ id, watch: z.boolean() }), readOnly),
  wait: method<Settled, Progress>()(
    z.object({ ids: z.array(id).min(1).max(1000), deadline: z.number().optional() }),
    readOnly,
  ),
  /** With `follow` it sends lines as events until the task has settled. */
  logs: method<{ id: string; lines: LogLine[] }, LogLine>()(z.object({ id, follow: z.boolean() }), readOnly),
  diff: method<{ id: string; diff: string }>()(z.object({ id }), readOnly),
  prompt: method<TaskView>()(z.object({ id, text: textParam })),
  decide: method<TaskView | CampaignSummary | null>()(z.object({ id, answer: textParam.nullable() })),
  stop: method<TaskView>()(z.object({ id })),
  stopAll: method<{ tasks: TaskView[] }>()(z.object({})),
  redispatch: method<TaskView>()(z.object({ id, fresh: z.boolean() })),
  strike: method<TaskView>()(z.object({ id, discard: z.boolean() })),
  attach: method<{ id: string; launch: LaunchView }>()(z.object({ id })),
  detach: method<TaskView>()(z.object({ id })),
};
