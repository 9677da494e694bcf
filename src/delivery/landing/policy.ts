import { z } from "zod";
import { VxError } from "../../base/error.ts";
import { listSome } from "../../base/text.ts";
import type { Camp, CampFacts } from "../../camp/camp.ts";
import { assertOpen } from "../../task/commands.ts";
import type { Task } from "../../task/task.ts";
import { landedSchema } from "./outcome.ts";

/** How often a conflict or failed check goes back to the soldier before the commander gets it. */
export const MAX_REPAIRS = 2;
export const NOTE_KEY = "landing";

const noteSchema = z.object({
  /** How often it was sent back since the commander's follow-up of number `round`. */
  repairs: z.number().default(0),
  round: z.number().default(0),
  /** It was sent back, and lands when it is done again. */
  awaited: z.boolean().default(false),
  /** The `changedAt` of a state in which it failed to land, and is not tried again unasked. */
  triedAt: z.number().optional(),
  landed: landedSchema.optional(),
  undoneBy: z.string().optional(),
});
export type Note = z.infer<typeof noteSchema>;

/** What landing keeps about a task. New instructions from the commander start the count afresh, and end any wait. */
export function noteOf(task: Task): Note {
  const note = noteSchema.parse(task.notes[NOTE_KEY] ?? {});
  const round = task.followUps.filter((followUp) => followUp.from === "commander").length;
  return note.round === round ? note : { ...note, round, repairs: 0, awaited: false };
}

/** Whether a task lands with nobody asking for it now. `yoloSince` is when yolo was turned on, if it is on. */
export function landsByItself(task: Task, yoloSince: number | undefined): boolean {
  if (task.state.status !== "done" || task.assignment.kind !== "mission" || task.owner || task.attachedBy) return false;
  const note = noteOf(task);
  if (note.triedAt === task.changedAt) return false;
  return note.awaited || (yoloSince !== undefined && task.changedAt >= yoloSince);
}

/** The camp of a task that may land. */
export function landableCamp(task: Task): Camp {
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
  if (camp && (state.status === "done" || state.status === "shipped")) return camp;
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
export function landableHead(task: Task, camp: Camp, facts: CampFacts): string {
  if (!facts.exists && task.work) return task.work.head;
  if (facts.exists && facts.dirtyPaths.length === 0 && !facts.unfinished) return facts.head;
  const fault = facts.exists ? (facts.unfinished ?? `${listSome(facts.dirtyPaths)} is not committed`) : "it is gone";
  throw new VxError("camp_dirty", `Its camp has changed since it was done: ${fault}.`, {
    hint: `Put that right in ${camp.path}, or have it done with \`vx prompt ${task.id} "<text>"\`; then land it again.`,
  });
}

export function changedError(id: string): VxError {
  return new VxError("task_changed", "Its commits have changed since they were proved or checked.", {
    hint: `Review them with \`vx diff ${id}\`, then \`vx land ${id}\`.`,
  });
}
