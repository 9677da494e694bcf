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

/** The settings that roles and profiles have in common. */
export interface Preferences {
  name: string;
  custom: boolean;
  /** The configured chain, and a few words on where it is configured. */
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

type ConfigSection = "roles" | "profiles";

export function namesOf(section: ConfigSection, stack: Stack): string[] {
  return [...new Set([...builtInNames(section), ...Object.keys(stack.config[section])])];
}

export function findRole(wanted: string, stack: Stack): Role {
  const name = knownName("roles", wanted, stack);
  const chain = inheritanceChain(name, stack);
  const builtIn = readBuiltIn("roles", chain[0] ?? name, roleSchema);
  const own = chain.flatMap((each) => stack.config.roles[each] ?? []);
  const all = [builtIn ?? {}, ...own];
  const merged: RoleSettings = Object.assign({}, ...all);
  const permissions = all.flatMap((role) => role.permissions ?? []);
  const custom = !builtInNames("roles").includes(name);
  // A custom role does not inherit these, or the commander could not tell it from its parent.
  const { description, use, avoid } = custom ? (own.at(-1) ?? {}) : merged;
  return {
    name,
    custom,
    description: description ?? (chain.length > 1 ? `Extends ${chain.at(-2)}` : oneLine(merged.prompt ?? "", 100)),
    use,
    avoid,
    kind: merged.kind ?? (merged.throwaway || permissions.some(forbidsEditing) ? "scout" : "mission"),
    mode: merged.mode ?? "subagent",
    requires: merged.requires,
    own: chain.map((each) => ownChain("roles", each, stack)).findLast(Boolean),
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
  const builtIn = readBuiltIn("profiles", name, profileSchema);
  const { when = "", temperature, skills = [], prompt = "" } = { ...builtIn, ...stack.config.profiles[name] };
  const own = ownChain("profiles", name, stack);
  return { name, custom: !builtIn, when, own, models: builtIn?.models ?? [], temperature, skills, prompt };
}

function knownName(section: ConfigSection, wanted: string, stack: Stack): string {
  const names = namesOf(section, stack);
  const name = wanted.trim().toLowerCase();
  if (names.includes(name)) return name;
  const noun = section === "roles" ? "role" : "profile";
  throw new VxError(`unknown_${noun}`, `There is no ${noun} "${oneLine(wanted, 60)}".`, {
    hint: `${suggest(name, names)} \`vx roles\` describes them all.`,
  });
}

/** The role and those that it extends, base role first. */
function inheritanceChain(name: string, stack: Stack): string[] {
  const chain = [name];
  const parentOf = (role: string): string | undefined => stack.config.roles[role]?.extends;
  for (let parent = parentOf(name); parent && !chain.includes(parent); parent = parentOf(parent)) chain.unshift(parent);
  return chain;
}

/** The configured chain. An empty list counts as unset, which restores the built-in chain. */
function ownChain(section: ConfigSection, name: string, stack: Stack): Preferences["own"] {
  const models = stack.config[section][name]?.models;
  if (!models?.length) return undefined;
  return { models, why: `${section}.${name}.models, ${originOf(stack.layers, [section, name, "models"])?.name} layer` };
}

function forbidsEditing({ edit = {} }: Permissions): boolean {
  return edit["*"] === "deny" && Object.values(edit).every((decision) => decision === "deny");
}

/** The built-in roles' and profiles' values for the keys that the person can change. */
export function builtInTuning(): Settings {
  const tuning = (section: ConfigSection, schema: z.ZodType<object>): Settings[ConfigSection] =>
    Object.fromEntries(
      builtInNames(section).map((name) => {
        const entries = Object.entries(readBuiltIn(section, name, schema) ?? {});
        return [name, Object.fromEntries(entries.filter(([key]) => key === "when" || TUNABLE_KEYS.includes(key)))];
      }),
    );
  return { roles: tuning("roles", roleSchema), profiles: tuning("profiles", profileSchema) };
}

const parsed = new Map<string, object>();

function readBuiltIn<Value extends object>(
  section: ConfigSection,
  name: string,
  schema: z.ZodType<Value>,
): Value | undefined {
  if (!builtInNames(section).includes(name)) return undefined;
  const path = packagePath("templates", section, `${name}.md`);
  if (!parsed.has(path)) {
    const { matter, body } = splitFrontMatter(decode(readFileSync(path)), path);
    parsed.set(path, { ...parseYaml(matter, path, schema).value, prompt: body });
  }
  return parsed.get(path) as Value;
}
