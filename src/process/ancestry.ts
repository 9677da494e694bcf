import { execFile, execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { promisify } from "node:util";
import { parseStat } from "./stat.ts";

/** A live process and its place in the tree. */
export interface Relative {
  pid: number;
  parent: number;
  group: number;
  /** The process group that has its terminal's keyboard; not positive without a terminal. */
  foreground: number;
  /** The name by which it was started, without folder or `.exe`. */
  program: string;
  commandLine: string;
  /** Not always absolute on macOS. */
  executable(): string;
}

/** A process's parent, that one's parent and so on, nearest first. */
export async function ancestors(pid: number): Promise<Relative[]> {
  const { find } = await processTree();
  const chain: Relative[] = [];
  for (let next = find(find(pid)?.parent ?? 0); next && chain.length < 256; next = find(next.parent)) chain.push(next);
  return chain;
}

/** The processes that have the keyboard of this process's terminal. */
export async function foregroundProcesses(pid: number): Promise<Relative[]> {
  const { find, all } = await processTree();
  const group = find(pid)?.foreground ?? 0;
  return group > 0 ? all().filter((each) => each.group === group) : [];
}

/** False for a process that has ended, is suspended, or has handed its terminal to another. */
export async function hasKeyboard(pid: number): Promise<boolean> {
  const found = (await processTree()).find(pid);
  return found !== undefined && found.group === found.foreground;
}

/** Whether a process was started with this text in its environment. Undefined where the system does not show that. */
export function startedWith({ pid, commandLine }: Relative, text: string): boolean | undefined {
  try {
    const variables =
      process.platform === "linux"
        ? readFileSync(`/proc/${pid}/environ`, "utf8")
        : execFileSync("/bin/ps", ["-E", "-ww", "-o", "command=", "-p", String(pid)], { encoding: "utf8" }).slice(
            commandLine.length,
          );
    // macOS hides those of its own programs, and a program that renames itself may write over them.
    return variables.includes("PATH=") ? variables.includes(text) : undefined;
  } catch {
    return undefined;
  }
}

interface Tree {
  find(pid: number): Relative | undefined;
  all(): Relative[];
}

async function processTree(): Promise<Tree> {
  if (process.platform === "linux") {
    return {
      find: readProc,
      all: () => readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) && readProc(Number(name))) || []),
    };
  }
  const rows = parsePs(...(await Promise.all([askPs("pid=,ppid=,pgid=,tpgid=,comm="), askPs("pid=,command=")])));
  return { find: (pid) => rows.find((row) => row.pid === pid), all: () => rows };
}

function readProc(pid: number): Relative | undefined {
  try {
    const { parent, group, foreground } = parseStat(readFileSync(`/proc/${pid}/stat`, "utf8"));
    const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    return {
      pid,
      parent,
      group,
      foreground,
      program: programName(words[0] ?? ""),
      commandLine: words.join(" ").trim(),
      executable: () => readlinkSync(`/proc/${pid}/exe`),
    };
  } catch {
    return undefined;
  }
}

async function askPs(columns: string): Promise<string> {
  const options = { env: { LC_ALL: "C" }, maxBuffer: 64 * 1024 * 1024 };
  return (await promisify(execFile)("/bin/ps", ["-A", "-ww", "-o", columns], options)).stdout;
}

/** Two listings, because both the program's path and its arguments may hold spaces. */
export function parsePs(programs: string, commandLines: string): Relative[] {
  const lines = new Map([...commandLines.matchAll(/^ *(\d+) +(.*)$/gm)].map(([, pid, line]) => [pid, line]));
  return [...programs.matchAll(/^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(.*?) *$/gm)].map(
    ([, pid, parent, group, foreground, path = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      foreground: Number(foreground),
      program: programName(path),
      commandLine: lines.get(pid) ?? path,
      executable: () => path,
    }),
  );
}

function programName(path: string): string {
  return basename(path, ".exe").replace(/^\./, "");
}
