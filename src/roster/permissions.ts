import { type Layer, type LayerName, mergeSettings } from "../config/layer.ts";
import type { Permissions } from "../config/schema.ts";
import type { Policy } from "../harness/policy.ts";
import { type Decision, holdToLimits, overlayRules, type Rules, strictest } from "../harness/rules.ts";
import type { Kind } from "./assignment.ts";
import type { Role } from "./roles.ts";

const NO_EDITS: Permissions = { edit: { "*": "deny" }, delegate: "deny" };
const READ_ONLY: Permissions = { ...NO_EDITS, shell: { "*": "deny" } };

/** These layers take precedence over role files, so no role can be more permissive than they are. */
const ABOVE_ROLES: LayerName[] = ["VX_CONFIG_CONTENT", "managed"];

/**
 * The role's permissions, to apply on top of the configured ones. A scout role starts from read-only and may widen
 * that. A mission role that is used for a scout is forced to read-only.
 */
export function roleLimits(role: Role, kind: Kind, editOnly?: string[]): Permissions[] {
  if (role.kind === "mission" && kind === "scout") return [...role.permissions, READ_ONLY];
  const allowed = editOnly?.map((path) => [path, "allow"] as const);
  return [
    ...(kind === "scout" ? [role.throwaway ? NO_EDITS : READ_ONLY] : []),
    ...role.permissions,
    ...(allowed ? [{ edit: { "*": "deny" as const, ...Object.fromEntries(allowed) } }] : []),
  ];
}

export function buildPolicy(layers: Layer[], limits: Permissions[], search: boolean): Policy {
  const of = (keep: (name: LayerName) => boolean): Permissions =>
    mergeSettings(
      layers.filter(({ name }) => keep(name)).map(({ settings }) => ({ permissions: settings.permissions ?? {} })),
    ).permissions ?? {};
  const configured = of((name) => name !== "managed");
  const managed = of((name) => name === "managed");
  const ceiling = of((name) => ABOVE_ROLES.includes(name));
  const rules = (tool: "read" | "edit" | "shell"): Rules => {
    const own = limits.map((limit) => toRules(limit[tool])).reduce(overlayRules, []);
    const held = holdToLimits(holdToLimits(own, toRules(ceiling[tool])), toRules(managed[tool]));
    return overlayRules(overlayRules(toRules(configured[tool]), toRules(managed[tool])), held);
  };
  const decision = (tool: "web" | "delegate"): Decision => {
    const own = limits.findLast((limit) => limit[tool])?.[tool];
    return own ? strictest([own, ceiling[tool] ?? "allow"]) : (managed[tool] ?? configured[tool] ?? "deny");
  };
  return {
    read: rules("read"),
    edit: rules("edit"),
    shell: rules("shell"),
    web: decision("web"),
    delegate: decision("delegate"),
    search,
  };
}

function toRules(written: Record<string, Decision> = {}): Rules {
  return Object.entries(written).map(([pattern, decision]) => ({ pattern, decision }));
}
