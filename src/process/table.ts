import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { parseStat } from "./stat.ts";

/** One live process, as far as this user may see it. */
export interface ProcessRow {
  pid: number;
  parent: number;
  /** The leaders of its process group and, where the system tells, of its session. */
  leaders: number[];
  /** Whether its environment holds the entry that was asked about. */
  marked: boolean;
  commandLine(): string;
}

/** Every live process. `entry` is a `NAME=value` to look for in their environments. */
export function listProcesses(entry: string): ProcessRow[] {
  return process.platform === "linux" ? readProc(entry) : parsePs(entry, askPs([]), askPs(["-E"]));
}

function readProc(entry: string): ProcessRow[] {
  return readdirSync("/proc").flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readOrEmpty(pid, "stat") : "";
    const { state, parent, group, session } = parseStat(stat);
    if (!state || state === "Z") return [];
    return {
      pid: Number(pid),
      parent,
      leaders: [group, session],
      marked: readOrEmpty(pid, "environ").split("\0").includes(entry),
      commandLine: () => readOrEmpty(pid, "cmdline").replaceAll("\0", " "),
    };
  });
}

/** The process may have ended meanwhile, or be another user's. */
function readOrEmpty(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

function askPs(flags: string[]): string {
  return execFileSync("/bin/ps", ["-axww", ...flags, "-o", "pid=,ppid=,pgid=,state=,command="], {
    encoding: "utf8",
    env: { LC_ALL: "C" },
    maxBuffer: 256 * 1024 * 1024,
  });
}

/**
 * macOS prints the environment straight after the arguments. The listing without it says where they end, so that a
 * `grep` for the entry is not taken for a process that has it.
 */
export function parsePs(entry: string, plain: string, withEnvironment: string): ProcessRow[] {
  const parse = (listing: string): RegExpExecArray[] => [
    ...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.*)$/gm),
  ];
  const extended = new Map(parse(withEnvironment).map(([, pid, , , text = ""]) => [pid, text]));
  return parse(plain).map(([, pid, parent, group, command = ""]) => {
    const text = extended.get(pid) ?? "";
    return {
      pid: Number(pid),
      parent: Number(parent),
      leaders: [Number(group)],
      marked: text.startsWith(command) && `${text.slice(command.length)} `.includes(` ${entry} `),
      commandLine: () => command,
    };
  });
}
