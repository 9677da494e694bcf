import { currentEnvironment } from "../../base/environment.ts";
import { type Problem, toProblem } from "../../base/error.ts";
import { count, oneLine } from "../../base/text.ts";
import { runChecks } from "../../doctor/doctor.ts";
import type { DoctorInput } from "../../doctor/input.ts";
import type { Programs } from "../../doctor/versions.ts";
import { findCheckout } from "../../git/repository.ts";
import type { Check } from "../../harness/setup.ts";
import { homeOf } from "../../protocol/address.ts";
import { call } from "../client.ts";
import { paint, print, type Style, table } from "../output.ts";

const COLOURS: Record<Check["status"], Style> = { ok: "green", warn: "yellow", fail: "red" };
const SENTINEL_TIMEOUT = 10_000;
const SILENT: Problem = {
  code: "sentinel_silent",
  message: "It runs, but has not answered for 10 seconds.",
  hint: "End its process (`ps -ax | grep sentinel.cjs`). It comes back by itself, and loses nothing.",
};

export async function doctor(programs: Programs): Promise<void> {
  const env = currentEnvironment();
  const sentinel = await askSentinel();
  const checks = await runChecks({ env, home: homeOf(env), checkout: findCheckout(process.cwd()), programs, sentinel });
  print({ checks }, () => render(checks));
  // A sentinel that never answered would keep this process waiting.
  process.exit(checks.some(({ status }) => status === "fail") ? 1 : 0);
}

async function askSentinel(): Promise<DoctorInput["sentinel"]> {
  const options = { start: false, repeatable: true };
  const silence = new Promise<{ problem: Problem }>((resolve) =>
    setTimeout(resolve, SENTINEL_TIMEOUT, { problem: SILENT }),
  );
  const answers = Promise.all([call("sentinelFacts", {}, options), call("wakes.overview", {}, options)]);
  try {
    return await Promise.race([answers.then(([facts, wakes]) => ({ ...facts, ...wakes })), silence]);
  } catch (error) {
    const problem = toProblem(error);
    return ["sentinel_not_running", "sentinel_stopped"].includes(problem.code) ? undefined : { problem };
  }
}

function render(checks: Check[]): string {
  const rows = checks.flatMap(({ name, status, detail, fix }) => [
    [paint(COLOURS[status], status), oneLine(name, 60), paint(status === "ok" ? "dim" : "bold", oneLine(detail, 1000))],
    ...(fix ? [["", "", `Fix: ${oneLine(fix, 1000)}`]] : []),
  ]);
  const tally = (wanted: Check["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const verdict = `${count(tally("fail"), "failure")}, ${count(tally("warn"), "warning")}.`;
  return `${table(rows)}\n\n${tally("ok") === checks.length ? "All is well." : verdict}`;
}
