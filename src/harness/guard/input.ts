import { resolve } from "node:path";

/** One text field of a tool's input, which a model wrote and so may hold anything. Empty if there is none. */
export function field(input: unknown, ...names: string[]): string {
  const fields: Record<string, unknown> = Object(input);
  return names.map((name) => fields[name]).find((value) => typeof value === "string") ?? "";
}

/** The most informative field of a tool's input, for the log. */
export function summarizeInput(input: unknown): string {
  return field(input, "command", "file_path", "filePath", "pattern", "path", "url", "query", "description", "skill");
}

/** The folder that a glob starts from. A pattern may be absolute, or climb out of the folder that is searched. */
export function globRoot(camp: string, folder: string, pattern: string): string {
  const start = pattern.includes("..") ? pattern : pattern.replace(/[^/]*[*?[{].*$/s, "");
  return /^[~/]/.test(start) ? start : /^~/.test(folder) ? folder : resolve(camp, folder, start);
}

/** Every path that an `apply_patch` text adds, changes, moves to or deletes. */
export function patchPaths(patch: string): string[] {
  const headers = patch.matchAll(/^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$/gm);
  return [...headers].map(([, path = ""]) => path.trim());
}
