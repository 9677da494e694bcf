import type { Environment } from "../environment.ts";
import { Git, type GitOptions } from "../git/git.ts";
import type { Project } from "../project/projects.ts";

/** A project, and the caller on whose behalf vx acts in it. */
export interface Ground {
  project: Project;
  env: Environment;
}

/** git in the person's checkout. */
export function gitOf({ project, env }: Ground, options?: GitOptions): Git {
  return new Git(project.root, env, options);
}
