import { VxError } from "../../base/error.ts";
import { listSome } from "../../base/text.ts";
import type { CampFacts } from "../../host/camps.ts";
import { assertOpen } from "../../task/commands.ts";
import { activeRequest } from "../../task/delivery.ts";
import type { Task } from "../../task/task.ts";

/** Throws unless the task may land. */
export function assertLandable(task: Task): void {
  const { id, state, camp } = task;
  assertOpen(task);
  if (task.assignment.kind === "scout") {
    throw new VxError("nothing_to_land", "A scout yields a report, not commits.", {
      hint: `Read it with \`vx status ${id}\`, then \`vx strike ${id}\`.`,
    });
  }
  if (task.attachedBy) {
    throw new VxError("task_attached", "The person has it open in its harness.", {
      hint: "Land it once they have left `vx attach`.",
    });
  }
  if (activeRequest(task)?.goal === "ship") {
    throw new VxError("task_shipping", "It is being shipped.", {
      hint: `Wait for its pull request, or call that off with \`vx stop ${id}\` and land it again.`,
    });
  }
  if (camp && (state.status === "done" || state.status === "shipped")) return;
  const next: Partial<Record<typeof state.status, string>> = {
    queued: `wait ${id}`,
    running: `wait ${id}`,
    blocked: `decide ${id} <answer>`,
  };
  throw new VxError("not_done", `It is ${state.status}, and only a mission that is done can land.`, {
    hint: `Run \`vx ${next[state.status] ?? `redispatch ${id}`}\` first.`,
  });
}

/** The head to land: all that is in the camp, as `vx diff` shows it, so that striking the camp loses nothing. */
export function landableHead(task: Task, facts: CampFacts): string {
  if (!facts.exists && task.work) return task.work.head;
  if (facts.exists && facts.dirtyPaths.length === 0 && !facts.unfinished) return facts.head;
  const fault = facts.exists ? (facts.unfinished ?? `${listSome(facts.dirtyPaths)} is not committed`) : "it is gone";
  throw new VxError("camp_dirty", `Its camp has changed since it was done: ${fault}.`, {
    hint: `Put that right in ${task.camp?.path}, or have it done with \`vx prompt ${task.id} "<text>"\`; then land it again.`,
  });
}

export function changedError(id: string): VxError {
  return new VxError("task_changed", "Its commits have changed since they were proved or checked.", {
    hint: `Review them with \`vx diff ${id}\`, then \`vx land ${id}\`.`,
  });
}

export function unpulledError(id: string, earlier: string, base: string): VxError {
  return new VxError(
    "follows_unlanded",
    `It builds on ${earlier}, whose pull request was merged but is not on your ${base}.`,
    {
      hint: `Run \`git pull\` on ${base}, then \`vx land ${id}\`.`,
    },
  );
}
