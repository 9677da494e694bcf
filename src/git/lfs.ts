import { readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { unlessMissing } from "../store/files.ts";

/** The folder in which Git LFS keeps a repository's files. `storage` is the setting `lfs.storage`. */
export function lfsStore(commonDir: string, storage = "lfs"): string {
  return resolve(commonDir, storage, "objects");
}

export function lfsPath(store: string, oid: string): string {
  return join(store, oid.slice(0, 2), oid.slice(2, 4), oid);
}

export function listLfsObjects(store: string): string[] {
  const paths = unlessMissing(() => readdirSync(store, { recursive: true, encoding: "utf8" })) ?? [];
  return paths.map((path) => basename(path)).filter((name) => /^[\da-f]{64}$/.test(name));
}
