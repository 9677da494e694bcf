import { createHash } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import { errorMessage } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import { Records } from "../store/records.ts";
import { type Layer, parseLayer } from "./layer.ts";

const FRESH_FOR = 3_600_000;
const RETRY_AFTER = 300_000;

/** `text` is the last valid reply, and `problem` why the latest attempt gave none. */
const copySchema = z.object({ text: z.string().nullable(), checkedAt: z.number(), problem: z.string().nullable() });
type Copy = z.infer<typeof copySchema>;

/** An organisation's defaults. They are only ever read from the cached copy, so the network delays nothing. */
export class OrganisationDefaults {
  /** Counts changes to the copies. */
  revision = 0;
  readonly #records: Records<Copy>;
  readonly #copies = new Map<string, Copy | undefined>();
  readonly #fetching = new Map<string, Promise<void>>();
  readonly #log: Log;

  constructor({ home, log }: { home: string; log: Log }) {
    this.#records = new Records(join(home, "organisation"), copySchema, log);
    this.#log = log;
  }

  layer(url: string): Layer | undefined {
    const text = this.#copy(url)?.text;
    return text ? parseLayer("organisation", publicAddress(url), text) : undefined;
  }

  problem(url: string): string | undefined {
    return this.#copy(url)?.problem ?? undefined;
  }

  /** Fetches the defaults if the copy is old, and keeps them if `check` does not throw. */
  refresh(url: string, env: Environment, check: (layer: Layer) => void, force: boolean): Promise<void> {
    const copy = this.#copy(url);
    const isFresh = copy && Math.abs(Date.now() - copy.checkedAt) < (copy.problem ? RETRY_AFTER : FRESH_FOR);
    if (isFresh && !force) return Promise.resolve();
    const fetching = this.#fetching.get(url) ?? this.#update(url, env, check).finally(() => this.#fetching.delete(url));
    this.#fetching.set(url, fetching);
    return fetching;
  }

  async #update(url: string, env: Environment, check: (layer: Layer) => void): Promise<void> {
    const copy: Copy = { text: this.#copy(url)?.text ?? null, checkedAt: Date.now(), problem: null };
    try {
      const text = await (await import("./download.ts")).download(url, env);
      check(parseLayer("organisation", publicAddress(url), text));
      copy.text = text;
    } catch (error) {
      const cause = errorMessage(error instanceof TypeError ? (error.cause ?? error) : error);
      copy.problem = `The organisation's defaults at ${publicAddress(url)} were not updated: ${cause}`;
      this.#log.problem(copy.problem);
    }
    this.#copies.set(url, copy);
    this.revision += 1;
    this.#records.write(recordId(url), copy);
  }

  #copy(url: string): Copy | undefined {
    if (!this.#copies.has(url)) this.#copies.set(url, this.#records.read(recordId(url)));
    return this.#copies.get(url);
  }
}

/** The address without the password or token that it may carry. */
export function publicAddress(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

function recordId(url: string): string {
  return createHash("sha256").update(url).digest("hex").slice(0, 32);
}
