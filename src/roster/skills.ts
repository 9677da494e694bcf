import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { packagePath } from "../base/installation.ts";
import { oneLine } from "../base/text.ts";
import { parseYaml, readText, splitFrontMatter } from "../config/document.ts";
import { suggest } from "../config/suggest.ts";
import { unlessMissing } from "../store/files.ts";

export interface Skill {
  name: string;
  /** Its folder. */
  path: string;
}

const SKILL_FILE = "SKILL.md";
const PROJECT_FOLDERS = [".claude/skills", ".agents/skills", ".opencode/skills"];
const HOME_FOLDERS = [".claude/skills", ".agents/skills", ".config/opencode/skills", ".codex/skills"];

/** The skills that a soldier can be given, a project's before the person's. vx's own are for commanders. */
export function listSkills(root: string, env: Environment): Skill[] {
  const { HOME } = env;
  const folders = [
    ...PROJECT_FOLDERS.map((folder) => join(root, folder)),
    ...(HOME ? HOME_FOLDERS.map((folder) => join(HOME, folder)) : []),
  ];
  const taken = new Set(entries(packagePath("skills")));
  return folders
    .flatMap((folder) => entries(folder).map((name) => ({ name, path: join(folder, name) })))
    .filter(({ name, path }) => !taken.has(name) && existsSync(join(path, SKILL_FILE)) && taken.add(name));
}

export function findSkills(names: string[], root: string, env: Environment): Skill[] {
  if (names.length === 0) return [];
  const skills = listSkills(root, env);
  const found = names.map((name) => {
    const skill = skills.find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (skill) return skill;
    const known = skills.map((each) => each.name);
    throw new VxError("unknown_skill", `There is no skill "${oneLine(name, 60)}".`, {
      hint: known.length > 0 ? suggest(name, known) : `A skill is a file .claude/skills/<name>/${SKILL_FILE}.`,
    });
  });
  return [...new Set(found)];
}

/** Undefined if the skill has been removed. `hasFiles` tells whether its folder holds more than the text. */
export function readSkill({ path }: Skill): { body: string; hasFiles: boolean } | undefined {
  const text = readText(join(path, SKILL_FILE));
  if (text === undefined) return undefined;
  return { body: splitFrontMatter(text, join(path, SKILL_FILE)).body, hasFiles: entries(path).length > 1 };
}

/** Skills are written for other programs, so unreadable front matter gives an empty description, not an error. */
export function describeSkill({ path }: Skill): string {
  try {
    const { matter } = splitFrontMatter(readText(join(path, SKILL_FILE)) ?? "", path);
    return oneLine(parseYaml(matter, path, z.object({ description: z.string() })).value.description, 160);
  } catch {
    return "";
  }
}

function entries(folder: string): string[] {
  return (unlessMissing(() => readdirSync(folder)) ?? []).sort();
}
