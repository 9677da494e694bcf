import { z } from "zod";
import { policySchema } from "../harness/policy.ts";

export const kindSchema = z.enum(["mission", "scout"]);
export type Kind = z.infer<typeof kindSchema>;

export const modelChoiceSchema = z.object({
  harness: z.string(),
  /** Null leaves it to the harness. */
  model: z.string().nullable(),
  effort: z.string().nullable(),
  /** Why this one, in a few words. */
  why: z.string(),
});
export type ModelChoice = z.infer<typeof modelChoiceSchema>;

/**
 * Who does a task and within what limits. It is set at dispatch and stored with the task; only `choice` changes later.
 */
export const assignmentSchema = z.object({
  role: z.string(),
  profile: z.string().nullable(),
  kind: kindSchema,
  policy: policySchema,
  /**
   * True for a scout with a shell. Files that it leaves in its camp are neither kept as work nor reported as a fault.
   */
  throwaway: z.boolean(),
  temperature: z.number().nullable(),
  /** `path` is the skill's folder. */
  skills: z.array(z.object({ name: z.string(), path: z.string() })),
  choice: modelChoiceSchema,
  chain: z.array(modelChoiceSchema),
});
export type Assignment = z.infer<typeof assignmentSchema>;

/** What the dispatcher asked for. */
export interface RequestedAssignment {
  kind?: Kind;
  role?: string;
  profile?: string;
  harness?: string;
  model?: string;
  effort?: string;
  skills?: string[];
  /** Replaces the role's own paths, where it may edit only some: a campaign holds its architect to one plan. */
  editOnly?: string[];
}
