// The guard runs inside a harness, or once for each tool call. Nothing in this folder may import zod.
import { readFileSync, writeFileSync } from "node:fs";
import type { Policy } from "../policy.ts";
import type { SoldierSpec } from "../soldier.ts";

/** Gives a guard that is loaded into a harness the path of its configuration file. */
export const GUARD_CONFIG_VARIABLE = "VX_ORDERS";

/** What the guard enforces. It is read from a file, so the guard needs no sentinel until there is something to ask. */
export interface GuardConfig {
  policy: Policy;
  camp: string;
  /** Folders outside the camp that may be read. */
  readable: string[];
  /** The folder in which the guard leaves its asks and finds the answers. */
  mailbox: string;
  temperature: number | null;
}

export function writeGuardConfig(
  path: string,
  { policy, camp, readable, temperature }: SoldierSpec,
  askFolder: string,
): void {
  const config: GuardConfig = { policy, camp: camp.path, readable, mailbox: askFolder, temperature };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
}

export function readGuardConfig(path = process.env[GUARD_CONFIG_VARIABLE] ?? ""): GuardConfig {
  return JSON.parse(readFileSync(path, "utf8"));
}
