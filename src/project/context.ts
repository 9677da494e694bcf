import type { Environment } from "../base/environment.ts";
import { Git, type GitOptions } from "../git/git.ts";
import type { Environments, Origin } from "./environments.ts";
import type { Project, Projects } from "./projects.ts";

/** A project, and the caller on whose behalf vx acts in it. */
export interface ProjectContext {
  project: Project;
  env: Environment;
}

/** git in the person's checkout. */
export function gitOf({ project, env }: ProjectContext, options?: GitOptions): Git {
  return new Git(project.root, env, options);
}

/** The project and the caller's environment of a task, a campaign or a shipment. */
export function contextOf(
  { projects, environments }: { projects: Projects; environments: Environments },
  { projectId, origin }: { projectId: string; origin: Origin },
): ProjectContext {
  return { project: projects.get(projectId), env: environments.lookUpOrPaths(origin) };
}
