import { z } from "zod";
import type { CampRef } from "../host/camps.ts";
import type { ProjectContext } from "../project/context.ts";

/** What the sentinel keeps of a task's camp. `host` and `id` name it; `path` is only ever shown. */
export const campSchema = z.object({
  host: z.string(),
  id: z.string(),
  path: z.string(),
  /** The task's branch, in the camp and in the person's repository. */
  branch: z.string(),
  /** The branch that the work will land on. */
  base: z.string(),
  /** Where the task's own commits start. */
  baseCommit: z.string(),
  /** Each tip of the base that the camp was given, oldest first. Their commits never land through this task. */
  baseTips: z.array(z.string()),
  /** The first of the ports that are this camp's alone: `VX_PORT`. */
  port: z.number(),
});
export type Camp = z.infer<typeof campSchema>;

/** Where a task will start, decided at dispatch. */
export const startPointSchema = z.object({
  base: z.string(),
  /** The base's tip at dispatch, from which the task starts if the base is deleted while it is queued. */
  tip: z.string().nullable(),
  /** With `--with-changes`: a commit that holds the person's uncommitted edits as they were at dispatch. */
  changes: z.string().nullable(),
});
export type StartPoint = z.infer<typeof startPointSchema>;

export function campRef({ project, env }: ProjectContext, task: string, camp: Camp): CampRef {
  const { id, port, branch, base, baseCommit, baseTips } = camp;
  return { project: project.id, task, id, port, branch, base, baseCommit, baseTips, env };
}
