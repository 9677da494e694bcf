import { z } from "zod";
import type { Decision, Rules } from "./rules.ts";

export { decide, decideShell, deniesAll } from "./rules.ts";
export type { Decision, Rules };

export const decisionSchema = z.enum(["allow", "ask", "deny"]);

const rulesSchema = z.array(z.object({ pattern: z.string(), decision: decisionSchema }));

/**
 * What a soldier may do, in terms that each adapter translates. Path patterns are relative to the camp; file tools
 * never reach outside it, whatever the rules say.
 */
export const policySchema = z.object({
  read: rulesSchema,
  edit: rulesSchema,
  shell: rulesSchema,
  web: decisionSchema,
  delegate: decisionSchema,
  /** False for a role that may open files but not search them. */
  search: z.boolean(),
});
export type Policy = z.infer<typeof policySchema>;
