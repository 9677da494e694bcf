import type { Camps } from "../camp/camps.ts";
import type { Environment } from "../environment.ts";
import { isVxError, VxError } from "../error.ts";
import type { Project, Projects } from "../project/projects.ts";
import { isActive, type Task } from "../task/task.ts";
import type { Tasks } from "../task/tasks.ts";

interface Deps {
  projects: Projects;
  camps: Camps;
  tasks: Tasks;
}

type Ground = { project: Project; env: Environment };

/** The open tasks of a project that vx is to leave. Throws `unlanded` unless all can be struck with nothing lost. */
export async function tasksToStrike(deps: Deps, ground: Ground): Promise<string[]> {
  const open = deps.tasks.open(ground.project.id);
  const ids = open.map(({ id }) => id);
  const held = await Promise.all(open.map((task) => holdsWork(deps, ground, task)));
  const obstacles = [
    ...open.filter((_, index) => held[index]).map((task) => `task ${task.id} (${task.state.status})`),
    ...deps.camps.orphans(ground.project.id, ids).map((path) => `the orphaned camp ${path}`),
  ];
  if (obstacles.length === 0) return ids;
  throw new VxError("unlanded", `Nothing was removed, because work has not landed: ${obstacles.join(", ")}.`, {
    hint: "Land it with `vx land <id>`, or give it up with `vx strike <id> --discard`. For an orphan, see `vx doctor`.",
  });
}

/** Leaves no task, camp or record of the project, and so no trust. Rescue refs stay. */
export async function leave(deps: Deps, ground: Ground): Promise<string[]> {
  const ids = await tasksToStrike(deps, ground);
  for (const id of ids) await deps.tasks.strike(id, { discard: false });
  await deps.camps.clear(ground);
  // A task may have been dispatched meanwhile.
  if (deps.tasks.open(ground.project.id).length > 0) return [...ids, ...(await leave(deps, ground))];
  deps.projects.forget(ground.project);
  return ids;
}

async function holdsWork({ camps }: Deps, ground: Ground, task: Task): Promise<boolean> {
  if (isActive(task) || task.state.status === "blocked") return true;
  try {
    if (task.camp) await camps.assertLanded(ground, task.camp);
    return false;
  } catch (error) {
    if (isVxError(error, "unlanded") || isVxError(error, "camp_dirty")) return true;
    throw error;
  }
}
