import type { TaskView } from "../../protocol/tasks.ts";

export type Section = "asking" | "troubled" | "ready" | "running" | "queued" | "finished";

/** Where each task belongs on the board. Finished work is newest first, and all else oldest first. */
export function sortTasks(tasks: TaskView[], mergeQueue: { id: string }[]): Record<Section, TaskView[]> {
  const sections: Record<Section, TaskView[]> = {
    asking: [],
    troubled: [],
    ready: [],
    running: [],
    queued: [],
    finished: [],
  };
  const landing = new Set(mergeQueue.map(({ id }) => id));
  for (const task of tasks) {
    const section = landing.has(task.id) ? undefined : sectionOf(task);
    if (section) sections[section].push(task);
  }
  sections.finished.sort((a, b) => b.changedAt.localeCompare(a.changedAt));
  return sections;
}

function sectionOf({ status, owner }: TaskView): Section | undefined {
  if (status === "running" || status === "queued") return status;
  // A campaign or a review looks after its own tasks, and asks in its own name. Pull requests have their own list.
  if (owner || status === "shipped") return undefined;
  if (status === "landed" || status === "struck") return "finished";
  return status === "blocked" ? "asking" : status === "done" ? "ready" : "troubled";
}
