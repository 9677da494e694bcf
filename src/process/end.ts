import { setTimeout as sleep } from "node:timers/promises";
import { backOff } from "../base/back-off.ts";
import { VxError } from "../base/error.ts";
import { identifyProcess, isRunning, type ProcessIdentity } from "./identity.ts";
import { listProcesses, type ProcessRow } from "./table.ts";

const GRACE = 2000;
/** Only a process stuck in the kernel, or another user's, outlasts a forced end this long. */
const KILL_TIMEOUT = 10_000;

/**
 * Services that start on demand and then serve all of a person's sessions. One that a soldier happened to start has
 * inherited its mark, and hands it on to work that is not the soldier's.
 */
const SHARED_SERVICE = /^\S.* (serve( \S+)* --service|app-server( \S+)* (daemon|--managed-daemon))( |$)/;
const SHELL_SCRIPT = /^\S*sh -\w*c /;

/**
 * Ends every process whose environment has `variable=value`, and all their descendants, whatever their process group:
 * politely, then by force. It resolves when none is left.
 */
export async function endMarkedProcesses(variable: string, value: string): Promise<void> {
  const forceAt = Date.now() + GRACE;
  // Remembered, since a child without the mark can no longer be traced once its parent has ended.
  let known: ProcessIdentity[] = [];
  for (let round = 0; ; round++) {
    const asked = new Set(known.filter(isRunning).map(({ pid }) => pid));
    const chosen = chooseProcesses(listProcesses(`${variable}=${value}`), asked, process.pid);
    known = chosen.flatMap((pid) => identifyProcess(pid) ?? []);
    if (known.length === 0) return;
    if (Date.now() > forceAt + KILL_TIMEOUT) {
      throw new VxError("process_survived", `These processes would not end: ${chosen.join(", ")}.`, {
        hint: "End them yourself, then try again.",
      });
    }
    for (const { pid } of known) {
      if (Date.now() >= forceAt) signal(pid, "SIGKILL");
      // A suspended process acts on nothing until it is continued.
      else if (!asked.has(pid)) signal(pid, "SIGTERM", "SIGCONT");
    }
    await sleep(backOff(round, { first: 4, longest: 100 }));
  }
}

/** The marked and the already known processes, with all that descend from them. Never `self` or what started it. */
export function chooseProcesses(rows: ProcessRow[], known: ReadonlySet<number>, self: number): number[] {
  const spared = new Set<number>();
  for (let pid: number | undefined = self; pid !== undefined && !spared.has(pid); ) {
    spared.add(pid);
    pid = rows.find((row) => row.pid === pid)?.parent;
  }
  const roots = rows.filter((row) => row.marked || known.has(row.pid));
  const candidates = withDescendants(roots, rows, spared);
  const sheltered = withDescendants([...candidates].filter(isSharedService), rows, spared);
  return [...candidates].filter((row) => !sheltered.has(row)).map((row) => row.pid);
}

function withDescendants(roots: ProcessRow[], rows: ProcessRow[], spared: ReadonlySet<number>): Set<ProcessRow> {
  const found = new Set(roots.filter((row) => !spared.has(row.pid)));
  // A set's iterator also visits what is added on the way.
  for (const { pid } of found) {
    for (const row of rows) {
      if ((row.parent === pid || row.leaders.includes(pid)) && !spared.has(row.pid)) found.add(row);
    }
  }
  return found;
}

function isSharedService(row: ProcessRow): boolean {
  const commandLine = row.commandLine().slice(0, 1000);
  return SHARED_SERVICE.test(commandLine) && !SHELL_SCRIPT.test(commandLine);
}

function signal(pid: number, ...names: NodeJS.Signals[]): void {
  try {
    for (const name of names) process.kill(pid, name);
  } catch {
    // It has ended meanwhile, or is not ours to end; the next round tells which.
  }
}
