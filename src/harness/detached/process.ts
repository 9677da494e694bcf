import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  closeSync,
  constants,
  existsSync,
  type FSWatcher,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  watch,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { errorCode } from "../../base/error.ts";
import { endMarkedProcesses } from "../../process/end.ts";
import { identifyProcess, isRunning, type ProcessIdentity } from "../../process/identity.ts";
import { unlessMissing } from "../../store/files.ts";

/** Marks the processes of one soldier, as `VX_TASK` marks those of all the soldiers that a task has had. */
const SOLDIER_VARIABLE = "VX_SOLDIER";
/**
 * How often to check on a process that another sentinel started, in case it was killed together with its supervisor.
 */
const ADOPTED_CHECK = 3000;

/**
 * The supervisor: a shell that runs the harness and records its exit code. vx appends input to a file and then writes a
 * line to the `bell` FIFO, on which the supervisor copies the new bytes to the harness. A long prompt written straight
 * to a FIFO would be cut off if the sentinel died. This way each byte is passed on exactly once.
 */
const SUPERVISOR_SCRIPT = `
run=$1; shift
(PATH=$PATH:/usr/bin:/bin; exec mkfifo -m 600 "$run/bell") || exit
exec 3<>"$run/bell"
{ PATH=$PATH:/usr/bin:/bin; while cat && read -r word <&3 && [ "$word" != close ]; do :; done; } <"$run/input" |
  { "$@" 3>&- >>"$run/output"; echo $? >"$run/exit"; echo close >&3; }
`;

export interface Command {
  argv: string[];
  cwd: string;
  env: Environment;
}

/** How a process ended. `code` is null if no exit code was recorded, as after a reboot. */
export interface Exit {
  code: number | null;
  /** Whether this sentinel or the supervisor saw it end. */
  witnessed: boolean;
  errors: string;
}

/** A harness's process, which outlives the sentinel, and the folder of files through which they talk. */
export class DetachedProcess {
  readonly directory: string;
  readonly output: string;
  readonly #key: string;
  #watchers: FSWatcher[] = [];
  #timer: NodeJS.Timeout | undefined;
  #supervisorEnded: { witnessed: boolean } | undefined;
  #changed: (() => void) | undefined;

  constructor(directory: string, key: string) {
    this.directory = directory;
    this.output = join(directory, "output");
    this.#key = key;
  }

  async launch({ argv, cwd, env }: Command, changed: () => void): Promise<ProcessIdentity> {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    for (const name of ["input", "output"]) writeFileSync(this.#path(name), "", { mode: 0o600 });
    const errors = openSync(this.#path("errors"), "a", 0o600);
    const supervisor = spawn("/bin/sh", ["-c", SUPERVISOR_SCRIPT, "vx-keeper", this.directory, ...argv], {
      cwd,
      env: { ...env, [SOLDIER_VARIABLE]: this.#key },
      detached: true,
      stdio: ["ignore", "ignore", errors],
    });
    closeSync(errors);
    supervisor.unref();
    if (supervisor.pid === undefined) await once(supervisor, "spawn");
    this.#follow(changed);
    const watchers = this.#watchers;
    supervisor.once("exit", () => {
      if (this.#watchers === watchers) this.#onSupervisorEnded();
    });
    const pid = supervisor.pid ?? 0;
    return identifyProcess(pid) ?? { pid, started: "ended" };
  }

  /** Follows a process that an earlier sentinel launched. */
  adopt(identity: ProcessIdentity, changed: () => void): void {
    if (!isRunning(identity) || !unlessMissing(() => statSync(this.output))) {
      this.#supervisorEnded = { witnessed: false };
      return;
    }
    this.#follow(changed);
    this.#timer = setInterval(() => isRunning(identity) || this.#onSupervisorEnded(), ADOPTED_CHECK).unref();
  }

  /** Makes `text` the input from byte `position` on. Whatever part of it is there already is not written again. */
  send(text: string, position: number): void {
    const size = unlessMissing(() => statSync(this.#path("input")).size);
    if (size === undefined) return;
    appendFileSync(this.#path("input"), Buffer.from(text).subarray(Math.max(0, size - position)));
    this.#signal("more");
  }

  /** Undefined while it runs. Ask before reading the output, so that no last line is missed. */
  exit(): Exit | undefined {
    // This runs for each piece of output, and a failed read costs far more than `existsSync`.
    const word = existsSync(this.#path("exit")) && readFileSync(this.#path("exit"), "utf8");
    if (!word && !this.#supervisorEnded) return undefined;
    return {
      code: word ? Number(word) : null,
      witnessed: Boolean(word) || this.#supervisorEnded?.witnessed === true,
      errors: unlessMissing(() => readFileSync(this.#path("errors"), "utf8"))?.slice(-2000) ?? "",
    };
  }

  /** Ends the harness's input, on which it saves its session and exits. */
  closeInput(): void {
    this.#signal("close");
  }

  /** Ends the harness and all that it started. */
  kill(): Promise<void> {
    return endMarkedProcesses(SOLDIER_VARIABLE, this.#key);
  }

  unfollow(): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = [];
    this.#changed = undefined;
    clearInterval(this.#timer);
  }

  remove(): void {
    this.unfollow();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 3 });
  }

  #follow(changed: () => void): void {
    this.unfollow();
    this.#supervisorEnded = undefined;
    this.#changed = changed;
    // On macOS a folder's watcher is slow to report appends to a file that stays open.
    const paths = process.platform === "linux" ? [this.directory] : [this.directory, this.output];
    this.#watchers = paths.map((path) => watch(path, { persistent: false }, changed).on("error", changed));
  }

  #onSupervisorEnded(): void {
    this.#supervisorEnded = { witnessed: true };
    this.#changed?.();
  }

  #signal(word: string): void {
    try {
      const fifo = openSync(this.#path("bell"), constants.O_WRONLY | constants.O_NONBLOCK);
      try {
        writeSync(fifo, `${word}\n`);
      } finally {
        closeSync(fifo);
      }
    } catch (error) {
      // All harmless: the supervisor has ended, has not started (it copies the input when it does), or has unread
      // signals.
      if (!["ENOENT", "ENXIO", "EPIPE", "EAGAIN"].includes(errorCode(error) ?? "")) throw error;
    }
  }

  #path(name: string): string {
    return join(this.directory, name);
  }
}
