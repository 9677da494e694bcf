import { readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../base/error.ts";
import { identifyProcess, isRunning } from "../process/identity.ts";
import { unlessMissing } from "../store/files.ts";

/**
 * Makes this process the only sentinel, and returns its lock's path, or undefined if another one runs.
 *
 * Locks are numbered links that name their holder. Nobody replaces a dead holder's lock, as two could do that at once:
 * each tries to make the next number, which only one can.
 */
export function takeLock(directory: string): string | undefined {
  const path = (number: number): string => join(directory, `lock.${number}`);
  const own = identifyProcess(process.pid);
  for (;;) {
    const latest = numbers(directory).at(-1) ?? 0;
    const [pid, started = ""] = unlessMissing(() => readlinkSync(path(latest)))?.split(" ") ?? [];
    if (pid !== undefined && isRunning({ pid: Number(pid), started })) return undefined;
    try {
      symlinkSync(`${process.pid} ${own?.started}`, path(latest + 1));
    } catch (error) {
      if (errorCode(error) === "EEXIST") continue;
      throw error;
    }
    const all = numbers(directory);
    // A slow contender can make a number that a later holder has already cleared away.
    if (all.at(-1) !== latest + 1) continue;
    for (const number of all.slice(0, -1)) rmSync(path(number), { force: true });
    return path(latest + 1);
  }
}

function numbers(directory: string): number[] {
  return readdirSync(directory)
    .flatMap((name) => name.match(/^lock\.(\d+)$/)?.[1] ?? [])
    .map(Number)
    .sort((a, b) => a - b);
}
