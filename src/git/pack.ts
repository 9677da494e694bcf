import { closeSync, openSync, readSync } from "node:fs";
import { devNull } from "node:os";
import { errorMessage } from "../base/error.ts";
import type { Git } from "./git.ts";

/** As git's own `transfer.unpackLimit`: a smaller pack is stored as loose objects. */
const UNPACK_LIMIT = 100;

/** Those of the ids that name an object here. It fetches nothing, even in a partial clone. */
export async function existingObjects(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const options = { input: `${ids.join("\n")}\n`, env: { GIT_NO_LAZY_FETCH: "1" } };
  const lines = await git.lines(["cat-file", "--batch-check=%(objectname)"], options);
  return lines.filter((line) => !line.endsWith(" missing"));
}

/** Writes a pack of all that `wanted` reach and `known` do not. A known commit need not exist here. */
export async function packCommits(git: Git, wanted: string[], known: string[], file: string): Promise<void> {
  const revisions = [...wanted, ...(await existingObjects(git, known)).map((id) => `^${id}`)];
  try {
    await pack(git, ["--revs", "--missing=allow-promisor"], revisions, file);
  } catch (error) {
    if (!errorMessage(error).includes("bad tree object")) throw error;
    // `pack-objects` can pass over a partial clone's missing files, but only `rev-list` over its missing trees.
    const list = ["rev-list", "--objects", "--missing=allow-promisor", "--stdin"];
    await pack(git, [], await git.lines(list, { input: `${revisions.join("\n")}\n` }), file);
  }
}

export function packObjects(git: Git, ids: string[], file: string): Promise<void> {
  return pack(git, [], ids, file);
}

/** Stores a pack's objects. No ref holds them yet. */
export async function unpack(git: Git, file: string): Promise<void> {
  const args = countObjects(file) < UNPACK_LIMIT ? ["unpack-objects", "-q"] : ["index-pack", "--stdin"];
  await git.run(args, { inputFile: file });
}

/** Whether the commits are here with all their history and files, so that a ref may point at them. */
export async function areComplete(git: Git, commits: string[]): Promise<boolean> {
  const args = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin", "--not", "--all"];
  const input = commits.map((commit) => `${commit}^{commit}\n`).join("");
  return (await git.attempt(args, { input, env: { GIT_NO_LAZY_FETCH: "1" } })).code === 0;
}

/** The objects of one commit's tree, sorted by whether they are here. A partial clone lacks some. */
export async function listTreeObjects(git: Git, commit: string): Promise<{ present: string[]; missing: string[] }> {
  const lines = await git.lines(["rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", commit]);
  return {
    present: lines.filter((line) => !line.startsWith("?")),
    missing: lines.filter((line) => line.startsWith("?")).map((line) => line.slice(1)),
  };
}

/** Has a partial clone fetch what it lacks of one commit's tree, in two requests at most. */
export async function fetchTreeObjects(git: Git, commit: string): Promise<void> {
  // A fetched tree brings the trees below it, but not their files.
  for (let round = 0; round < 2; round++) {
    const { missing } = await listTreeObjects(git, commit);
    if (missing.length === 0) return;
    // Of git's commands that fetch on demand, this one asks for all at once.
    await pack(git, ["--window=0"], missing, devNull);
  }
}

async function pack(git: Git, flags: string[], lines: string[], file: string): Promise<void> {
  const call = { input: `${lines.join("\n")}\n`, outputFile: file };
  await git.run(["pack-objects", "--quiet", "--stdout", "--delta-base-offset", ...flags], call);
}

function countObjects(file: string): number {
  const header = Buffer.alloc(12);
  const descriptor = openSync(file, "r");
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  return header.readUInt32BE(8);
}
