import { type ExecFileException, execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type Environment, inheritable } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import { oneLine } from "../../base/text.ts";
import { findProgram } from "../../process/which.ts";
import { isUnavailable } from "./connection.ts";
import type { Service } from "./service.ts";

const START_TIMEOUT = 60_000;
/** The pauses between tries while a service stops or starts. */
const PAUSES = [100, 400, 1000, 2000, 4000, 8000];

const starting = new Map<Service, Promise<void>>();

export function findOpenCode(env: Environment): string {
  const program = findProgram("opencode", env);
  if (program) return program;
  throw new VxError("harness_missing", "OpenCode is not on the PATH.", {
    hint: "Install it with `npm install -g @opencode/cli`, or choose another harness with --harness.",
  });
}

/** Starts the service if none runs. Only a soldier's start may do that, never a wake. */
export async function ensureService(service: Service, env: Environment): Promise<void> {
  const address = service.address();
  if (address) return checkVersion(address.version);
  const start = starting.get(service) ?? startService(env).finally(() => starting.delete(service));
  starting.set(service, start);
  await start;
}

/** Does something that is safe to repeat, through a restart of the service if need be. */
export async function withService<T>(service: Service, env: Environment, act: () => Promise<T>): Promise<T> {
  for (let tries = 0; ; tries++) {
    await ensureService(service, env);
    try {
      return await act();
    } catch (error) {
      const pause = PAUSES[tries];
      if (pause === undefined || !isUnavailable(error)) throw error;
      await sleep(pause);
    }
  }
}

async function startService(env: Environment): Promise<void> {
  // OpenCode 1 would take `service` for the name of a project.
  checkVersion(await runOpenCode(env, "--version"));
  await runOpenCode(env, "service", "start");
}

function checkVersion(text: string): void {
  const [version, major] = /(\d+)\.\d+\.\d+/.exec(text) ?? [];
  // Development builds call themselves 0.0.0.
  if (version === undefined || version === "0.0.0" || Number(major) >= 2) return;
  throw new VxError(
    "harness_too_old",
    `OpenCode ${version} has no service for vx to drive; that came with OpenCode 2.`,
    {
      hint: "Update it with `npm install -g @opencode/cli`. Or run it through ACP: put `acp: {opencode1: {command: [opencode, acp]}}` in .vx/config.yaml and pass --harness opencode1.",
    },
  );
}

async function runOpenCode(env: Environment, ...args: string[]): Promise<string> {
  const program = findOpenCode(env);
  // The service outlives this task and serves all of the person's sessions, so it gets no variables specific to one.
  const options = { env: inheritable(env), cwd: env.HOME ?? "/", timeout: START_TIMEOUT };
  try {
    return (await promisify(execFile)(program, args, options)).stdout;
  } catch (cause) {
    const { stdout, stderr, killed, message } = cause as ExecFileException;
    const reason = killed ? "it did not finish in a minute" : oneLine(stderr || stdout || message, 400);
    throw new VxError("harness_failed", `\`opencode ${args.join(" ")}\` failed: ${reason}`, {
      hint: "Run it yourself to see why. If its port is taken, choose another: `opencode service set port <number>`.",
      cause,
    });
  }
}
