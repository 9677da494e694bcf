import { listSome } from "../base/text.ts";
import type { Outcome } from "../harness/events.ts";
import { decide, deniesAll } from "../harness/policy.ts";
import type { CampFacts } from "../host/camps.ts";
import { findDecision } from "./decision.ts";
import type { Task, TaskState } from "./task.ts";

/** A turn's end that no other model could have helped. */
export type Ending = Exclude<Outcome, { kind: "failed" }>;

export type Verdict =
  | { action: "settle"; state: TaskState }
  /** `ignored` lists new files that git ignores. */
  | { action: "remind"; lacking?: string; ignored?: string }
  | { action: "continue" };

const MAX_CONTINUATIONS = 2;
export const CAMP_DELETED = "Its camp was deleted. Its commits are kept on its branch.";

/** What the end of a turn means. `answer` is the whole final message, with the parts before any truncation. */
export function judge(task: Task, ending: Ending, answer: string, facts: CampFacts): Verdict {
  if (ending.kind === "interrupted") {
    return settle({ status: "interrupted", reason: "Its turn was interrupted in the harness.", stopped: false });
  }
  if (!facts.exists) return fail("camp", CAMP_DELETED);
  if (ending.kind === "truncated") {
    return task.round.continuations + ending.continuations < MAX_CONTINUATIONS
      ? { action: "continue" }
      : fail("truncation", "Its answer was still cut off by the model's output limit after being continued twice.");
  }
  const decision = findDecision(answer);
  if (decision) return settle({ status: "blocked", question: { kind: "decision", ...decision } });

  const isScout = task.assignment.kind === "scout";
  const forbidden = forbiddenPaths(task, [...facts.changedPaths, ...facts.dirtyPaths]);
  const violation =
    forbidden.length > 0 ? `It changed files that its role may not: ${listSome(forbidden)}.` : undefined;
  if (isScout && violation) return fail("permission", violation);
  const lacking = isScout ? undefined : (violation ?? missingProof(facts));
  if (answer.trim() === "" && (isScout || lacking)) return fail("empty", "The model's answer was empty.");
  if (lacking && task.round.reminded) return settle({ status: "unconfirmed", reason: lacking });
  // Once for each file and once in a round, so that a soldier can keep such a file and still finish.
  const untold =
    isScout || task.round.toldOfIgnored ? [] : facts.ignoredFiles.filter((path) => !task.ignoredFiles.includes(path));
  const ignored = untold.length > 0 ? listSome(untold, 30) : undefined;
  return lacking || ignored ? { action: "remind", lacking, ignored } : settle({ status: "done" });
}

export function missingProof(facts: Extract<CampFacts, { exists: true }>): string | undefined {
  if (facts.unfinished !== null) return facts.unfinished;
  if (facts.dirtyPaths.length > 0) return `The camp has uncommitted changes: ${listSome(facts.dirtyPaths)}.`;
  if (facts.stat.commits === 0) return "The camp has no commits past its base.";
  return undefined;
}

function forbiddenPaths({ assignment: { policy, throwaway } }: Task, paths: string[]): string[] {
  // Running tests leaves files behind, which is why such a role gets a camp to throw away.
  if (throwaway && !deniesAll(policy.shell)) return [];
  return [...new Set(paths)].filter((path) => decide(policy.edit, path) === "deny");
}

function settle(state: TaskState): Verdict {
  return { action: "settle", state };
}

function fail(cause: string, reason: string): Verdict {
  return settle({ status: "failed", cause, reason });
}
