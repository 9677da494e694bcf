import { existsSync, realpathSync } from "node:fs";
import type { Command } from "commander";
import { currentEnvironment, TASK_VARIABLE } from "../../base/environment.ts";
import { isVxError } from "../../base/error.ts";
import { pidExists } from "../../base/pid.ts";
import { homeOf, socketPath } from "../../protocol/address.ts";
import type { WakeMessage } from "../../protocol/wakes.ts";
import { call, pause } from "../client.ts";
import { isJson, print, write } from "../output.ts";
import { addPendingCommand } from "./pending.ts";

const HAS_WAKE = 2;
/** How long a crashed sentinel's parent gets to bring it back. */
const RESTART_GRACE = 3000;
const ORPHAN_CHECK = 2000;

/** `sentinel` is the `vx sentinel` command, which takes `await` and `drain`. */
export function addWakeCommands(program: Command, sentinel: Command): void {
  sentinel
    .command("await")
    .description("wait for a wake, print it on standard error and exit 2; hooks run this")
    .action(async () => {
      // A committed hook also runs in soldiers.
      const message = process.env[TASK_VARIABLE] ? null : await awaitMessage();
      if (message) {
        write(`${message.text}\n`, 2);
        // Printed is delivered. Were the sentinel not to hear that, the wake would at worst come again.
        await call("wakeTaken", { id: message.id }, { repeatable: true }).catch(() => undefined);
        process.exitCode = HAS_WAKE;
      }
      print({ wakes: message?.wakes ?? [] }, () => "");
    });

  sentinel
    .command("drain")
    .description("take and print the wakes that are waiting, without blocking")
    .action(async () => {
      const wakes: WakeMessage["wakes"] = [];
      const next = (): Promise<WakeMessage | null> => call("wakeDrain", {}, { repeatable: true });
      for (let message = await next(); message; message = await next()) {
        if (!isJson()) write(`${wakes.length > 0 ? "\n" : ""}${message.text}\n`);
        wakes.push(...message.wakes);
        await call("wakeTaken", { id: message.id }, { repeatable: true });
      }
      print({ wakes }, () => (wakes.length > 0 ? "" : "No wakes are waiting."));
    });

  addPendingCommand(program);
}

/** Outlasts the sentinel. It starts one at first and after a crash, but does not undo `sentinel stop` or an idle exit. */
async function awaitMessage(): Promise<WakeMessage | null> {
  const home = homeOf(currentEnvironment());
  let harness: number | undefined;
  // A sandbox may hide the harness from the start.
  const onEvent = ({ harnessPid }: { harnessPid: number }): void => {
    if (pidExists(harnessPid)) harness = harnessPid;
  };
  // A harness that was killed ends none of its hooks, and nobody is left to read a wake.
  setInterval(() => harness && !pidExists(harness) && process.exit(), ORPHAN_CHECK).unref();
  let lostAt = 0;
  for (let start = true; ; ) {
    try {
      return await call("wakeAwait", {}, { start, onEvent });
    } catch (error) {
      if (isVxError(error, "sentinel_stopped") || isVxError(error, "sentinel_lost")) lostAt = 0;
      else if (!isVxError(error, "sentinel_not_running")) throw error;
    }
    lostAt ||= Date.now();
    await pause(Date.now() - lostAt < RESTART_GRACE ? 50 : 1000);
    if (!existsSync(home)) return null;
    // Only a crash leaves the socket behind.
    start = Date.now() - lostAt > RESTART_GRACE && existsSync(socketPath(realpathSync.native(home)));
  }
}
