import { execFile } from "node:child_process";
import type { Environment } from "../../base/environment.ts";
import { errorCode, errorMessage, isVxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import { findProgram } from "../../process/which.ts";
import { isRefusal, type Method, Refusal, unreachable } from "./connection.ts";
import { serviceFor } from "./service.ts";

/** The request never left, or was turned away before anything read it. */
export class NotSent extends Error {}

/**
 * Calls the commander's service directly or, where that is not possible, through `opencode api`. Throws a `Refusal`,
 * `NotSent`, or anything else where the request may have been carried out.
 */
export async function callService(
  { places, log }: { places: Environment; log: Log },
  method: Method,
  path: string,
  body?: object,
): Promise<unknown> {
  const service = serviceFor(places, log);
  let failure: unknown = new NotSent("the OpenCode service is not running");
  try {
    if (service.address()) return await service.send(method, path, body);
  } catch (error) {
    if (!isRefusal(error, 401) && !isVxError(error, "opencode_unreachable")) throw error;
    // A service that died may have read a first try, even though it refused the connection for the second.
    const neverListened = errorCode(error.cause) === "ECONNREFUSED" && service.address();
    failure = isRefusal(error, 401) || neverListened ? new NotSent(errorMessage(error)) : error;
  }
  // `opencode api` would start a service, which waking never does.
  if (!/^https?:/m.test((await runOpenCode(places, ["service", "status"])).stdout)) throw failure;
  const data = body ? ["--data", JSON.stringify(body)] : [];
  const { failed, stdout, stderr } = await runOpenCode(places, ["api", method, `/api${path}`, ...data]);
  const status = /^HTTP (\d{3})/m.exec(stderr)?.[1];
  if (failed && !status) throw unreachable("did not answer `opencode api`");
  const reply: unknown = /^\s*\{/.test(stdout) ? JSON.parse(stdout) : undefined;
  if (!failed) return reply;
  // This refusal says nothing of a direct request that went unanswered.
  if (status === "401") throw failure;
  throw new Refusal(`${method} ${path}`, Number(status), reply);
}

function runOpenCode(env: Environment, args: string[]): Promise<{ failed: boolean; stdout: string; stderr: string }> {
  const program = findProgram("opencode", env);
  return new Promise((resolve) => {
    if (!program) return resolve({ failed: true, stdout: "", stderr: "" });
    execFile(program, args, { env, cwd: "/", timeout: 30_000 }, (error, stdout, stderr) =>
      resolve({ failed: error !== null, stdout, stderr }),
    ).stdin?.end();
  });
}
