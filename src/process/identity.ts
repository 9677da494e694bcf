import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { parseStat } from "./stat.ts";

/** A process id is reused, so a process is known by its id and its start time together. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** Undefined if no such process runs. */
export function identifyProcess(pid: number): ProcessIdentity | undefined {
  try {
    const { state, started } = process.platform === "linux" ? readProc(pid) : askPs(pid);
    return state.startsWith("Z") ? undefined : { pid, started };
  } catch {
    return undefined;
  }
}

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return identifyProcess(pid)?.started === started;
}

let boot: string | undefined;

function readProc(pid: number): { state: string; started: string } {
  const { state, started } = parseStat(readFileSync(`/proc/${pid}/stat`, "utf8"));
  // The start time counts from boot, so alone it could match again after a reboot.
  boot ??= readFileSync("/proc/sys/kernel/random/boot_id", "utf8").slice(0, 8);
  return { state, started: `${boot}-${started}` };
}

function askPs(pid: number): { state: string; started: string } {
  const line = execFileSync("/bin/ps", ["-o", "state=,lstart=", "-p", String(pid)], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
  });
  const [state = "", ...started] = line.trim().split(/\s+/);
  return { state, started: started.join("-") };
}
