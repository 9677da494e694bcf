import { readFileSync } from "node:fs";
import type { z } from "zod";
import { VxError } from "../base/error.ts";
import { packagePath } from "../base/installation.ts";
import { oneLine } from "../base/text.ts";
import { builtInNames } from "../config/check.ts";
import type { Stack } from "../config/configs.ts";
import { decode, parseYaml, splitFrontMatter } from "../config/document.ts";
import { originOf } from "../config/layer.ts";
import {
  type Permissions,
  profileSchema,
  type RoleSettings,
  roleSchema,
  type Settings,
  TUNABLE_KEYS,
} from "../config/schema.ts";
import { suggest } from "../config/suggest.ts";
import type { Kind } from "./assignment.ts";

export const DEFAULT_ROLE = "engineer";
/** The person's own session. Its prompt opens the guide, and no task is dispatched to it. */
export const COMMANDER_ROLE = "commander";

/** What roles and profiles both say about a soldier. */
export interface Preferences {
  name: string;
  custom: boolean;
  /** The chain that the person wrote, and whose it is, in a few words. */
  own?: { models: string[]; why: string };
  /** The built-in chain. */
  models: string[];
  temperature?: number;
  skills: string[];
  prompt: string;
}

export interface Role extends Preferences, Pick<RoleSettings, "use" | "avoid" | "requires" | "wording"> {
  description: string;
  kind: Kind;
  mode: "primary" | "subagent" | "all";
  /** Its own and those of the roles that it extends, earliest first. */
  permissions: Permissions[];
  throwaway: boolean;
  search: boolean;
}

export interface Profile extends Preferences {
  when: string;
}

type Shelf = "roles" | "profiles";

export function namesOf(shelf: Shelf, stack: Stack): string[] {
  return [...new Set([...builtInNames(shelf), ...Object.keys(stack.config[shelf])])];
}

export function findRole(wanted: string, stack: Stack): Role {
  const name = knownName("roles", wanted, stack);
  const line = lineage(name, stack);
  const builtIn = shipped("roles", line[0] ?? name, roleSchema);
  const own = line.flatMap((each) => stack.config.roles[each] ?? []);
  const all = [builtIn ?? {}, ...own];
  const merged: RoleSettings = Object.assign({}, ...all);
  const permissions = all.flatMap((role) => role.permissions ?? []);
  const custom = !builtInNames("roles").includes(name);
  // When to pick a role is not inherited: the commander could not tell the two apart.
  const { description, use, avoid } = custom ? (own.at(-1) ?? {}) : merged;
  return {
    name,
    custom,
    description: description ?? (line.length > 1 ? `Extends ${line.at(-2)}` : oneLine(merged.prompt ?? "", 100)),
    use,
    avoid,
    kind: merged.kind ?? (merged.throwaway || permissions.some(forbidsEditing) ? "scout" : "mission"),
    mode: merged.mode ?? "subagent",
    requires: merged.requires,
    own: line.map((each) => ownChain("roles", each, stack)).findLast(Boolean),
    models: builtIn?.models ?? [],
    temperature: merged.temperature,
    skills: merged.skills ?? [],
    permissions,
    throwaway: merged.throwaway ?? false,
    search: merged.search ?? true,
    prompt: all.flatMap((role) => role.prompt ?? []).join("\n\n"),
    wording: Object.assign({}, ...all.map((role) => role.wording)),
  };
}

export function findProfile(wanted: string, stack: Stack): Profile {
  const name = knownName("profiles", wanted, stack);
  const builtIn = shipped("profiles", name, profileSchema);
  const { when = "", temperature, skills = [], prompt = "" } = { ...builtIn, ...stack.config.profiles[name] };
  const own = ownChain("profiles", name, stack);
  return { name, custom: !builtIn, when, own, models: builtIn?.models ?? [], temperature, skills, prompt };
}

function knownName(shelf: Shelf, wanted: string, stack: Stack): string {
  const names = namesOf(shelf, stack);
  const name = wanted.trim().toLowerCase();
  if (names.includes(name)) return name;
  const noun = shelf === "roles" ? "role" : "profile";
  throw new VxError(`unknown_${noun}`, `There is no ${noun} "${oneLine(wanted, 60)}".`, {
    hint: `${suggest(name, names)} \`vx roles\` describes them all.`,
  });
}

/** The role and those that it extends, the furthest first. */
function lineage(name: string, stack: Stack): string[] {
  const line = [name];
  const parentOf = (role: string): string | undefined => stack.config.roles[role]?.extends;
  for (let parent = parentOf(name); parent && !line.includes(parent); parent = parentOf(parent)) line.unshift(parent);
  return line;
}

/** An empty list gives the built-in chain back. */
function ownChain(shelf: Shelf, name: string, stack: Stack): Preferences["own"] {
  const models = stack.config[shelf][name]?.models;
  if (!models?.length) return undefined;
  return { models, why: `${shelf}.${name}.models, ${originOf(stack.layers, [shelf, name, "models"])?.name} layer` };
}

function forbidsEditing({ edit = {} }: Permissions): boolean {
  return edit["*"] === "deny" && Object.values(edit).every((decision) => decision === "deny");
}

/** What the built-in roles and profiles say of the keys that the person can change. */
export function builtInTuning(): Settings {
  const tuning = (shelf: Shelf, schema: z.ZodType<object>): Settings[Shelf] =>
    Object.fromEntries(
      builtInNames(shelf).map((name) => {
        const entries = Object.entries(shipped(shelf, name, schema) ?? {});
        return [name, Object.fromEntries(entries.filter(([key]) => key === "when" || TUNABLE_KEYS.includes(key)))];
      }),
    );
  return { roles: tuning("roles", roleSchema), profiles: tuning("profiles", profileSchema) };
}

const parsed = new Map<string, object>();

function shipped<Value extends object>(shelf: Shelf, name: string, schema: z.ZodType<Value>): Value | undefined {
  if (!builtInNames(shelf).includes(name)) return undefined;
  const path = packagePath("templates", shelf, `${name}.md`);
  if (!parsed.has(path)) {
    const { matter, body } = splitFrontMatter(decode(readFileSync(path)), path);
    parsed.set(path, { ...parseYaml(matter, path, schema).value, prompt: body });
  }
  return parsed.get(path) as Value;
}
