import { readdirSync, readFileSync, renameSync, rmSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../store/files.ts";

// An ask is a file, so it waits through a restart of the sentinel, and it works where a harness's hooks cannot ask.
const ASK = ".ask";
const ANSWER = ".answer";

let asked = 0;

/** Called by the guard. Resolves to the reason for a refusal, or to undefined if the action is allowed. */
export function askCommander(folder: string, text: string, signal?: AbortSignal): Promise<string | undefined> {
  const path = join(folder, `${Date.now()}.${process.pid}.${asked++}`);
  return new Promise((resolve, reject) => {
    const finish = (refusal: string | undefined): void => {
      watcher.close();
      for (const suffix of [ASK, ANSWER]) rmSync(path + suffix, { force: true });
      resolve(refusal);
    };
    const watcher = watch(folder, () => {
      const answer = unlessMissing(() => readFileSync(path + ANSWER, "utf8"));
      if (answer !== undefined) finish(JSON.parse(answer).refusal);
    }).on("error", reject);
    signal?.addEventListener("abort", () => finish("The turn was interrupted."), { once: true });
    writeAtomically(path + ASK, text);
  });
}

/** The texts of the open asks, by id, oldest first. */
export function guardAsks(folder: string): Map<string, string> {
  const names = unlessMissing(() => readdirSync(folder)) ?? [];
  const asks = new Map<string, string>();
  for (const name of names.filter((one) => one.endsWith(ASK)).sort()) {
    const id = name.slice(0, -ASK.length);
    const text = unlessMissing(() => readFileSync(join(folder, name), "utf8"));
    if (text !== undefined && !names.includes(id + ANSWER)) asks.set(id, text);
  }
  return asks;
}

export function answerGuard(folder: string, id: string, refusal: string | undefined): void {
  writeAtomically(join(folder, id + ANSWER), JSON.stringify({ refusal }));
}

/** Refuses the asks of a turn that is over. Their guard may have been killed with it. */
export function dropGuardAsks(folder: string): void {
  for (const id of guardAsks(folder).keys()) answerGuard(folder, id, "The turn has ended.");
}

/** Renames the file into place, so that the other process never reads half of it. */
function writeAtomically(path: string, text: string): void {
  writeFileSync(`${path}.new`, text, { mode: 0o600 });
  renameSync(`${path}.new`, path);
}
