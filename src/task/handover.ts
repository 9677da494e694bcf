import { renderTemplate } from "../base/template.ts";
import { clip, count, describeStat, oneLine, quote } from "../base/text.ts";
import type { LogEntry } from "../harness/events.ts";
import type { CampFacts } from "../host/camps.ts";
import { FRESH_START } from "./machine.ts";
import type { Task } from "./task.ts";

const LOG_ENTRIES = 30;

/** The first message for a soldier that takes over: the task's text, its follow-ups and the work so far. */
export function handoverText(task: Task, log: LogEntry[], facts: CampFacts): string {
  const reason = task.soldiers.at(-1)?.relieved;
  const isFresh = reason === FRESH_START;
  const recent = log
    .filter((entry) => entry.kind === "text" || entry.kind === "tool")
    .slice(-LOG_ENTRIES)
    .map((entry) => (entry.kind === "tool" ? `ran ${oneLine(entry.text, 200)}` : clip(entry.text, 600)));
  return renderTemplate("soldier/handover", {
    prompt: task.prompt,
    // vx's own follow-ups are about the earlier work, such as a conflict in it.
    followUps: task.followUps.filter((followUp) => !isFresh || followUp.from === "commander"),
    earlier: !isFresh && { reason, state: describeCamp(facts), log: recent.length > 0 && quote(recent.join("\n")) },
  });
}

function describeCamp(facts: CampFacts): string | false {
  if (!facts.exists) return false;
  const paths = facts.dirtyPaths.length > 0 ? ` (${oneLine(facts.dirtyPaths.slice(0, 20).join(", "), 600)})` : "";
  return `${describeStat(facts.stat)}, and ${count(facts.dirtyPaths.length, "uncommitted file")}${paths}`;
}
