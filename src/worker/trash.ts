import { execFile } from "node:child_process";
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Log } from "../base/log.ts";
import { SerialQueues } from "../base/queue.ts";
import { lowerPriority } from "../process/run.ts";
import { listFolder, unlessMissing } from "../store/files.ts";
import { newId } from "../store/id.ts";

/** Deleting a camp's dependencies takes seconds, for which nobody should wait. */
export class Trash {
  readonly #folder: string;
  readonly #log: Log;
  readonly #queue = new SerialQueues();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#folder = join(home, "camps", "trash");
    this.#log = log;
  }

  /** The path is free again when this returns. */
  add(path: string): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    unlessMissing(() => renameSync(path, join(this.#folder, newId())));
    void this.empty();
  }

  /** It never rejects. */
  empty(): Promise<void> {
    return this.#queue
      .run("", async () => {
        for (const name of listFolder(this.#folder)) await removeFolder(join(this.#folder, name));
      })
      .catch((error) => this.#log.problem("Could not delete a camp", error));
  }
}

/** Removes a folder of any size off Node's threads, even with read-only folders inside, as Go's cache has. */
async function removeFolder(path: string): Promise<void> {
  const script = 'PATH=/bin:/usr/bin:$PATH; rm -rf "$1" 2>/dev/null || { chmod -R u+rwx "$1"; rm -rf "$1"; }';
  const removal = promisify(execFile)("/bin/sh", ["-c", script, "sh", path]);
  lowerPriority(removal.child.pid);
  await removal;
}

/** The bytes on disk below a folder. `du` also reports a total when files vanish under it. */
export function diskUse(folder: string): Promise<number> {
  return new Promise((resolve) => {
    execFile("du", ["-sk", folder], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } }, (_error, stdout) =>
      resolve((Number.parseInt(stdout, 10) || 0) * 1024),
    );
  });
}
