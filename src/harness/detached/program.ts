import { spawn } from "node:child_process";
import isOlder from "semver/functions/lt.js";
import { type Environment, inheritable, TASK_VARIABLE } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import { maskSecrets } from "../../base/secrets.ts";
import { oneLine } from "../../base/text.ts";
import { probeVersion } from "../../process/probe.ts";
import { findProgram } from "../../process/which.ts";
import type { Site } from "../soldier.ts";
import type { DetachedHarness } from "./dialect.ts";
import { formatLine, parseLine } from "./output.ts";

const QUERY_TIMEOUT = 60_000;

type Program = Pick<DetachedHarness<unknown>, "title" | "program" | "install" | "oldestVersion">;

export function locate({ title, program, install }: Program, env: Environment): string {
  const path = findProgram(program, env);
  if (path) return path;
  throw new VxError("harness_missing", `${title} is not installed: there is no \`${program}\` on the PATH.`, {
    hint: install
      ? `Install it with \`${install}\`, or choose another --harness.`
      : "Install it, or correct its command.",
  });
}

export async function checkVersion(
  { title, install, oldestVersion }: Program,
  path: string,
  site: Site,
): Promise<void> {
  if (!oldestVersion) return;
  const hint = install ? `Update it with \`${install}\`.` : "Update it.";
  const version = await probeVersion(path, probeEnvironment(site));
  if (!version) {
    throw new VxError("harness_failed", `${title} will not start, or does not tell its version.`, {
      hint: `Run \`${path} --version\` to see why. ${hint}`,
    });
  }
  if (isOlder(version, oldestVersion, { loose: true })) {
    throw new VxError("harness_too_old", `${title} ${version} is too old: vx needs ${oldestVersion} or later.`, {
      hint,
    });
  }
}

/** Starts a harness only to query it: sends `requests`, and passes output lines to `take` until it returns a result. */
export function queryHarness<Result>(
  [program = "", ...args]: string[],
  site: Site,
  requests: object[],
  take: (line: unknown) => Result | Error | undefined,
): Promise<Result> {
  const child = spawn(program, args, { cwd: site.directory, env: probeEnvironment(site), timeout: QUERY_TIMEOUT });
  return new Promise<Result>((resolve, reject) => {
    let partial = "";
    let errors = "";
    const fail = (cause: unknown): void => {
      const words = oneLine(maskSecrets(cause instanceof Error ? cause.message : errors, site.env), 500);
      const hint = `Run \`${program}\` by hand to see what it needs.`;
      reject(new VxError("harness_failed", `${program} did not list its models. ${words}`.trim(), { hint }));
    };
    child.on("error", fail).on("close", fail);
    child.stderr.on("data", (text) => {
      errors = `${errors}${text}`.slice(-2000);
    });
    child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = `${partial}${text}`.split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) {
        const result = take(parseLine(line));
        if (result instanceof Error) fail(result);
        else if (result !== undefined) resolve(result);
      }
    });
    // If it has already exited, the `close` handler reports why.
    child.stdin.on("error", () => {}).write(requests.map(formatLine).join(""));
  }).finally(() => {
    child.stdin.end();
    child.kill();
  });
}

/** With a task's variable set, vx's own hooks in the checkout do not take the harness for a commander. */
function probeEnvironment({ env }: Site): Environment {
  return { ...inheritable(env), [TASK_VARIABLE]: "none" };
}
