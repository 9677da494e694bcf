import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import type { Environment } from "../base/environment.ts";

/** Where a program is on the `PATH` of this environment. Relative entries are passed over: a repository controls them. */
export function findProgram(name: string, env: Environment): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
