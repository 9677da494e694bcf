import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { Records } from "../../store/records.ts";
import type { DriverDeps } from "../soldier.ts";
import { isAway } from "./connection.ts";
import { serviceFor } from "./service.ts";
import { haltSession, type SessionRef, unlessGone } from "./session.ts";

const stopSchema = z.object({ id: z.string(), directory: z.string(), places: z.record(z.string(), z.string()) });
type Stop = z.infer<typeof stopSchema>;

/**
 * Stops sessions, even while their service is down. A service resumes its running sessions when it next starts, perhaps
 * in a camp that has another task by then, so such a stop is kept on disk and made as soon as it is back.
 */
export class Stops {
  readonly #deps: DriverDeps;
  readonly #records: Records<Stop>;
  readonly #owed = new Map<string, { unfollow(): void; attempt?: Promise<unknown> }>();

  constructor(deps: DriverDeps) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "opencode/stops"), stopSchema, deps.log, { spare: true });
    for (const stop of this.#records.readAll()) this.#owe(stop);
  }

  async stop(ref: SessionRef, places: Environment): Promise<void> {
    const stop = { ...ref, places };
    if ((await this.#attempt(stop)) || this.#owed.has(ref.id)) return;
    this.#owe(stop);
    this.#records.write(ref.id, stop);
  }

  /** The session is wanted again. */
  async cancel(id: string): Promise<void> {
    const attempt = this.#owed.get(id)?.attempt;
    this.#drop(id);
    await attempt;
  }

  #owe(stop: Stop): void {
    const service = serviceFor(stop.places, this.#deps.log);
    const pay = (): void => {
      const debt = this.#owed.get(stop.id);
      if (!debt) return;
      debt.attempt = this.#attempt(stop)
        .then((isDone) => isDone && this.#drop(stop.id))
        .catch((error) => this.#deps.log.problem("Could not stop a resumed OpenCode session", error));
    };
    this.#owed.set(stop.id, { unfollow: service.follow({ event: () => {}, connected: pay }) });
    if (service.isConnected) pay();
  }

  /** False if the service cannot be reached. */
  async #attempt(stop: Stop): Promise<boolean> {
    try {
      await unlessGone(haltSession(serviceFor(stop.places, this.#deps.log), stop));
      return true;
    } catch (error) {
      if (isAway(error)) return false;
      throw error;
    }
  }

  #drop(id: string): void {
    this.#owed.get(id)?.unfollow();
    if (this.#owed.delete(id)) this.#records.remove(id);
  }
}
