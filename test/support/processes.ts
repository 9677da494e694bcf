import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

export interface WorldProcess {
  pid: number;
  command: string;
}

/**
 * The processes whose `HOME` is inside this folder. Daemons leave their parent and their process group, but all that a
 * world starts inherits its `HOME`, which no other process has.
 */
export function processesUnder(folder: string): WorldProcess[] {
  const all = process.platform === "linux" ? readProc() : askPs();
  return all
    .filter(({ pid, variables }) => pid !== process.pid && variables.some((v) => v.startsWith(`HOME=${folder}/`)))
    .map(({ pid, command }) => ({ pid, command }));
}

/** Synchronous, so that it can run as this process exits. It repeats, since a supervisor may just have started a child. */
export function endProcessesUnder(folder: string) {
  for (let left = processesUnder(folder); left.length > 0; left = processesUnder(folder)) {
    for (const { pid } of left) signal(pid, "SIGKILL");
  }
}

/** False if the process has gone. */
export function signal(pid: number, name: NodeJS.Signals | 0) {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

function readProc() {
  const read = (pid: string, file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0");
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        return { pid: Number(pid), variables: read(pid, "environ"), command: read(pid, "cmdline").join(" ").trim() };
      } catch {
        return [];
      }
    });
}

function askPs() {
  return execFileSync("/bin/ps", ["-xEww", "-o", "pid=,command="], { encoding: "utf8", maxBuffer: 2 ** 28 })
    .trim()
    .split("\n")
    .map((line) => {
      const [pid, ...words] = line.trim().split(" ");
      return { pid: Number(pid), variables: words, command: words.join(" ").replace(/ [A-Z_]+=.*/, "") };
    });
}
