import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { packagePath } from "../base/installation.ts";
import { renderTemplate } from "../base/template.ts";
import type { HarnessSetup, Part } from "../harness/setup.ts";

export const CONFIG = ".vx/config.yaml";

export function blockBody(): string {
  return renderTemplate("scaffold/block");
}

/** Every part that vx installs for these commanders, except the block and the configuration. */
export function partsFor(setups: HarnessSetup[]): Part[] {
  const skillFolders = new Set([".claude/skills", ...setups.map((setup) => setup.skills)]);
  return [
    ...[...skillFolders].flatMap(skills),
    ...setups.flatMap((setup) => setup.parts()),
    { kind: "config", path: ".vx/.gitignore", text: "# Pages that an agent writes for the forum.\n/forum/\n" },
  ];
}

function skills(folder: string): Part[] {
  const source = packagePath("skills");
  return readdirSync(source, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort()
    .map((file) => ({ kind: "skill", path: join(folder, relative(source, file)), text: readFileSync(file, "utf8") }));
}
