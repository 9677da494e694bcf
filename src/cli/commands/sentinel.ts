import type { Command } from "commander";
import { isVxError } from "../../base/error.ts";
import { count } from "../../base/text.ts";
import type { SentinelFacts } from "../../protocol/sentinel.ts";
import { call, pause } from "../client.ts";
import { formatAge } from "../format.ts";
import { print } from "../output.ts";

export function addSentinelCommand(program: Command): Command {
  const sentinel = program
    .command("sentinel")
    .description("start the daemon that watches soldiers; any command that needs it does so too")
    .action(async () => printFacts(await call("sentinelFacts", {}, { repeatable: true })));

  sentinel
    .command("status")
    .description("say whether it runs, without starting it")
    .action(async () => printFacts(await sentinelFacts()));

  sentinel
    .command("stop")
    .description("stop it; soldiers keep working, and the next command catches up")
    .action(async () => {
      const stopped = await call("sentinelStop", {}, { start: false, repeatable: true }).catch(unlessStopped);
      while (stopped && exists(stopped.pid)) await pause(5);
      print({ running: false, pid: null }, () =>
        stopped ? "The sentinel has stopped." : "The sentinel was not running.",
      );
    });

  return sentinel;
}

/** Undefined if none runs. It starts nothing. */
export function sentinelFacts(): Promise<SentinelFacts | undefined> {
  return call("sentinelFacts", {}, { start: false, repeatable: true }).catch(unlessStopped);
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function unlessStopped(error: unknown): undefined {
  if (isVxError(error, "sentinel_not_running") || isVxError(error, "sentinel_stopped")) return undefined;
  throw error;
}

function printFacts(facts: SentinelFacts | undefined): void {
  print({ running: facts !== undefined, pid: null, ...facts }, () =>
    facts
      ? `The sentinel is running: pid ${facts.pid}, version ${facts.version}, up ${formatAge(facts.startedAt)}, ${count(facts.openTasks, "open task")}.`
      : "The sentinel is not running. Any command that needs it starts it.",
  );
}
