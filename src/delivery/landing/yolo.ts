import { join } from "node:path";
import { z } from "zod";
import type { Log } from "../../base/log.ts";
import { Records } from "../../store/records.ts";

const yoloSchema = z.object({ since: z.number() });

/** Whether a project's missions land by themselves. It is kept under `VX_HOME`, so no repository can turn it on. */
export class Yolo {
  readonly #records: Records<z.infer<typeof yoloSchema>>;
  readonly #known = new Map<string, number | undefined>();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#records = new Records(join(home, "yolo"), yoloSchema, log);
  }

  /** When it was turned on; undefined while it is off. */
  since(projectId: string): number | undefined {
    if (!this.#known.has(projectId)) this.#known.set(projectId, this.#records.read(projectId)?.since);
    return this.#known.get(projectId);
  }

  turn(projectId: string, on: boolean): void {
    const since = on ? (this.since(projectId) ?? Date.now()) : undefined;
    if (since === undefined) this.#records.remove(projectId);
    else this.#records.write(projectId, { since });
    this.#known.set(projectId, since);
  }
}
