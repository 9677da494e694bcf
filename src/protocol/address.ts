import { lstatSync, mkdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";

/** macOS allows 103 bytes in a socket's path, and Linux 107. */
const MAX_SOCKET_PATH = 100;

/** The folder that holds all of vx's state. */
export function homeOf(env: Environment): string {
  if (env.VX_HOME) return resolve(env.VX_HOME);
  if (env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME)) return join(env.XDG_STATE_HOME, "vx");
  if (env.HOME) return resolve(env.HOME, ".local", "state", "vx");
  throw new VxError("no_home", "Neither HOME nor VX_HOME is set.", { hint: "Set VX_HOME to a folder for vx's state." });
}

/** Holds the sentinel's lock and, where the path is short enough, its socket. */
export function runDirectory(home: string): string {
  return join(home, "run");
}

/** What the sentinel printed if it could not start. */
export function startErrorPath(home: string): string {
  return join(home, "sentinel.err");
}

/** `home` must be a real path, so that every caller arrives at the same socket. */
export function socketPath(home: string): string {
  const path = join(runDirectory(home), "socket");
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH) return path;
  // Not TMPDIR, which differs between callers.
  const folder = `/tmp/vx-${process.getuid?.()}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const facts = lstatSync(folder);
  if (!facts.isDirectory() || facts.uid !== process.getuid?.() || (facts.mode & 0o077) !== 0) {
    throw new VxError("unsafe_socket", `${folder} is not a folder that only you can use.`, {
      hint: "Remove it, or set VX_HOME to a shorter path.",
    });
  }
  return join(
    folder,
    process.getBuiltinModule("node:crypto").createHash("sha256").update(home).digest("hex").slice(0, 24),
  );
}
