import { isVxError, VxError } from "../base/error.ts";
import type { Camps } from "../camp/camps.ts";
import type { Campaigns } from "../campaign/campaigns.ts";
import type { Pending } from "../commander/pending.ts";
import type { ProjectContext } from "../project/context.ts";
import type { Projects } from "../project/projects.ts";
import { isActive, type Task } from "../task/task.ts";
import type { Tasks } from "../task/tasks.ts";

interface Deps {
  projects: Projects;
  camps: Camps;
  tasks: Tasks;
  campaigns: Campaigns;
  pending: Pending;
}

/** The open tasks of a project that vx is to leave. Throws `unlanded` unless all can be struck with nothing lost. */
export async function tasksToStrike(deps: Deps, context: ProjectContext): Promise<string[]> {
  const { id: projectId } = context.project;
  const open = deps.tasks.open(projectId);
  const ids = open.map(({ id }) => id);
  const held = await Promise.all(open.map((task) => holdsWork(deps, task)));
  const obstacles = [
    {
      names: deps.campaigns.open(projectId).map(({ id }) => `campaign ${id}`),
      hint: "Land a campaign with `vx land <id>`, or give it up with `vx campaign abort <id> --discard`.",
    },
    {
      names: open.filter((_, index) => held[index]).map((task) => `task ${task.id} (${task.state.status})`),
      hint: "Land a task with `vx land <id>`, or give it up with `vx strike <id> --discard`.",
    },
    {
      names: (await deps.camps.orphans(projectId, ids)).map((path) => `the orphaned camp ${path}`),
      hint: "Save what you want from an orphaned camp, then delete its folder.",
    },
  ].filter(({ names }) => names.length > 0);
  if (obstacles.length === 0) return ids;
  const names = obstacles.flatMap((obstacle) => obstacle.names).join(", ");
  throw new VxError("unlanded", `vx stays set up, because work has not landed: ${names}.`, {
    hint: obstacles.map(({ hint }) => hint).join(" "),
  });
}

/** Leaves the project with no open task, camp or question, and forgets it, and so its trust. Rescue refs stay. */
export async function uninstall(deps: Deps, context: ProjectContext): Promise<string[]> {
  const { id: projectId } = context.project;
  const ids = await tasksToStrike(deps, context);
  for (const id of ids) await deps.tasks.strike(id, { discard: false });
  await deps.tasks.finishClosed(projectId);
  await deps.camps.clear(context);
  // Work may have been dispatched meanwhile.
  if (deps.tasks.open(projectId).length + deps.campaigns.open(projectId).length > 0) {
    return [...ids, ...(await uninstall(deps, context))];
  }
  deps.pending.clear(
    projectId,
    deps.pending.all(projectId).map(({ id }) => id),
  );
  deps.projects.forget(context.project);
  return ids;
}

async function holdsWork({ tasks }: Deps, task: Task): Promise<boolean> {
  if (isActive(task) || task.state.status === "blocked") return true;
  try {
    if (task.camp) await tasks.camps.get(task.id).assertLanded();
    return false;
  } catch (error) {
    if (isVxError(error, "unlanded") || isVxError(error, "camp_dirty")) return true;
    throw error;
  }
}
