import { spawn } from "node:child_process";
import { join } from "node:path";
import { z } from "zod";
import { currentEnvironment, type Environment, inheritable } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import { Records } from "../store/records.ts";
import type { Wake } from "./wake.ts";

const notifiedSchema = z.object({ wakes: z.array(z.string()) });
const TIME_LIMIT = 60_000;

export interface NotifyOptions {
  command: string;
  cwd: string;
  pathVariables: Environment;
}

/** Runs the `notify` command, once for each wake, also across restarts. */
export class Notifier {
  readonly #log: Log;
  readonly #records: Records<z.infer<typeof notifiedSchema>>;
  #notified: Set<string>;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#log = log;
    this.#records = new Records(join(home, "notified"), notifiedSchema, log);
    this.#notified = new Set(this.#records.read("wakes")?.wakes);
  }

  /**
   * Notifies about each of `wakes` once. `owed` lists all undelivered wakes, so that the ids of others can be dropped.
   */
  notify(wakes: Wake[], owed: Wake[], optionsFor: (wake: Wake) => NotifyOptions | undefined): void {
    const before = this.#notified.size;
    for (const wake of wakes) {
      const options = this.#notified.has(wake.id) ? undefined : optionsFor(wake);
      if (!options) continue;
      this.#run(options, `vx: ${oneLine(wake.headline, 200)}`);
      this.#notified.add(wake.id);
    }
    if (this.#notified.size === before) return;
    this.#notified = new Set(owed.map(({ id }) => id).filter((id) => this.#notified.has(id)));
    this.#records.write("wakes", { wakes: [...this.#notified] });
  }

  #run({ command, cwd, pathVariables }: NotifyOptions, text: string): void {
    // The sentinel's own environment locates the desktop. The text is passed as an argument, so the shell never parses
    // it.
    const env = { ...inheritable(currentEnvironment()), ...pathVariables };
    spawn("/bin/sh", ["-c", `${command.trim()} "$@"`, "notify", text], {
      cwd,
      env,
      stdio: "ignore",
      timeout: TIME_LIMIT,
    })
      .on("error", (error) => this.#log.problem("Cannot run the notify command", error))
      .on("exit", (code) => code !== 0 && this.#log.problem(`The notify command ended with ${code ?? "a signal"}`))
      .unref();
  }
}
