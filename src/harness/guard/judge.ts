import { existsSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Policy } from "../policy.ts";
import { type Decision, decide, decideShell, strictest } from "../rules.ts";
import { askCommander } from "./asks.ts";
import type { GuardConfig } from "./config.ts";

/** A tool call, in the policy's terms. `other` is a tool that the policy does not cover, such as an MCP server's. */
export type Action =
  | { kind: "read" | "search" | "edit"; paths: string[] }
  | { kind: "shell"; command: string }
  | { kind: "web" | "delegate" | "other"; subject: string }
  | { kind: "harmless" };

export interface Verdict {
  decision: Decision;
  /** What the soldier wants to do. */
  request: string;
  /** What it is told if it may not. */
  refusal: string;
}

export type Bounds = Pick<GuardConfig, "policy" | "camp" | "readable">;

/** Whether the role may both edit and run commands by default. Other roles get only the tools that the policy names. */
export function isUnrestrained({ edit, shell }: Policy): boolean {
  return edit[0]?.decision !== "deny" && shell[0]?.decision !== "deny";
}

/** Judges an action, and asks where the policy says so. Resolves to the reason for a refusal, or to undefined. */
export async function enforce(config: GuardConfig, action: Action, signal?: AbortSignal): Promise<string | undefined> {
  const { decision, request, refusal } = judge(config, action);
  if (decision === "ask") return askCommander(config.mailbox, request, signal);
  return decision === "deny" ? refusal : undefined;
}

export function judge(bounds: Bounds, action: Action): Verdict {
  const { policy } = bounds;
  switch (action.kind) {
    case "harmless":
      return verdict("allow", "");
    case "shell":
      return verdict(decideShell(policy.shell, action.command), `run: ${action.command}`);
    case "web":
      return verdict(policy.web, `use the web: ${action.subject}`);
    case "delegate":
      return verdict(policy.delegate, `start a subagent: ${action.subject}`);
    case "other":
      return verdict(isUnrestrained(policy) ? "allow" : "deny", `use ${action.subject}`);
    default:
      return judgePaths(bounds, action.kind, action.paths);
  }
}

function judgePaths({ policy, camp, readable }: Bounds, kind: "read" | "search" | "edit", paths: string[]): Verdict {
  const rules = kind === "edit" ? policy.edit : policy.read;
  // With no path to go by, only rules that treat all paths alike can allow it.
  const decisions = paths.length === 0 ? rules.map(({ decision }) => decision) : [];
  if (kind === "search" && !policy.search) decisions.push("deny");
  const names: string[] = [];
  for (const path of paths) {
    const spelled = resolve(camp, expand(path));
    const real = realPath(spelled);
    const name = within(realPath(camp), real);
    names.push(name ?? spelled);
    if (name === undefined) {
      if (kind !== "edit" && readable.some((folder) => within(realPath(folder), real) !== undefined)) continue;
      const refusal = `Permission denied: ${path} is outside your camp. Work only in ${camp}.`;
      return { ...verdict("deny", `${kind} ${spelled}`), refusal };
    }
    // The settings and hooks in `.git` name commands that git runs, which would get round the shell rules.
    if (kind === "edit" && /^\.git(\/|$)/i.test(name)) decisions.push("deny");
    // The rules are about files, so any folder in the camp may be listed.
    if (kind !== "edit" && existsSync(`${real}/.`)) continue;
    decisions.push(decide(rules, name), decide(rules, within(camp, spelled) ?? name));
  }
  return verdict(strictest(decisions), `${kind} ${names.map((name) => name || ".").join(", ") || "files"}`);
}

function verdict(decision: Decision, requested: string): Verdict {
  return {
    decision,
    request: requested.charAt(0).toUpperCase() + requested.slice(1),
    refusal: `Permission denied: your role may not ${requested.slice(0, 300)}`,
  };
}

/** Expands `file://` and `~`, as the harnesses' file tools do. */
function expand(path: string): string {
  return path.startsWith("file://") ? fileURLToPath(path) : path.replace(/^~(?=\/|$)/, () => homedir());
}

/** Where a write to this path would land, though it or the target of a link in it may not exist yet. */
function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    const inFolder = join(realPath(dirname(path), links), basename(path));
    const target = links < 40 ? linkTarget(inFolder) : undefined;
    return target === undefined ? inFolder : realPath(resolve(dirname(inFolder), target), links + 1);
  }
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

function within(folder: string, path: string): string | undefined {
  const name = relative(folder, path);
  return name === ".." || name.startsWith("../") ? undefined : name;
}
