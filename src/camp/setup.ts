import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Config } from "../config/schema.ts";
import type { Git } from "../git/git.ts";
import { pathMatcher } from "./copy.ts";
import { fileStamp } from "./slots.ts";

/**
 * Changes whenever set-up has to run again: with its command, and with its inputs in the commit or among the copied files.
 */
export async function setupFingerprint(
  checkout: Git,
  commit: string,
  copied: string[],
  { setup, setupInputs }: Config["camp"],
): Promise<string | null> {
  if (!setup) return null;
  const isInput = setupInputMatcher({ setupInputs });
  const inputs = [
    await hashInputs(checkout, commit, setupInputs),
    ...copied.filter(isInput).map((path) => `${path} ${fileStamp(join(checkout.directory, path))}`),
  ];
  return digest([setup, inputs]);
}

/** A dispatch mostly asks about the commit for which the spare was just prepared. */
const recent = new Map<string, string>();
const REMEMBERED = 64;

async function hashInputs(git: Git, commit: string, setupInputs: string[]): Promise<string> {
  const key = JSON.stringify([commit, setupInputs]);
  const known = recent.get(key);
  if (known) return known;
  const isInput = setupInputMatcher({ setupInputs });
  // The top level alone is quick to list, and a folder's entry there changes with all that is in it.
  const depth = setupInputs.some((input) => /\/|\*\*/.test(input)) ? ["-r"] : [];
  const entries = await git.fields(["ls-tree", "-z", ...depth, commit]);
  const hash = digest(entries.filter((entry) => isInput(entry.slice(entry.indexOf("\t") + 1))));
  if (recent.size >= REMEMBERED) recent.clear();
  recent.set(key, hash);
  return hash;
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

/** Where no inputs are named, any file may be one. */
export function setupInputMatcher({ setupInputs }: { setupInputs: string[] }): (path: string) => boolean {
  return setupInputs.length > 0 ? pathMatcher(setupInputs) : () => true;
}
