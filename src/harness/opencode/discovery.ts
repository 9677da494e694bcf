import { existsSync, type FSWatcher, readFileSync, watch } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { identifyProcess } from "../../process/identity.ts";

const addressSchema = z.object({ url: z.url(), pid: z.number(), password: z.string(), version: z.string() });
/** What a running service says about itself. It holds the password, so it is never logged or stored. */
export type Address = z.infer<typeof addressSchema>;

/** The file in which the service of a caller with these path variables publishes its address. */
export function stateFile(pathVariables: Environment): string {
  return join(
    pathVariables.XDG_STATE_HOME || join(pathVariables.HOME ?? homedir(), ".local/state"),
    "opencode/service.json",
  );
}

/** Undefined if no service runs. The file outlives a crash, and by then another program may have the port. */
export function readAddress(file: string): Address | undefined {
  try {
    const address = addressSchema.parse(JSON.parse(readFileSync(file, "utf8")));
    return identifyProcess(address.pid) ? address : undefined;
  } catch {
    return undefined;
  }
}

/** Calls back when the file may have changed. Before OpenCode's first run, only a folder further up exists. */
export function watchStateFile(file: string, onChange: () => void): FSWatcher {
  let folder = dirname(file);
  while (!existsSync(folder)) folder = dirname(folder);
  return watch(folder, { persistent: false }, onChange).on("error", onChange);
}
