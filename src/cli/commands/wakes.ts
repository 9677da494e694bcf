import type { Command } from "commander";

/** `sentinel` is the `vx sentinel` command, which takes `await` and `drain`. */
export function addWakeCommands(_program: Command, _sentinel: Command): void {} // SEAM
