import { tell, transition } from "../../src/task/machine.ts";
import { lastMessageId, NEW_ROUND } from "../../src/task/task.ts";

const all = (decision) => [{ pattern: "*", decision }];

export const choice = { harness: "opencode", model: "mock/m1", effort: null, why: "default" };
export const camp = {
  host: "local",
  id: "1",
  path: "/camp",
  branch: "vx/t",
  base: "main",
  baseCommit: "b",
  baseTips: ["b"],
  port: 20000,
};

export function facts({
  commits = 1,
  dirtyPaths = [],
  ignoredFiles = [],
  changedPaths = commits ? ["a.txt"] : [],
} = {}) {
  const stat = { commits, files: changedPaths.length, insertions: 1, deletions: 0 };
  return { exists: true, head: `h${commits}`, dirtyPaths, ignoredFiles, unfinished: null, changedPaths, stat };
}

/** A task as `dispatch` stores it. */
export function queuedTask(kind = "mission") {
  const writes = all(kind === "mission" ? "allow" : "deny");
  const policy = { read: all("allow"), edit: writes, shell: writes, web: "deny", delegate: "deny", search: true };
  const task = {
    id: "bcdf2345",
    projectId: "p",
    createdAt: 0,
    changedAt: 0,
    title: "Do it",
    prompt: "Do it",
    attachments: [],
    followUps: [],
    origin: { commander: "c", digest: "d", pathVariables: {} },
    owner: null,
    requested: {},
    assignment: {
      role: "engineer",
      profile: null,
      kind,
      policy,
      throwaway: false,
      temperature: null,
      skills: [],
      choice,
      chain: [choice],
    },
    allowance: {},
    startPoint: { base: "main", tip: "b", changes: null },
    after: [],
    onTopOf: [],
    pane: null,
    state: { status: "queued" },
    camp: null,
    result: null,
    work: null,
    ignoredFiles: [],
    delivery: null,
    hasShipped: false,
    rescueRefs: [],
    soldiers: [],
    messages: 0,
    outbox: [],
    isInTurn: false,
    lastTurn: null,
    round: NEW_ROUND,
    attachedBy: null,
    pendingCleanup: null,
    owedWake: null,
    wakeCount: 0,
  };
  return tell(task, task.prompt);
}

export const after = (task, ...events) =>
  events.reduce((next, event) => transition(next, event, { now: 1, isYolo: false }), task);
export const accept = (task) => after(task, { type: "accepted", message: lastMessageId(task) });
export const running = (kind?) =>
  accept(after(queuedTask(kind), { type: "camp_created", camp }, { type: "soldier_added" }));
export const finished = (text, found = facts()) => ({
  type: "ended",
  turn: text,
  ending: { kind: "finished", text },
  facts: found,
});
