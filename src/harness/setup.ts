import { readFileSync } from "node:fs";
import type { Environment } from "../base/environment.ts";
import { packagePath } from "../base/installation.ts";
import { renderTemplate } from "../base/template.ts";

/** Every file in which a harness may look for a project's rules, and so every place where the block can be. */
export const RULES_FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.override.md"];

/** A file that is all vx's. */
export interface FilePart {
  kind: "skill" | "command" | "hook" | "config";
  path: string;
  text: string;
}

/** One item of a list in the person's JSON settings. */
export interface EntryPart {
  kind: "hook";
  path: string;
  /** The keys that lead to the list. */
  keys: readonly string[];
  value: unknown;
  /** Text by which the item is known, in every version of vx. */
  mark: RegExp;
}

export type Part = FilePart | EntryPart;

/** A checkout's files, by their paths from its root. */
export interface ProjectFiles {
  root: string;
  has(path: string): boolean;
  read(path: string): string | undefined;
}

export interface Check {
  name: string;
  status: "ok" | "warn" | "fail";
  detail: string;
  /** What to do about it; empty if all is well. */
  fix: string;
}

export interface SetupCheckInput {
  env: Environment;
  /** The harness's program, which is on `PATH`. */
  program: string;
  /** Its version, or undefined if it would not tell. */
  version: Promise<string | undefined>;
  /** A checkout that is set up for a commander of this harness. */
  project: ProjectFiles;
  /** The path variables of such a commander, if one is open there now. */
  commander: Environment | undefined;
}

/** What `vx init` and `vx doctor` need to know of a harness. */
export interface HarnessSetup {
  title: string;
  /** The command that installs or updates it. */
  install: string;
  /** The oldest version that vx works with. */
  oldestVersion: string;
  /** The rules file that it reads in this checkout, or would read if the file were made. */
  rulesFile(project: ProjectFiles): string;
  /** The folder in which it finds a project's skills. */
  skills: string;
  parts(): Part[];
  /** What the person must do in the harness itself, since `vx init` never edits its global configuration. */
  advice?: string;
  /** Whether its commander will be woken. They start no service and send no prompt. */
  checks(examination: SetupCheckInput): Promise<Check[]>;
}

export function ok(name: string, detail: string): Check {
  return { name, status: "ok", detail, fix: "" };
}

export function warn(name: string, detail: string, fix: string): Check {
  return { name, status: "warn", detail, fix };
}

export function fail(name: string, detail: string, fix: string): Check {
  return { name, status: "fail", detail, fix };
}

/** The `/campaign` command, for a harness that reads Markdown commands from a folder of the project. */
export function campaignCommand(folder: string): FilePart {
  return { kind: "command", path: `${folder}/campaign.md`, text: `${renderTemplate("scaffold/campaign-command")}\n` };
}

/** A file that goes from the package into a project as it is. */
export function hookFile({ template, path }: { template: string; path: string }): FilePart {
  return { kind: "hook", path, text: readFileSync(packagePath(template), "utf8") };
}

/** The top level of one of a harness's own JSON files. One that is missing or broken says nothing. */
export function readSettings(path: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(readFileSync(path, "utf8").trim()) };
  } catch {
    return {};
  }
}
