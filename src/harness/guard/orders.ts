// The guard runs inside a harness, or once for each tool call. Nothing in this folder may import zod.
import { readFileSync, writeFileSync } from "node:fs";
import type { Policy } from "../policy.ts";
import type { SoldierSpec } from "../soldier.ts";

/** Tells a guard that is loaded into a harness where its orders are. */
export const ORDERS_VARIABLE = "VX_ORDERS";

/** What the guard holds a soldier to. With these in a file, it needs no sentinel until there is something to ask. */
export interface Orders {
  policy: Policy;
  camp: string;
  /** Folders outside the camp that may be read. */
  readable: string[];
  /** The folder in which the guard leaves its asks and finds the answers. */
  mailbox: string;
  temperature: number | null;
}

export function writeOrders(path: string, { policy, camp, readable, temperature }: SoldierSpec, mailbox: string): void {
  const orders: Orders = { policy, camp: camp.path, readable, mailbox, temperature };
  writeFileSync(path, JSON.stringify(orders), { mode: 0o600 });
}

export function readOrders(path = process.env[ORDERS_VARIABLE] ?? ""): Orders {
  return JSON.parse(readFileSync(path, "utf8"));
}
