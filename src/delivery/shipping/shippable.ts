import { VxError } from "../../base/error.ts";
import type { Origin } from "../../project/environments.ts";
import { campOf } from "../../task/context.ts";
import type { DeliveryEvent, Repair } from "../../task/delivery.ts";
import { activeRequest } from "../../task/delivery.ts";
import { isActive, isClosed, type Task } from "../../task/task.ts";
import type { Tasks } from "../../task/tasks.ts";
import { missingProof } from "../../task/verdict.ts";
import type { Notice } from "../../wake/owed-wake.ts";

/** What can be shipped: a mission or a campaign, as it is at this moment. */
export interface Shippable {
  id: string;
  projectId: string;
  origin: Origin;
  title: string;
  /** What was asked for, follow-ups included. The review judges the work against it. */
  brief: string;
  branch: string;
  base: string;
  baseCommit: string;
  baseTips?: string[];
  isClosed: boolean;
  /** It is not, or no longer, on its way to a pull request. */
  isCalledOff: boolean;
  /** The commit to ship, which the person's repository then has. Throws if the work is not finished. */
  head(): Promise<string>;
  /** Tells its state machine how shipping goes. */
  report(event: ShippingEvent): void;
  markLanded(landing: { commit: string; head: string; notice?: Notice }): Promise<unknown>;
  announce(notice: Notice): void;
  /** Whoever can repair the work. A campaign has nobody. */
  soldier?: {
    /** Whether it has yet to finish, counting a wait for an answer. */
    isAtWork: boolean;
    /** Nothing has happened to the task since it was shipped, so feedback may set it to work unasked. */
    isOnCall: boolean;
    said: string;
    sendBack(repair: Repair): Promise<unknown>;
  };
}

export type ShippingEvent = { notice?: Notice } & (
  | Exclude<DeliveryEvent, { type: "delivery_requested" }>
  | { type: "delivery_requested" }
  | { type: "shipped"; url: string | null; isCurrent: boolean }
);

const REQUEST = { goal: "ship", by: "command" } as const;

export function shippableTask(tasks: Tasks, task: Task): Shippable {
  const { id } = task;
  const followUps = task.followUps.filter((followUp) => followUp.from === "commander");
  return {
    id,
    projectId: task.projectId,
    origin: task.origin,
    title: task.title,
    brief: [task.prompt, ...followUps.map((followUp) => `Follow-up: ${followUp.text}`)].join("\n\n"),
    // Read on use: a task that was started afresh has no camp for a while.
    get branch() {
      return campOf(task).branch;
    },
    get baseCommit() {
      return campOf(task).baseCommit;
    },
    baseTips: task.camp?.baseTips,
    base: task.startPoint.base,
    isClosed: isClosed(task),
    isCalledOff: activeRequest(task)?.goal !== "ship",
    head: () => provedHead(tasks, task),
    report(event) {
      const latest = tasks.get(id);
      if (event.type === "delivery_requested") {
        assertNoLanding(latest);
        tasks.deliver(id, { ...event, ...REQUEST });
      } else if (event.type === "shipped" || activeRequest(latest)?.goal === "ship") tasks.deliver(id, event);
    },
    markLanded: (landing) => tasks.markLanded(id, { ...landing, via: "pull_request" }),
    announce: (notice) => tasks.announce(id, notice),
    soldier: {
      isAtWork: isActive(task) || task.state.status === "blocked" || task.attachedBy !== null,
      isOnCall: task.state.status === "shipped" && !activeRequest(task),
      said: task.result ?? "",
      sendBack: (repair) => tasks.sendBack(id, REQUEST, repair),
    },
  };
}

function assertNoLanding(task: Task): void {
  if (activeRequest(task)?.goal !== "land") return;
  throw new VxError("task_landing", `Task ${task.id} is on its way to ${task.startPoint.base}.`, {
    hint: `To ship it instead, call that off with \`vx stop ${task.id}\` first.`,
  });
}

/** The commands that have the work changed. */
export function howToRepair(subject: Shippable): string {
  return subject.soldier
    ? `\`vx prompt ${subject.id} "<what to do>"\``
    : `\`vx dispatch --base ${subject.branch} "<what to do>"\` and land that`;
}

async function provedHead(tasks: Tasks, task: Task): Promise<string> {
  const { id, state, assignment } = task;
  const refuse = (why: string, hint: string): never => {
    throw new VxError("not_shippable", `Task ${id} cannot be shipped. ${why}`, { hint });
  };
  if (assignment.kind === "scout") refuse("A scout has no commits.", `Read its report with \`vx status ${id}\`.`);
  if (task.owner) refuse(`It is part of a ${task.owner.kind}.`, `Run \`vx ship ${task.owner.id}\`.`);
  if (state.status !== "done" && state.status !== "shipped")
    refuse(`It is ${state.status}, not done.`, `See \`vx status ${id}\`.`);
  if (
    [task, ...task.after.flatMap((other) => tasks.find(other) ?? [])].some(
      (one) => one.startPoint.changes && one.state.status !== "landed",
    )
  ) {
    refuse(
      "It stands on your uncommitted changes, which pushing would publish.",
      `Commit them and run \`vx land ${id}\`, then push the base yourself.`,
    );
  }
  const camp = tasks.camps.get(id);
  await camp.findBase();
  const facts = await camp.collect();
  if (!facts.exists)
    return refuse("Its camp was deleted.", `Run \`vx prompt ${id} "Check your work"\` to make it again.`);
  const lacking = missingProof(facts);
  return lacking ? refuse(lacking, `Commit the work in ${campOf(task).path}, or use \`vx prompt ${id}\`.`) : facts.head;
}
