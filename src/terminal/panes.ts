import { z } from "zod";
import type { Environment } from "../environment.ts";
import type { Launch } from "../harness/soldier.ts";

/** Enough to find a pane again and to be sure that it is the same one. */
export const paneSchema = z.object({}); // SEAM
export type Pane = z.infer<typeof paneSchema>;

/** The herdr or tmux pane in which a caller runs, checked against the multiplexer. */
export async function findPane(_caller: { pid: number; env: Environment }): Promise<Pane | undefined> {
  return undefined; // SEAM
}

/** Opens a new tab or window beside a pane, without taking the focus. */
export async function openPane(_beside: Pane, _title: string, _launch: Launch): Promise<Pane> {
  throw new Error("SEAM");
}

/** Does nothing if the pane is gone or is no longer the same one. */
export async function closePane(_pane: Pane): Promise<void> {} // SEAM
