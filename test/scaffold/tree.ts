import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** Every file's bytes and mode, every link and every folder under a path, but for git's own. */
export function tree(root: string, folder = ""): Record<string, string> {
  const entries: Record<string, string> = {};
  for (const name of readdirSync(join(root, folder)).filter((entry) => entry !== ".git")) {
    const path = join(folder, name);
    const stats = lstatSync(join(root, path));
    if (stats.isSymbolicLink()) entries[path] = `link to ${readlinkSync(join(root, path))}`;
    else if (stats.isDirectory()) Object.assign(entries, { [path]: "folder" }, tree(root, path));
    else entries[path] = `${stats.mode.toString(8)} ${readFileSync(join(root, path), "latin1")}`;
  }
  return entries;
}
