import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { Records } from "../../store/records.ts";
import type { DriverDeps } from "../soldier.ts";
import { isUnavailable } from "./connection.ts";
import { serviceFor } from "./service.ts";
import { haltSession, type SessionRef, unlessGone } from "./session.ts";

const stopSchema = z.object({ id: z.string(), directory: z.string(), pathVariables: z.record(z.string(), z.string()) });
type Stop = z.infer<typeof stopSchema>;

/**
 * Stops sessions, even while their service is down. A service resumes its running sessions when it next starts, perhaps
 * in a camp that has another task by then, so such a stop is kept on disk and made as soon as it is back.
 */
export class SessionStopper {
  readonly #deps: DriverDeps;
  readonly #records: Records<Stop>;
  readonly #deferred = new Map<string, { unfollow(): void; attempt?: Promise<unknown> }>();

  constructor(deps: DriverDeps) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "opencode/stops"), stopSchema, deps.log, { spare: true });
    for (const stop of this.#records.readAll()) this.#defer(stop);
  }

  async stop(ref: SessionRef, pathVariables: Environment): Promise<void> {
    const stop = { ...ref, pathVariables };
    if ((await this.#attempt(stop)) || this.#deferred.has(ref.id)) return;
    this.#defer(stop);
    this.#records.write(ref.id, stop);
  }

  /** Cancels a deferred stop, because the session is needed again. */
  async cancel(id: string): Promise<void> {
    const attempt = this.#deferred.get(id)?.attempt;
    this.#drop(id);
    await attempt;
  }

  #defer(stop: Stop): void {
    const service = serviceFor(stop.pathVariables, this.#deps.log);
    const retry = (): void => {
      const deferred = this.#deferred.get(stop.id);
      if (!deferred) return;
      deferred.attempt = this.#attempt(stop)
        .then((isDone) => isDone && this.#drop(stop.id))
        .catch((error) => this.#deps.log.problem("Could not stop a resumed OpenCode session", error));
    };
    this.#deferred.set(stop.id, { unfollow: service.follow({ event: () => {}, connected: retry }) });
    if (service.isConnected) retry();
  }

  /** False if the service cannot be reached. */
  async #attempt(stop: Stop): Promise<boolean> {
    try {
      await unlessGone(haltSession(serviceFor(stop.pathVariables, this.#deps.log), stop));
      return true;
    } catch (error) {
      if (isUnavailable(error)) return false;
      throw error;
    }
  }

  #drop(id: string): void {
    this.#deferred.get(id)?.unfollow();
    if (this.#deferred.delete(id)) this.#records.remove(id);
  }
}
