import { z } from "zod";

export const decisionSchema = z.enum(["allow", "ask", "deny"]);
export type Decision = z.infer<typeof decisionSchema>;

const rulesSchema = z.array(z.object({ pattern: z.string(), decision: decisionSchema }));
/** Ordered from general to specific, starting with `*`: the last rule that matches wins. `*` matches any text, `/` too. */
export type Rules = z.infer<typeof rulesSchema>;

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

/** Whether the rules refuse everything, so that the tool can be taken away. */
export function deniesAll(rules: Rules): boolean {
  return rules.every((rule) => rule.decision === "deny");
}

export function decide(rules: Rules, subject: string): Decision {
  // SEAM
  const matches = (pattern: string): boolean =>
    new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*")}$`, "s").test(subject);
  return rules.findLast((rule) => matches(rule.pattern))?.decision ?? "deny";
}

/** The strictest decision over each simple command in a command line. */
export function decideShell(rules: Rules, commandLine: string): Decision {
  // SEAM
  return decide(rules, commandLine);
}
