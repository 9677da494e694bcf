import { spawn } from "node:child_process";
import { join } from "node:path";
import { z } from "zod";
import { currentEnvironment, type Environment, inheritable } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import { oneLine } from "../base/text.ts";
import { Records } from "../store/records.ts";
import type { Wake } from "./wake.ts";

const toldSchema = z.object({ wakes: z.array(z.string()) });
const TIME_LIMIT = 60_000;

export interface NotifySetting {
  command: string;
  cwd: string;
  places: Environment;
}

/** Runs the `notify` command, once for each wake, also across restarts. */
export class Notifier {
  readonly #log: Log;
  readonly #records: Records<z.infer<typeof toldSchema>>;
  #told: Set<string>;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#log = log;
    this.#records = new Records(join(home, "notified"), toldSchema, log);
    this.#told = new Set(this.#records.read("wakes")?.wakes);
  }

  /** `owed` are all wakes that are still news: the others need not be remembered. */
  tell(wakes: Wake[], owed: Wake[], settingOf: (wake: Wake) => NotifySetting | undefined): void {
    const before = this.#told.size;
    for (const wake of wakes) {
      const setting = this.#told.has(wake.id) ? undefined : settingOf(wake);
      if (!setting) continue;
      this.#run(setting, `vx: ${oneLine(wake.headline, 200)}`);
      this.#told.add(wake.id);
    }
    if (this.#told.size === before) return;
    this.#told = new Set(owed.map(({ id }) => id).filter((id) => this.#told.has(id)));
    this.#records.write("wakes", { wakes: [...this.#told] });
  }

  #run({ command, cwd, places }: NotifySetting, text: string): void {
    // The sentinel's own variables say where the desktop is. The text is an argument, so the shell never reads it.
    const env = { ...inheritable(currentEnvironment()), ...places };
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
