import { execFile } from "node:child_process";
import type { Environment } from "../../base/environment.ts";
import { errorCode, errorMessage, isVxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import { findProgram } from "../../process/which.ts";
import { HttpError, isHttpError, type Method, unreachable } from "./connection.ts";
import { serviceFor } from "./service.ts";

/** The request was certainly not carried out: it was never sent, or was rejected unread. */
export class NotSent extends Error {}

/**
 * Calls the commander's service directly or, failing that, through `opencode api`. Throws `HttpError` or `NotSent`. Any
 * other error means that the request may have been carried out.
 */
export async function callService(
  { pathVariables, log }: { pathVariables: Environment; log: Log },
  method: Method,
  path: string,
  body?: object,
): Promise<unknown> {
  const service = serviceFor(pathVariables, log);
  let failure: unknown = new NotSent("the OpenCode service is not running");
  try {
    if (service.address()) return await service.send(method, path, body);
  } catch (error) {
    if (!isHttpError(error, 401) && !isVxError(error, "opencode_unreachable")) throw error;
    // A service that died may have read a first try, even though it refused the connection for the second.
    const neverListened = errorCode(error.cause) === "ECONNREFUSED" && service.address();
    failure = isHttpError(error, 401) || neverListened ? new NotSent(errorMessage(error)) : error;
  }
  // `opencode api` would start a service, which waking never does.
  if (!/^https?:/m.test((await runOpenCode(pathVariables, ["service", "status"])).stdout)) throw failure;
  const data = body ? ["--data", JSON.stringify(body)] : [];
  const { failed, stdout, stderr } = await runOpenCode(pathVariables, ["api", method, `/api${path}`, ...data]);
  const status = /^HTTP (\d{3})/m.exec(stderr)?.[1];
  if (failed && !status) throw unreachable("did not answer `opencode api`");
  const reply: unknown = /^\s*\{/.test(stdout) ? JSON.parse(stdout) : undefined;
  if (!failed) return reply;
  // A 401 here does not show whether the unanswered direct request was carried out.
  if (status === "401") throw failure;
  throw new HttpError(`${method} ${path}`, Number(status), reply);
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
