import type { Command } from "commander";
import { currentEnvironment } from "../../base/environment.ts";
import { homeOf } from "../../protocol/address.ts";

export function addWorkerCommand(program: Command): void {
  program
    .command("worker", { hidden: true })
    .description("serve a sentinel on standard input and output; vx runs this itself")
    .action(async () => (await import("../../worker/serve.ts")).serveWorker(homeOf(currentEnvironment())));
}
