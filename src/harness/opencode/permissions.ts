import { join } from "node:path";
import { z } from "zod";
import { type Decision, decide, decideShell, decisionSchema, deniesAll, type Policy, type Rules } from "../policy.ts";
import { strictest } from "../rules.ts";
import type { Permission } from "./wire.ts";

/** OpenCode's form of a rule. The last one that matches wins, and subagents inherit them all. */
export const permissionRuleSchema = z.object({ action: z.string(), resource: z.string(), effect: decisionSchema });
export type PermissionRule = z.infer<typeof permissionRuleSchema>;

/** What the person's own configuration of OpenCode says. */
export interface Configured {
  /** The names of its MCP servers. */
  servers: string[];
  rules: PermissionRule[];
}

export interface Bounds extends Configured {
  /** Folders outside the camp that may be read. */
  readable: string[];
  /** Where OpenCode keeps its data. */
  dataDirectory: string;
  /** Links in the camp that lead out of it. OpenCode judges a path as it is written, and then follows them. */
  escapingLinks: string[];
}

export function toPermissions(
  policy: Policy,
  { readable, dataDirectory, escapingLinks, servers, rules }: Bounds,
): PermissionRule[] {
  const hasFreeShell = policy.shell[0]?.pattern === "*" && policy.shell[0].decision === "allow";
  const isUnrestricted = hasFreeShell && decide(policy.edit, "*") === "allow";
  // OpenCode sends a model there for output that was too long, or came from a background command.
  const outputs = hasFreeShell ? ["tool-output", "shell"].map((name) => join(dataDirectory, name)) : [];
  const outside = [...readable, ...outputs].map((folder) => `${folder}/*`);
  const forbidden = escapingLinks.flatMap((link) => [link, `${link}/*`]);
  return [
    // Among OpenCode's other tools are some that move a session out of its camp, or remove a worktree.
    ...on(["*"], ["*"], "deny"),
    // What an MCP server's tools do is unknown, so only a role that may do anything gets them.
    ...on(isUnrestricted ? servers.filter((name) => name !== "opencode").map(toolsOf) : [], ["*"], "allow"),
    ...on(["question", "skill"], ["*"], "allow"),
    ...on(["skill"], ["browser"], "deny"),
    ...on(["grep", "glob"], ["*"], policy.search ? "allow" : "deny"),
    ...on(["webfetch", "websearch"], ["*"], policy.web),
    ...on(["subagent"], ["*"], policy.delegate),
    ...on(["external_directory"], ["*"], "deny"),
    ...on(["external_directory"], outside, "allow"),
    ...unlessDenied("read", policy.read, [...on(["read"], outside, "allow"), ...on(["read"], forbidden, "deny")]),
    // OpenCode names a path inside the camp relatively, and any other in full. Editing `.` is removing the worktree.
    ...unlessDenied("edit", policy.edit, on(["edit"], ["/*", "../*", ".", ".git", ".git/*", ...forbidden], "deny")),
    ...(deniesAll(policy.shell) ? on(["shell"], ["*"], "deny") : toShellRules(policy.shell)),
    ...rules.filter(isBan),
  ];
}

/**
 * Whether one of the person's own rules should also bind soldiers: those that deny something by name do. Denying a
 * whole file or shell tool does not, since some people do that only to keep the commander from doing the work.
 */
function isBan({ action, resource, effect }: PermissionRule): boolean {
  return (
    effect === "deny" && (resource === "*" ? action.startsWith("web") : action !== "skill" || resource !== "browser")
  );
}

/** The policy's decision on a permission request. `ask` leaves it to the commander. */
export function settle(policy: Policy, { action, resources }: Permission): Decision {
  return action === "shell" ? strictest(resources.map((command) => decideShell(policy.shell, command))) : "ask";
}

/**
 * OpenCode matches a command's text as written, so `git -C . push` escapes `git push*`, and `ls > file` passes as
 * `ls*`. It is made to ask about any command that such a rule might concern, and `settle` answers.
 */
function toShellRules(rules: Rules): PermissionRule[] {
  return [{ pattern: "*", decision: "deny" } as const, ...rules].flatMap(({ pattern, decision }) => {
    if (pattern === "*") return on(["shell"], ["*"], decision);
    if (decision === "allow") return on(["shell"], [pattern], "ask");
    const loosely = `*${pattern.replaceAll(" ", "*")}*`.replace(/\*+/g, "*");
    return [...on(["shell"], [loosely], "ask"), ...on(["shell"], [pattern], decision)];
  });
}

function toolsOf(server: string): string {
  return `${server.replace(/[^\w-]/g, "_")}_*`;
}

/** A last rule that denies `*` takes the tool away from the model. */
function unlessDenied(action: string, rules: Rules, bounds: PermissionRule[]): PermissionRule[] {
  const none = on([action], ["*"], "deny");
  if (deniesAll(rules)) return none;
  return [...none, ...rules.flatMap(({ pattern, decision }) => on([action], [pattern], decision)), ...bounds];
}

function on(actions: string[], resources: string[], effect: Decision): PermissionRule[] {
  return actions.flatMap((action) => resources.map((resource) => ({ action, resource, effect })));
}
