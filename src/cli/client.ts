import type { ChildProcess } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { connect, type Socket } from "node:net";
import type { z } from "zod";
import { currentEnvironment } from "../base/environment.ts";
import { errorCode, VxError } from "../base/error.ts";
import { build } from "../base/installation.ts";
import { onLines } from "../base/lines.ts";
import { homeOf, socketPath } from "../protocol/address.ts";
import type { EventOf, ResultOf } from "../protocol/method.ts";
import type { Methods } from "../protocol/methods.ts";
import { EXIT_FATAL, type Reply, type Request } from "../protocol/wire.ts";
import { blocked, launchFailure, launchSentinel } from "./launch.ts";

export interface CallOptions<Event> {
  onEvent?(event: Event): void;
  /** False throws `sentinel_not_running` where none answers, and starts nothing. */
  start?: boolean;
  /** Asking twice does no harm, so ask again if the sentinel dies meanwhile. Otherwise that throws `sentinel_lost`. */
  repeatable?: boolean;
  /** Called before it is asked again, when its events start over. */
  onRepeat?(): void;
}

const START_TIMEOUT = 60_000;
const RELAUNCH_AFTER = 200;
/** A lost sentinel's parent, or the newer vx that it gave way to, has this long to start the next one first. */
const SUCCESSION = 1000;
const MAX_LOSSES_IN_A_ROW = 5;

/** Asks the sentinel, starting it if need be. A refusal is thrown as a VxError. */
export async function call<Name extends keyof Methods>(
  method: Name,
  params: z.input<Methods[Name]["params"]>,
  options: CallOptions<EventOf<Methods[Name]>> = {},
): Promise<ResultOf<Methods[Name]>> {
  const env = currentEnvironment();
  const request: Request = { build, method, params, caller: { pid: process.pid, cwd: workingDirectory(), env } };
  for (let losses = 0; ; ) {
    const socket = await reach(homeOf(env), options.start ?? true, losses > 0 ? SUCCESSION : 0);
    const began = uptime();
    const reply = await exchange(socket, request, options.onEvent as (event: unknown) => void);
    if (reply && "result" in reply) return reply.result as ResultOf<Methods[Name]>;
    if (reply && "error" in reply) throw new VxError(reply.error.code, reply.error.message, reply.error);
    if (!reply) losses = uptime() - began > 1000 ? 1 : losses + 1;
    if (!reply && (!options.repeatable || losses > MAX_LOSSES_IN_A_ROW)) {
      throw new VxError("sentinel_lost", "The sentinel went away before it answered.", {
        hint: "Nothing is lost. See with `vx status` whether the command took effect.",
      });
    }
    options.onRepeat?.();
    await pause(10);
  }
}

function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw new VxError("no_directory", "The current directory no longer exists.", {
      hint: "Change to your project's checkout.",
    });
  }
}

/** The last line of the answer, or undefined if the connection ended without one. */
function exchange(socket: Socket, request: Request, onEvent?: (event: unknown) => void): Promise<Reply | undefined> {
  return new Promise((resolve) => {
    socket.on("error", () => undefined).on("close", () => resolve(undefined));
    onLines(socket, (line) => {
      const reply: Reply = JSON.parse(line);
      if ("event" in reply) return onEvent?.(reply.event);
      resolve(reply);
      socket.destroy();
    });
    socket.write(`${JSON.stringify(request)}\n`);
  });
}

async function reach(home: string, start: boolean, launchDelay: number): Promise<Socket> {
  const began = uptime();
  let parent: ChildProcess | undefined;
  let launchAt = began + launchDelay;
  for (;;) {
    const socket = await tryConnect(home);
    if (socket) return socket;
    if (!start)
      throw new VxError("sentinel_not_running", "The sentinel is not running.", {
        hint: "Start it with `vx sentinel`.",
      });
    if (parent?.exitCode === EXIT_FATAL || uptime() - began > START_TIMEOUT) throw launchFailure(home);
    // Ours gave way to another, which may have been on its way out.
    if (parent?.exitCode !== null && uptime() >= launchAt) {
      parent = launchSentinel(home);
      launchAt = uptime() + RELAUNCH_AFTER + (uptime() - began);
    }
    await pause(Math.min(3 + (uptime() - began) / 100, 100));
  }
}

function tryConnect(home: string): Promise<Socket | undefined> {
  if (!existsSync(home)) return Promise.resolve(undefined);
  return new Promise((resolve, reject) => {
    const socket = connect(socketPath(realpathSync.native(home)), () => resolve(socket));
    socket.once("error", (error) => {
      const code = errorCode(error);
      if (code === "EPERM" || code === "EACCES") reject(blocked(error));
      else resolve(undefined);
    });
  });
}

/** In milliseconds. Unlike the time of day, it never jumps. */
function uptime(): number {
  return process.uptime() * 1000;
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
