// The part of the task's state machine that follows its work to the base or to a pull request.
//
//   waiting ─▶ checking ─▶ landing ─▶ landed
//      ▲          ├─▶ shipped, refused or held
//      └──── repairing
import { z } from "zod";
import type { Problem } from "../base/error.ts";
import type { Task } from "./task.ts";

export const problemSchema = z.object({ code: z.string(), message: z.string(), hint: z.string() });
const goalSchema = z.enum(["land", "ship"]);
export type Goal = z.infer<typeof goalSchema>;

const request = {
  goal: goalSchema,
  /** `owner` is the campaign that the task belongs to, which follows the work up by itself. */
  by: z.enum(["command", "yolo", "owner"]),
  /** How often the work has gone back to its soldier since the commander last prompted it. */
  repairs: z.number(),
};

export const deliverySchema = z.discriminatedUnion("state", [
  z.object({
    /** `landing` is the moment in which the base moves. Nothing can call the delivery off then. */
    state: z.enum(["waiting", "checking", "landing"]),
    ...request,
    /** Whether the commander knows that the task is done. If not, it is woken when the delivery ends or stalls. */
    isAnnounced: z.boolean(),
    /** The task was done before this was asked for, so the commander has had that wake. */
    wasDone: z.boolean().optional(),
  }),
  z.object({ state: z.literal("repairing"), ...request, problem: problemSchema }),
  /** `held`: it waits for someone to review it. */
  z.object({ state: z.enum(["refused", "held"]), ...request, problem: problemSchema }),
  z.object({ state: z.literal("shipped") }),
  z.object({ state: z.literal("landed"), via: z.enum(["queue", "pull_request"]), undoneBy: z.string().nullable() }),
]);
export type Delivery = z.infer<typeof deliverySchema>;
export type DeliveryInProgress = Extract<Delivery, { isAnnounced: boolean }>;
export type DeliveryRequest = Pick<DeliveryInProgress, "goal" | "by">;

export type DeliveryEvent =
  | ({ type: "delivery_requested" } & DeliveryRequest)
  | { type: "checks_started" }
  | { type: "base_moving" }
  /** It cannot go on for now, and goes on by itself when it can. `isHeard`: a command is saying so to its caller. */
  | { type: "delivery_stalled"; isHeard?: boolean }
  | { type: "delivery_refused"; problem: Problem }
  | { type: "delivery_cancelled" };

/** Why work goes back to its soldier, and the message that tells it what to do. */
export interface Repair {
  problem: Problem;
  text: string;
}

/** Problems that are no fault in the work, but that someone must look at. */
const NEEDS_REVIEW = ["task_changed", "review_rejected"];

export function inProgress({ delivery }: Pick<Task, "delivery">): DeliveryInProgress | undefined {
  return delivery && "isAnnounced" in delivery ? delivery : undefined;
}

/** The request that is being carried out, if one is, counting its repairs. */
export function activeRequest(task: Pick<Task, "delivery">): (DeliveryRequest & { repairs: number }) | undefined {
  return inProgress(task) ?? (task.delivery?.state === "repairing" ? task.delivery : undefined);
}

export function isFinishedWork({ state, assignment, attachedBy }: Task): boolean {
  return assignment.kind === "mission" && !attachedBy && (state.status === "done" || state.status === "shipped");
}

/** An event that does not fit the present state changes nothing. */
export function nextDelivery(task: Task, event: DeliveryEvent): Delivery | null {
  const { delivery } = task;
  const current = inProgress(task);
  const active = activeRequest(task);
  switch (event.type) {
    case "delivery_requested": {
      const { goal, by } = event;
      // Someone's own command takes over what yolo began, so that `vx yolo off` no longer calls it off.
      if (current?.goal === goal && current.by === "yolo" && by === "command") return { ...current, by };
      // A run of `vx ship` waits for a soldier that is at work. Landing never does.
      if (active || (goal === "land" && !isFinishedWork(task))) return delivery;
      const repairs = repairsSoFar(task, goal);
      return { state: "waiting", goal, by, repairs, isAnnounced: false, wasDone: isFinishedWork(task) };
    }
    case "checks_started":
      return current && current.state !== "checking" ? { ...current, state: "checking" } : delivery;
    case "base_moving":
      return current && isFinishedWork(task) ? { ...current, state: "landing" } : delivery;
    case "delivery_stalled": {
      const isSame = current?.state === "waiting" && current.isAnnounced;
      return current && !isSame && isFinishedWork(task)
        ? { ...current, state: "waiting", isAnnounced: true }
        : delivery;
    }
    case "delivery_refused":
      return active ? refused(active, event.problem) : delivery;
    case "delivery_cancelled":
      return active ? atRest(task) : delivery;
  }
}

/** The work goes back to its soldier, and on towards its goal once that is done. */
export function sentBack(task: Task, { goal, by }: DeliveryRequest, problem: Problem): Delivery {
  return { state: "repairing", goal, by, repairs: repairsSoFar(task, goal) + 1, problem };
}

/** A mission has just become `done`. */
export function afterDone(task: Task, isYolo: boolean): Delivery | null {
  const { delivery, assignment, owner } = task;
  const active = activeRequest(task);
  if (delivery?.state === "landing") return delivery;
  if (active?.by === "owner") return null;
  if (active)
    return { state: "waiting", goal: active.goal, by: active.by, repairs: active.repairs, isAnnounced: false };
  if (!isYolo || delivery || owner || assignment.kind !== "mission") return delivery;
  return { state: "waiting", goal: "land", by: "yolo", repairs: 0, isAnnounced: false };
}

/** The soldier has new instructions, so what someone asked to land is no longer what would land. */
export function afterPrompt(task: Task): Delivery | null {
  const { delivery } = task;
  if (delivery?.state === "landing") return delivery;
  // A review follows before anything is pushed, and yolo must keep away from work that is meant for a pull request.
  return delivery && "goal" in delivery && delivery.goal === "ship" ? delivery : atRest(task);
}

/** Someone has stopped the task, started it afresh or opened it by hand. */
export function calledOff(task: Task, why: string): Delivery | null {
  const active = activeRequest(task);
  if (!active) return task.delivery;
  if (active.goal === "land" && !isFinishedWork(task)) return atRest(task);
  return refused({ ...active, repairs: 0 }, calledOffProblem(task.id, active.goal, why));
}

export function calledOffProblem(id: string, goal: Goal, why: string): Problem {
  return {
    code: "called_off",
    message: `${goal === "land" ? "Its landing" : "Shipping it"} was called off: ${why}.`,
    hint: `Once it is done and you have reviewed it, run \`vx ${goal} ${id}\` again.`,
  };
}

function refused({ goal, by, repairs }: DeliveryRequest & { repairs: number }, problem: Problem): Delivery {
  const { code, message, hint } = problem;
  return {
    state: NEEDS_REVIEW.includes(code) ? "held" : "refused",
    goal,
    by,
    repairs,
    problem: { code, message, hint },
  };
}

function atRest({ hasShipped }: Task): Delivery | null {
  return hasShipped ? { state: "shipped" } : null;
}

function repairsSoFar({ delivery }: Task, goal: Goal): number {
  return delivery && "goal" in delivery && delivery.goal === goal ? delivery.repairs : 0;
}
