import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Config } from "../config/schema.ts";
import type { Git } from "../git/git.ts";
import { pathMatcher } from "./copy.ts";
import { fileStamp } from "./slots.ts";

/**
 * Changes whenever set-up has to run again: with its command, and with its inputs in `tree` or among the copied files.
 */
export async function setupFingerprint(
  checkout: Git,
  tree: string,
  copied: string[],
  { setup, setupInputs }: Config["camp"],
): Promise<string | null> {
  if (!setup) return null;
  const isInput = setupInputMatcher({ setupInputs });
  // The top level alone is quick to list, and a folder's entry there changes with all that is in it.
  const depth = setupInputs.some((input) => /\/|\*\*/.test(input)) ? ["-r"] : [];
  const entries = await checkout.fields(["ls-tree", "-z", ...depth, tree]);
  const inputs = [
    ...entries.filter((entry) => isInput(entry.slice(entry.indexOf("\t") + 1))),
    ...copied.filter(isInput).map((path) => `${path} ${fileStamp(join(checkout.directory, path))}`),
  ];
  return createHash("sha256")
    .update(JSON.stringify([setup, inputs]))
    .digest("hex");
}

/** Where no inputs are named, any file may be one. */
export function setupInputMatcher({ setupInputs }: { setupInputs: string[] }): (path: string) => boolean {
  return setupInputs.length > 0 ? pathMatcher(setupInputs) : () => true;
}
