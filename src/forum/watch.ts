import { dirname } from "node:path";
import { type FSWatcher, watch } from "chokidar";
import type { Log } from "../base/log.ts";

/** chokidar drops a file's further changes for 50 ms, and a writer may have only just emptied it. */
const DEBOUNCE = 80;

/** Calls back when any of a growing set of files is written, replaced, removed or made again. */
export class FileWatch {
  readonly #onChange: () => void;
  readonly #log: Log;
  readonly #watchers = new Map<string, FSWatcher>();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(onChange: () => void, log: Log) {
    this.#onChange = onChange;
    this.#log = log;
  }

  add(path: string): void {
    if (this.#isClosed || this.#watchers.has(path)) return;
    // The folder is what is watched, since editors save by replacing the file.
    const folder = dirname(path);
    const watcher = watch(folder, {
      depth: 0,
      ignoreInitial: true,
      followSymlinks: false,
      ignored: (each) => each !== folder && each !== path,
    });
    watcher.on("all", () => this.#changed()).on("ready", () => this.#changed());
    watcher.on("error", (error) => this.#log.problem("A reviewed file cannot be watched", error));
    this.#watchers.set(path, watcher);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers.values()) void watcher.close();
  }

  #changed(): void {
    if (this.#isClosed) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#onChange, DEBOUNCE);
  }
}
