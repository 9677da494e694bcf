import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileStamp, type Slot } from "./slots.ts";

const DEPENDENCIES =
  /^(node_modules|bower_components|\.yarn|\.pnpm-store|\.npm|\.?venv|\.tox|\.nox|vendor|\.bundle|\.?deps|Pods|\.terraform)$/;
/** The tools that own these see for themselves what is out of date in them. */
const CACHE_FOLDERS = /cache|^(target|_build|\.build|\.gradle|\.turbo|\.nx|\.dart_tool|\.stack-work)$/i;
const CACHE_FILES = /cache$|\.(pyc|o)$/i;
/** What is in these was made from one task's sources, or by its runs, and could make a check of other sources pass. */
const OUTPUTS = /^\.?(dist|build|out|output|lib|bin|gen|generated|coverage|te?mp|logs?|data)$/i;

/** The ignored entries that a set-up left, each with a stamp that tells whether it is still as set-up made it. */
export async function stampInstalled(slot: Slot, ignored: string[]): Promise<Slot["installed"]> {
  const entries = ignored.filter((entry) => !slot.copied.includes(entry));
  return Object.fromEntries(await Promise.all(entries.map(async (entry) => [entry, await stamp(slot.path, entry)])));
}

/**
 * Which of a camp's ignored entries were its last user's own, and whether all that set-up installed is still there
 * without them. Only dependencies, caches and set-up's untouched files are not the user's own.
 */
export async function sortIgnored(slot: Slot, ignored: string[]): Promise<{ own: string[]; isIntact: boolean }> {
  // A folder that ignores itself, as `.venv` does, is listed entry by entry.
  const wholeFolders = ignored
    .filter((entry) => entry.endsWith("/.gitignore"))
    .map((entry) => entry.slice(0, -".gitignore".length))
    .filter(isReusable);
  const isKept = (entry: string) => isReusable(entry) || wholeFolders.some((folder) => entry.startsWith(folder));
  const untouched = new Set<string>();
  for (const [entry, before] of Object.entries(slot.installed)) {
    const now = await stamp(slot.path, entry);
    if (now === before || (now !== "gone" && isKept(entry))) untouched.add(entry);
  }
  return {
    own: ignored.filter((entry) => slot.copied.includes(entry) || !(untouched.has(entry) || isKept(entry))),
    isIntact: untouched.size === Object.keys(slot.installed).length,
  };
}

function isReusable(entry: string): boolean {
  const name = basename(entry);
  return entry.endsWith("/") ? DEPENDENCIES.test(name) || CACHE_FOLDERS.test(name) : CACHE_FILES.test(name);
}

/** Any other folder that set-up makes holds dependencies, which are too many to look through. */
async function stamp(camp: string, entry: string): Promise<string> {
  const path = join(camp, entry);
  if (!entry.endsWith("/") || !existsSync(path)) return fileStamp(path);
  if (!OUTPUTS.test(basename(entry))) return "folder";
  const hash = createHash("sha256");
  for (const name of (await readdir(path, { recursive: true })).sort()) {
    hash.update(`${name}\0${fileStamp(join(path, name))}\0`);
  }
  return hash.digest("hex");
}
