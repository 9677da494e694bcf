import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { errorCode } from "../base/error.ts";
import { type LayerName, markdownFiles } from "./layer.ts";

export const MANAGED_FOLDER = "/etc/vx";

/** The checkout whose `.vx/` applies. Undefined outside a repository. */
export type Scope = { root: string; trusted: boolean } | undefined;

export interface SourceFile {
  layer: LayerName;
  path: string;
}

export function globalFolder(env: Environment): string {
  const base = env.XDG_CONFIG_HOME;
  return join(base && isAbsolute(base) ? base : join(env.HOME || homedir(), ".config"), "vx");
}

export function configFile(folder: string): string {
  const [usual, short] = [join(folder, "config.yaml"), join(folder, "config.yml")];
  return existsSync(usual) || !existsSync(short) ? usual : short;
}

/** Every file that may hold settings, earliest first. An untrusted project has none. */
export function sourceFiles(scope: Scope, env: Environment, managedFolder: string): SourceFile[] {
  const inFolder = (folder: string, layer: LayerName, rolesLayer = layer): SourceFile[] => [
    { layer, path: configFile(folder) },
    ...roleFiles(join(folder, "roles")).map((path) => ({ layer: rolesLayer, path })),
  ];
  const named: SourceFile[] = env.VX_CONFIG
    ? [{ layer: "VX_CONFIG", path: resolve(scope?.root ?? env.HOME ?? "/", env.VX_CONFIG) }]
    : [];
  return [
    ...inFolder(globalFolder(env), "global"),
    ...named,
    ...(scope?.trusted ? inFolder(join(scope.root, ".vx"), "project", "roles") : []),
    ...inFolder(managedFolder, "managed"),
  ];
}

function roleFiles(folder: string): string[] {
  try {
    return markdownFiles(folder);
  } catch {
    // Return a path that fails when it is read, so that the error affects one layer and not the whole configuration.
    return [join(folder, "*.md")];
  }
}

/** File timestamps are this coarse, so two writes within this many milliseconds can look like one. */
const CLOCK_STEP = 20;

/** Differs whenever one of the files may have changed. */
export function stamp(paths: string[]): string {
  return paths.map((path) => `${path}:${stampFile(path)}`).join("\n");
}

function stampFile(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats && Math.abs(Date.now() - stats.ctimeMs) < CLOCK_STEP) return String(Math.random());
    return stats && `${stats.ino}:${stats.size}:${stats.ctimeMs}`;
  } catch (error) {
    // The error is reported later, when the file is read.
    return errorCode(error);
  }
}
