// Where a campaign stands, and what it asks. All of it is derived from the record.

import { count, oneLine } from "../base/text.ts";
import { type Campaign, countItems, findMember, type Item, isUnderWay, type Member } from "./campaign.ts";
import { ownJobs } from "./jobs.ts";
import { awaited, awaitedBy } from "./members.ts";
import { wavesOf } from "./todo/graph.ts";

export interface Question {
  kind: "gate" | "stuck" | "budget" | "environment" | "stopped" | "soldier";
  /** vx's own words. */
  text: string;
  quoted: { from: string; text: string } | null;
  options: string[];
  item: string | null;
  task: string | null;
  since: number;
}

export function statusOf(
  campaign: Campaign,
): "running" | "blocked" | "done" | "failed" | "aborted" | "shipped" | "landed" {
  const { landed, shipped, ending, pause } = campaign;
  if (landed) return "landed";
  if (shipped) return "shipped";
  if (ending) return ending.status;
  const isMoving = ownJobs(campaign).length > 0 || awaited(campaign).some((member) => !member.hold);
  return isMoving && !pause ? "running" : "blocked";
}

/** `vx decide` answers the first. They keep their order, so that an answer meets the question that it was given to. */
export function questionsOf(campaign: Campaign): Question[] {
  const { phase, pause, ending } = campaign;
  if (ending) return [];
  const bare = { quoted: null, item: null, task: null };
  if (pause) return [{ ...bare, ...pause, text: pauseText(campaign, pause.kind), options: ["continue", "abort"] }];
  if (phase.name === "gate") {
    const waves = Math.max(...wavesOf(campaign.items).values());
    const text = `The plan is ready: ${count(campaign.items.length, "item")} in ${count(waves, "wave")}. Proceed?`;
    return [{ ...bare, kind: "gate", text, options: ["proceed", "modify", "cancel"], since: phase.since }];
  }
  // Whoever stopped a task knows of it, so that must not hide a question which nobody has heard.
  const rank = ({ kind }: Question): number => (kind === "stopped" ? 1 : 0);
  return [...campaign.items.flatMap(stuckQuestion), ...awaited(campaign).flatMap(heldQuestion)].sort(
    (a, b) => rank(a) - rank(b) || a.since - b.since,
  );
}

export function itemStatus(
  campaign: Campaign,
  item: Item,
): "pending" | "running" | "blocked" | "done" | "failed" | "skipped" {
  const { name } = item.stage;
  if (name === "pending" || name === "done" || name === "failed" || name === "skipped") return name;
  if (name === "stuck") return "failed";
  if (campaign.ending) return "pending";
  return campaign.pause || findMember(campaign, awaitedBy(item))?.hold ? "blocked" : "running";
}

/** What an item is doing or waiting for, or what became of it. */
export function itemDetail(campaign: Campaign, item: Item): string | null {
  const { stage, problem } = item;
  if (isUnderWay(item) && (campaign.ending || campaign.pause)) return "stopped, with its work kept";
  const hold = findMember(campaign, awaitedBy(item))?.hold;
  if (hold) return oneLine(hold.text, 200);
  switch (stage.name) {
    case "pending":
    case "done":
      return null;
    case "building":
      return problem && problem.kind !== "outside" ? `being repaired: ${problem.reason}` : "being built";
    case "checking":
      return "its check is running";
    case "auditing":
      return "being audited";
    case "merging":
      return "in the merge queue";
    case "conflicted":
      return "waiting for its turn to rebase";
    case "diagnosing":
      return `being diagnosed: ${problem?.reason}`;
    case "skipped":
      return stage.because ? `${stage.because} stayed out` : (problem?.reason ?? null);
    default:
      return [problem?.reason, problem?.kind === "outside" && oneLine(problem.quoted, 300)].filter(Boolean).join(" ");
  }
}

/** As in "3 of 5 items done, 1 failed". */
export function tally(campaign: Campaign): string {
  const others = Object.entries({
    running: campaign.items.filter((item) => isUnderWay(item) && itemStatus(campaign, item) === "running").length,
    failed: countItems(campaign, "failed") + countItems(campaign, "stuck"),
    skipped: countItems(campaign, "skipped"),
  }).flatMap(([word, amount]) => (amount > 0 ? `${amount} ${word}` : []));
  return [`${countItems(campaign, "done")} of ${count(campaign.items.length, "item")} done`, ...others].join(", ");
}

/** One line: the phase and the progress, and any open question with the command that answers it. */
export function progressOf(campaign: Campaign): string {
  const { id, phase, ending, landed } = campaign;
  if (landed) return landed.undone ? `Reverted on ${campaign.base}.` : `${tally(campaign)}, on ${campaign.base}.`;
  if (ending?.reason) return `${ending.reason} ${oneLine(ending.quoted, 200)}`;
  const [question] = questionsOf(campaign);
  if (question) return `${question.text} See vx campaign status ${id}`;
  if (phase.name === "building") return `${tally(campaign)}.`;
  if (ending) return "Nothing was built.";
  const roles = awaited(campaign).map(({ role }) => role);
  return roles.length > 0 ? `Planning, with the ${roles.join(" and the ")} at work.` : "Starting to build.";
}

function pauseText({ budget }: Campaign, kind: NonNullable<Campaign["pause"]>["kind"]): string {
  return {
    budget: `It has used its budget of $${budget?.toFixed(2)}. Its soldiers are stopped, and their work is kept.`,
    environment: "The sentinel restarted, and vx never stores a caller's keys, so it needs a command to go on.",
    stopped: "It was stopped.",
  }[kind];
}

function stuckQuestion({ id, stage, problem, diagnosis }: Item): Question[] {
  if (stage.name !== "stuck") return [];
  const cause = problem?.quoted ? { from: "The cause", text: problem.quoted } : null;
  const quoted = diagnosis ? { from: "The specialist says", text: diagnosis } : cause;
  const text = `${id} has failed, and its work stays out. ${problem?.reason}`;
  return [
    { kind: "stuck", text, quoted, options: ["retry", "skip", "abort"], item: id, task: null, since: stage.since },
  ];
}

function heldQuestion({ task, role, item, hold }: Member): Question[] {
  if (!hold) return [];
  const who = item ? `The ${role} of ${item}` : `The ${role}`;
  const about = { item, task, since: hold.since };
  if (hold.kind === "stopped") {
    const options = item ? ["continue", "skip", "abort"] : ["continue", "abort"];
    return [{ ...about, kind: "stopped", text: `${who} was stopped.`, quoted: null, options }];
  }
  const isOwnWords = hold.kind !== "budget" && hold.kind !== "model";
  const what = hold.kind === "permission" ? "asks for a permission." : "has a question.";
  const text = isOwnWords ? `${who} ${what}` : `${who} is blocked. ${hold.text}`;
  const quoted = isOwnWords ? { from: "It asks", text: hold.text } : null;
  return [{ ...about, kind: "soldier", text, quoted, options: hold.options }];
}
