import { tell } from "../../src/task/machine.ts";
import { NEW_ROUND } from "../../src/task/task.ts";

const all = (decision) => [{ pattern: "*", decision }];

export const choice = { harness: "opencode", model: "mock/m1", effort: null, why: "default" };
export const camp = { path: "/camp", branch: "vx/t", base: "main", baseCommit: "b", gitDir: "/g", port: 20000 };

export function facts({ commits = 1, dirtyPaths = [], changedPaths = commits ? ["a.txt"] : [] } = {}) {
  const stat = { commits, files: changedPaths.length, insertions: 1, deletions: 0 };
  return { exists: true, head: `h${commits}`, dirtyPaths, unfinished: null, changedPaths, stat };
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
    origin: { commander: "c", digest: "d", places: {} },
    owner: null,
    wishes: {},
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
    startPoint: { base: "main", changes: null },
    after: [],
    onTopOf: [],
    pane: null,
    state: { status: "queued" },
    camp: null,
    result: null,
    work: null,
    rescueRefs: [],
    soldiers: [],
    messages: 0,
    outbox: [],
    lastTurn: null,
    round: NEW_ROUND,
    attachedBy: null,
    pendingCleanup: null,
    owedWake: null,
    wakeCount: 0,
    notes: {},
  };
  return tell(task, task.prompt);
}
