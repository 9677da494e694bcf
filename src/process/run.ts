import { spawn } from "node:child_process";
import { setPriority } from "node:os";
import { setTimeout as delay } from "node:timers/promises";
import { type Environment, inheritable } from "../base/environment.ts";
import { maskSecrets } from "../base/secrets.ts";
import { plain } from "../base/text.ts";
import { LONGEST_TIMER } from "../base/timer.ts";
import { newId } from "../store/id.ts";
import { endMarkedProcesses } from "./end.ts";

export interface ShellOptions {
  cwd: string;
  /** A caller's environment. What names its session or pane is left out. */
  env: Environment;
  /** Added to the environment as they are, such as `VX_PORT`. */
  variables?: Environment;
  /** Further arguments of the command. They reach it as they are, and the shell never reads them as code. */
  args?: string[];
  /** In milliseconds. */
  timeout: number;
  /** Ends the command; the call then rejects with the signal's reason. */
  signal?: AbortSignal;
  background?: boolean;
  /** Called with the newest line of output. */
  onLine?(line: string): void;
}

export interface ShellResult {
  ok: boolean;
  /** Completes "The command …", as in "exited with code 2". */
  ending: string;
  timedOut: boolean;
  /** The end of stdout and stderr together, as plain text with the environment's secrets masked. */
  output: string;
}

const TAIL = 8000;
const GRACE = 2000;
/** Marks all that one command started, even what has left its process group. */
const RUN_VARIABLE = "VX_RUN";

/** Descriptor 3 closes when vx dies, however it dies, and the watcher then ends the whole group. */
const WRAPPER = '(trap "" TERM; read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$@" 2>&1 3<&-';

/** Runs a person's shell command. When this settles, nothing that the command started is left. */
export async function runShell(command: string, options: ShellOptions): Promise<ShellResult> {
  const { signal, args = [] } = options;
  signal?.throwIfAborted();
  const mark = newId(12);
  const script = args.length > 0 ? `${command.trimEnd()} "$@"` : command;
  const child = spawn("/bin/sh", ["-c", WRAPPER, "sh", script, "sh", ...args], {
    cwd: options.cwd,
    env: { ...inheritable(options.env), ...options.variables, [RUN_VARIABLE]: mark },
    stdio: ["ignore", "pipe", "ignore", "pipe"],
    detached: true,
  });
  if (options.background) lowerPriority(child.pid);

  const readable = (text: string) => maskSecrets(plain(text), options.env);
  let output = "";
  child.stdout?.setEncoding("utf8").on("data", (chunk: string) => {
    output = (output + chunk).slice(-2 * TAIL);
    if (!options.onLine) return;
    const line = output
      .slice(0, output.lastIndexOf("\n") + 1)
      .trimEnd()
      .split("\n")
      .at(-1);
    if (line) options.onLine(readable(line));
  });
  const closed = new Promise((resolve) => child.once("close", resolve));

  let timedOut = false;
  let force: NodeJS.Timeout | undefined;
  const end = () => {
    signalGroup(child.pid, "SIGTERM");
    force ??= setTimeout(() => signalGroup(child.pid, "SIGKILL"), GRACE);
  };
  const deadline = setTimeout(
    () => {
      timedOut = true;
      end();
    },
    Math.min(options.timeout, LONGEST_TIMER),
  );
  signal?.addEventListener("abort", end);

  const ending = await new Promise<string | null>((resolve) => {
    child.once("error", (error) => resolve(`could not start in ${options.cwd} (${error.message})`));
    child.once("exit", (code, cause) =>
      resolve(code === 0 ? null : cause ? `was ended by ${cause}` : `exited with code ${code}`),
    );
  });
  clearTimeout(deadline);
  clearTimeout(force);
  signal?.removeEventListener("abort", end);
  signalGroup(child.pid, "SIGKILL");
  await endMarkedProcesses(RUN_VARIABLE, mark);
  // A process that shed both its group and its environment could hold the pipe open for ever.
  await Promise.race([closed, delay(GRACE, undefined, { ref: false })]);
  for (const stream of child.stdio) stream?.destroy();

  signal?.throwIfAborted();
  return {
    ok: ending === null && !timedOut,
    ending: timedOut ? `timed out after ${options.timeout / 1000} s` : (ending ?? "succeeded"),
    timedOut,
    output: readable(output).slice(-TAIL).trim(),
  };
}

export function lowerPriority(pid: number | undefined): void {
  try {
    if (pid) setPriority(pid, 10);
  } catch {
    // It has ended already, or runs lower than that.
  }
}

function signalGroup(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // Nothing is left of the group.
  }
}
