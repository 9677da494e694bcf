import { execFile } from "node:child_process";
import { delimiter } from "node:path";
import type { Environment } from "../base/environment.ts";
import { findProgram } from "./which.ts";

const TIMEOUT = 15_000;

/**
 * Asks a program something harmless: its output, or undefined if it failed or hung. Loading execa would take longer
 * than most of these questions do.
 */
export function probe(program: string, args: string[], env: Environment, cwd?: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { env, cwd, timeout: TIMEOUT, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout) => resolve(error ? undefined : stdout)).stdin?.end();
  });
}

export async function probeVersion(program: string, env: Environment): Promise<string | undefined> {
  return (await probe(program, ["--version"], env))?.match(/\d+\.\d+\.\d+/)?.[0];
}

/** Every copy of a program on `PATH`, the one that runs first. */
export function findPrograms(name: string, env: Environment): string[] {
  return [...new Set((env.PATH ?? "").split(delimiter).flatMap((PATH) => findProgram(name, { PATH }) ?? []))];
}
