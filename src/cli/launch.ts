import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, realpathSync } from "node:fs";
import { currentEnvironment, inheritable } from "../base/environment.ts";
import { errorCode, errorMessage, VxError } from "../base/error.ts";
import { packagePath } from "../base/installation.ts";
import { startErrorPath } from "../protocol/address.ts";
import { EXIT_FATAL } from "../protocol/wire.ts";

/**
 * The sentinel's parent. An idle commander runs no command, so something else has to bring a crashed sentinel back.
 * The wait doubles while it keeps crashing, and starts over once it has lived for ten seconds.
 */
const KEEP_ALIVE = `
pause=0 last=0
while [ -d "$3" ] && [ -f "$2" ]; do
  "$1" --max-semi-space-size=2 "$2" "$3"
  code=$?
  case $code in 0|${EXIT_FATAL}) exit $code;; esac
  now=$(command -p date +%s)
  [ $((now - last)) -ge $((10 + pause / 4)) ] && pause=0
  last=$now
  command -p sleep $((pause / 4))
  [ $pause -lt 120 ] && pause=$((pause * 2 + 1))
done`;

/** Starts a sentinel, which leaves again at once if another holds the lock. */
export function launchSentinel(home: string): ChildProcess {
  let errors: number;
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    errors = openSync(startErrorPath(home), "w", 0o600);
  } catch (error) {
    if (errorCode(error) === "EROFS" || errorCode(error) === "EPERM") throw blocked(error);
    throw new VxError("home_unusable", `vx cannot keep its state in ${home}: ${errorMessage(error)}`, {
      hint: "Make that folder writable, or set VX_HOME to another.",
    });
  }
  const words = [
    "-c",
    KEEP_ALIVE,
    "vx-sentinel",
    process.execPath,
    packagePath("dist", "sentinel.cjs"),
    realpathSync(home),
  ];
  const parent = spawn("/bin/sh", words, {
    cwd: "/",
    env: inheritable(currentEnvironment()),
    detached: true,
    stdio: ["ignore", "ignore", errors],
  });
  closeSync(errors);
  parent.unref();
  return parent;
}

export function launchFailure(home: string): VxError {
  const output = readFileSync(startErrorPath(home), "utf8").replaceAll("\0", "").trim().slice(-1000);
  return new VxError("sentinel_unavailable", `The sentinel did not start. ${output}`.trim(), {
    hint: `Look at ${home}/sentinel.log, or run \`vx doctor\`.`,
  });
}

export function blocked(cause: unknown): VxError {
  return new VxError("sandboxed", `A sandbox or a permission keeps vx from its sentinel (${errorMessage(cause)}).`, {
    hint: "In Codex: run `vx init --commander codex` in a terminal and restart Codex. That adds .codex/rules/vx.rules, which lets a plain `vx …` command line (no pipe, &&, heredoc, redirection, backslash, variable or $(…); use single quotes or --file) run outside the sandbox. Until then, ask to run this command with escalated permissions.",
    cause,
  });
}
