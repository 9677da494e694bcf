import { clipBytes, describeStat, listSome, oneLine } from "../base/text.ts";
import type { Notice } from "../wake/owed-wake.ts";
import { oweWake, QUOTE_BYTES } from "../wake/owed-wake.ts";
import { inProgress } from "./delivery.ts";
import type { TaskEvent } from "./machine.ts";
import type { Question, Task } from "./task.ts";

/** The one place that decides whether a change wakes the commander. */
export function withOwedWake(before: Task, task: Task, event: TaskEvent & { notice?: Notice }, now: number): Task {
  if (event.notice && (task !== before || event.type === "announced")) return withWake(task, event.notice, now);
  const isUnannounced = (each: Task): boolean =>
    each.state.status === "done" && inProgress(each)?.isAnnounced === false;
  // A refusal without a notice has gone to the command that asked.
  const isHeard = event.type === "delivery_refused" || ("isHeard" in event && event.isHeard);
  // A stop leaves the task as the commander last heard of it.
  if (event.type === "stopped" && task.state === before.state && inProgress(before)?.wasDone) return task;
  // "Done, now land it" is no news while vx is about to deliver it.
  if (task.state !== before.state)
    return withWake(task, isHeard || isUnannounced(task) ? undefined : noticeOf(task), now);
  const isNowDue = isUnannounced(before) && !isUnannounced(task) && !isHeard && !task.owedWake;
  return isNowDue ? withWake(task, noticeOf(task), now) : task;
}

/** The task, owing this notice as its wake, or owing none. A task that has an owner wakes nobody. */
export function withWake(task: Task, notice: Notice | undefined, now: number): Task {
  if (!notice || task.owner) return { ...task, owedWake: null };
  const quoted = notice.quoted && { rest: `vx status ${task.id}`, ...notice.quoted };
  return oweWake(task, task.assignment.kind === "scout" ? "Scout" : "Mission", { ...notice, quoted }, now);
}

/** What a task's present state is worth telling, if anything. */
export function noticeOf(task: Task): Notice | undefined {
  const { id, state } = task;
  const quoted = { from: "Its soldier says", text: task.result ?? "" };
  const resume = `\`vx redispatch ${id}\` goes on in the same camp; \`vx strike ${id}\` gives it up.`;
  switch (state.status) {
    case "done":
      return task.assignment.kind === "scout"
        ? { what: "is done.", quoted, next: `use its report, then \`vx strike ${id}\`.` }
        : {
            what: `is done: ${describeStat(task.work?.stat)}.`,
            detail: describeIgnoredFiles(task),
            quoted,
            next: `review with \`vx diff ${id}\`, then \`vx land ${id}\`.`,
          };
    case "blocked":
      return questionNotice(id, state.question);
    case "unconfirmed":
      return {
        what: "is unconfirmed: it ended without proof, even after a reminder.",
        detail: state.reason,
        quoted,
        next: `look with \`vx diff ${id}\`, then \`vx prompt ${id} "<what to do>"\` or \`vx strike ${id}\`.`,
      };
    case "failed":
      return {
        what: `has failed (${state.cause}).`,
        quoted: { from: "The cause", text: state.reason },
        next: `fix the cause. ${resume}`,
      };
    case "interrupted":
      return state.stopped ? undefined : { what: "was interrupted.", detail: state.reason, next: resume };
    default:
      return undefined;
  }
}

/** Undefined if there are none. */
export function describeIgnoredFiles({ ignoredFiles }: Task): string | undefined {
  return ignoredFiles.length > 0
    ? `git ignores these new files, so they do not land: ${listSome(ignoredFiles)}.`
    : undefined;
}

function questionNotice(id: string, question: Question): Notice {
  const decide = (answer: string): string => `\`vx decide ${id} ${answer}\``;
  const options = question.options.map((option, index) => `\n${index + 1}. ${oneLine(option, 80)}`).join("");
  // The options come last, so a long question must not crowd them out.
  const text = clipBytes(question.text, Math.max(200, QUOTE_BYTES - 80 - Buffer.byteLength(options))) + options;
  switch (question.kind) {
    case "question":
    case "decision":
      return {
        what: "is blocked on a question.",
        quoted: { from: "Its soldier asks", text },
        next: decide('"<answer or option number>"'),
      };
    case "permission":
      return {
        what: "is blocked on a permission.",
        quoted: { from: "Its soldier asks for", text: question.text },
        next: `${decide("allow")} or ${decide("deny")}`,
      };
    case "budget":
      return {
        what: "is blocked by a budget.",
        detail: question.text,
        next: `ask the person, then ${decide("continue")} or ${decide("stop")}`,
      };
    case "model":
      return {
        what: "is blocked until a model is free.",
        detail: question.text,
        next: `nothing, or ${decide("stop")}`,
      };
    case "environment":
      return { what: "is blocked.", detail: question.text, next: `\`vx redispatch ${id}\`` };
  }
}
