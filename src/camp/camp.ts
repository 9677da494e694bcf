import { z } from "zod";

export const campSchema = z.object({
  path: z.string(),
  branch: z.string(),
  /** The branch that the work will land on. */
  base: z.string(),
  /** Where the task's own commits start. */
  baseCommit: z.string(),
  gitDir: z.string(),
  /** The first of the ports that are this camp's alone: `VX_PORT`. */
  port: z.number(),
});
export type Camp = z.infer<typeof campSchema>;

/** Where a task will start, decided at dispatch. */
export const startPointSchema = z.object({
  base: z.string(),
  /** With `--with-changes`: a commit that holds the person's uncommitted edits as they were at dispatch. */
  changes: z.string().nullable(),
});
export type StartPoint = z.infer<typeof startPointSchema>;

export const diffStatSchema = z.object({
  commits: z.number(),
  files: z.number(),
  insertions: z.number(),
  deletions: z.number(),
});
export type DiffStat = z.infer<typeof diffStatSchema>;

export type CampFacts =
  | { exists: false }
  | {
      exists: true;
      head: string;
      /** Uncommitted and untracked paths, submodules' too. */
      dirtyPaths: string[];
      /** What keeps the commits from counting, such as a rebase under way or HEAD off the task's branch. */
      unfinished: string | null;
      /** What the commits past `baseCommit` change. */
      changedPaths: string[];
      stat: DiffStat;
    };

/** Marks the commit that holds the person's uncommitted edits. It never lands, even once a soldier has rebased it. */
export const CHANGES_SUBJECT = "vx: uncommitted changes of the checkout";
