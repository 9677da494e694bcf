import type { Listeners } from "../base/listeners.ts";
import type { Launch } from "../harness/soldier.ts";
import type { CampCalls } from "./camps.ts";
import type { SoldierCalls, SoldierReport } from "./soldiers.ts";

/** Ends a call, and hears how it is going. It is the only argument that is not plain data. */
export interface CallControl {
  signal?: AbortSignal;
  progress?(text: string): void;
}

/** All that a worker does. Arguments, results and events survive JSON, so the worker can run anywhere. */
export interface WorkerCalls extends CampCalls, SoldierCalls {}

export type HostEvent =
  | SoldierReport
  /** The worker has gone, so events were missed and no soldier is being followed. */
  | { type: "disconnected" };

/** A machine that has camps. The sentinel reaches their files and processes through this and nothing else. */
export interface Host extends WorkerCalls {
  /** Whether the worker sees the sentinel's files, and so can link to the checkout's objects. */
  readonly sharesFiles: boolean;
  readonly events: Listeners<[event: HostEvent]>;
  /** Makes files or folders of this machine readable on the host, until `owner` is cleared. Returns their paths there. */
  upload(owner: string, paths: string[]): Promise<string[]>;
  /** Copies a file that never changes from the host to this machine. */
  download(from: string, to: string): Promise<void>;
  /** A command for this machine's terminal that runs `launch` on the host. */
  inTerminal(launch: Launch): Launch;
  /** Ends the background work. Soldiers work on. */
  close(): Promise<void>;
}

/** The name of this machine among the hosts. */
export const LOCAL_HOST = "local";
