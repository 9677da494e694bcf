import { join } from "node:path";
import { z } from "zod";
import type { Log } from "../base/log.ts";
import { Records } from "../store/records.ts";

const yoloSchema = z.object({ since: z.number() });

/** Whether a project's missions land by themselves. It is kept under `VX_HOME`, so no repository can turn it on. */
export class Yolo {
  readonly #records: Records<z.infer<typeof yoloSchema>>;
  readonly #known = new Map<string, boolean>();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#records = new Records(join(home, "yolo"), yoloSchema, log);
  }

  isOn(projectId: string): boolean {
    if (!this.#known.has(projectId)) this.#known.set(projectId, this.#records.read(projectId) !== undefined);
    return this.#known.get(projectId) === true;
  }

  turn(projectId: string, on: boolean): void {
    if (!on) this.#records.remove(projectId);
    else if (!this.isOn(projectId)) this.#records.write(projectId, { since: Date.now() });
    this.#known.set(projectId, on);
  }
}
