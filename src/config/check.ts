import { packagePath } from "../base/installation.ts";
import { BUILT_IN_HARNESSES, isBuiltIn } from "../harness/registry.ts";
import { invalidConfig, type KeyPath } from "./document.ts";
import { type Layer, markdownFiles, nameOf, originOf } from "./layer.ts";
import { type RoleSettings, type Settings, TUNABLE_KEYS } from "./schema.ts";
import { closestName, suggest } from "./suggest.ts";

type Refuse = (path: KeyPath, fault: string, hint: string) => never;

const builtInNameCache = new Map<string, string[]>();

export function builtInNames(what: "roles" | "profiles"): string[] {
  const names = builtInNameCache.get(what) ?? markdownFiles(packagePath("templates", what)).map(nameOf);
  builtInNameCache.set(what, names);
  return names;
}

/** Finds the faults that show only once the layers are merged: names that refer to nothing, and locked keys. */
export function checkSettings(settings: Settings, layers: Layer[]): void {
  const refuse: Refuse = (path, fault, hint) => {
    throw invalidConfig(originOf(layers, path)?.locate(path) ?? "configuration", fault, hint);
  };
  for (const what of ["acp", "roles", "profiles"] as const) {
    const odd = Object.keys(settings[what] ?? {}).find((name) => !/^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*$/u.test(name));
    if (odd !== undefined) refuse([what, odd], `"${odd}" cannot be a name.`, "Use letters, digits, - and _.");
  }
  checkHarnesses(settings, refuse);
  const roles = new Map(Object.entries(settings.roles ?? {}));
  for (const [name, role] of roles) {
    if (builtInNames("roles").includes(name)) checkTuning(name, role, refuse);
    else checkCustomRole(name, roles, refuse);
  }
  for (const [name, profile] of Object.entries(settings.profiles ?? {})) {
    if (profile.when || builtInNames("profiles").includes(name)) continue;
    const hint = `${didYouMean(name, builtInNames("profiles"))}A new profile needs a \`when\`: the work that it suits.`;
    refuse(["profiles", name], `there is no profile "${name}".`, hint);
  }
}

function checkHarnesses({ acp = {}, harness, commanders = [] }: Settings, refuse: Refuse): void {
  const taken = Object.keys(acp).find(isBuiltIn);
  if (taken) refuse(["acp", taken], `"${taken}" is a built-in harness.`, `Give it another name, such as ${taken}-acp.`);
  const known = [...BUILT_IN_HARNESSES, ...Object.keys(acp)];
  if (harness && !known.includes(harness)) {
    refuse(["harness"], `there is no harness "${harness}".`, suggest(harness, known));
  }
  const unsupported = commanders.find((name) => !isBuiltIn(name));
  if (unsupported)
    refuse(["commanders"], `"${unsupported}" cannot be a commander.`, suggest(unsupported, BUILT_IN_HARNESSES));
}

function checkTuning(name: string, role: RoleSettings, refuse: Refuse): void {
  const locked = Object.keys(role).find((key) => !TUNABLE_KEYS.includes(key));
  if (!locked) return;
  refuse(
    ["roles", name, locked],
    `${name} is a built-in role, so its ${locked} cannot be changed; only models, temperature and skills can.`,
    `Make a custom role: .vx/roles/my-${name}.md, with \`extends: ${name}\` in its front matter.`,
  );
}

function checkCustomRole(name: string, roles: Map<string, RoleSettings>, refuse: Refuse): void {
  const known = [...builtInNames("roles"), ...roles.keys()].filter((other) => other !== name);
  const role = roles.get(name);
  if (!role?.prompt && !role?.extends) {
    const hint = `${didYouMean(name, known)}A custom role needs a prompt, in .vx/roles/${name}.md, or \`extends\`.`;
    refuse(["roles", name], `there is no role "${name}".`, hint);
  }
  const path = ["roles", name, "extends"];
  const seen = new Set([name]);
  for (let parent = role.extends; parent; parent = roles.get(parent)?.extends) {
    if (seen.has(parent)) refuse(path, `the role "${parent}" extends itself.`, "Have it extend a built-in role.");
    seen.add(parent);
  }
  if (role.extends && !known.includes(role.extends)) {
    refuse(path, `there is no role "${role.extends}" to extend.`, suggest(role.extends, known));
  }
}

function didYouMean(name: string, known: string[]): string {
  return closestName(name, known) ? `${suggest(name, known)} ` : "";
}
