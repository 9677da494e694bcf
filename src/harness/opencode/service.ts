import type { FSWatcher } from "node:fs";
import { z } from "zod";
import { backOff } from "../../base/back-off.ts";
import type { Environment } from "../../base/environment.ts";
import { isVxError, VxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import { Connection, isHttpError, type Method, unreachable } from "./connection.ts";
import { type Address, readAddress, stateFile, watchStateFile } from "./discovery.ts";
import { EVENT_TYPES, parseEvent, type ServiceEvent } from "./wire.ts";

export interface Follower {
  event(event: ServiceEvent): void;
  /** The stream has opened, for the first time or again. Nothing is replayed, so read the state afresh. */
  connected?(): void;
  disconnected?(): void;
}

const EVENTS_PATH = `/event?${EVENT_TYPES.map((type) => `types=${type}`).join("&")}`;
const RECONNECT = { first: 10, longest: 5000, factor: 1.5 };
const envelopeSchema = z.object({ data: z.unknown().optional() });
const services = new Map<string, Service>();

/** The shared client for the service that a caller with these path variables uses. Creating it does no I/O. */
export function serviceFor(pathVariables: Environment, log: Log): Service {
  const file = stateFile(pathVariables);
  const service = services.get(file) ?? new Service(file, log);
  services.set(file, service);
  return service;
}

/** A client for the person's OpenCode service. It reconnects after restarts, and never starts the service. */
export class Service {
  readonly #file: string;
  readonly #log: Log;
  readonly #followers = new Set<Follower>();
  #connection: Connection | undefined;
  #following: AbortController | undefined;
  #isConnected = false;

  constructor(file: string, log: Log) {
    this.#file = file;
    this.#log = log;
  }

  /** Whether the event stream is open, which it is only while someone follows. */
  get isConnected(): boolean {
    return this.#isConnected;
  }

  /** Undefined if no service runs. */
  address(): Address | undefined {
    return this.#connect()?.address;
  }

  /**
   * Calls a route under `/api` and returns the whole reply. Throws a `HttpError` for an HTTP error, and
   * `opencode_unreachable` if there is no answer. A request may be sent twice, so it must be safe to repeat.
   */
  async send(method: Method, path: string, body?: object): Promise<unknown> {
    const attempt = (): Promise<unknown> =>
      this.#connect()?.send(method, path, body) ?? Promise.reject(unreachable("is not running"));
    try {
      return await attempt();
    } catch (error) {
      // The service may have restarted, or have closed an idle connection just as it was used.
      if (!isVxError(error, "opencode_unreachable") && !isHttpError(error, 401)) throw error;
      this.#rediscover();
      return attempt();
    }
  }

  /** The `data` of a route's reply. */
  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return readReply(path, schema, readReply(path, envelopeSchema, await this.send("GET", path)).data);
  }

  /** Joins the one event stream, until the returned function is called. If it is open, `connected` is not called now. */
  follow(follower: Follower): () => void {
    this.#followers.add(follower);
    if (!this.#following) {
      this.#following = new AbortController();
      this.#keepStreaming(this.#following.signal).catch((error) => this.#log.problem("Cannot follow OpenCode", error));
    }
    return () => {
      if (!this.#followers.delete(follower) || this.#followers.size > 0) return;
      this.#following?.abort();
      this.#following = undefined;
      this.#isConnected = false;
    };
  }

  #connect(): Connection | undefined {
    if (!this.#isConnected) this.#rediscover();
    return this.#connection;
  }

  #rediscover(): void {
    const address = readAddress(this.#file);
    if (JSON.stringify(address) === JSON.stringify(this.#connection?.address)) return;
    this.#connection?.close();
    this.#connection = address && new Connection(address);
  }

  async #keepStreaming(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      const began = performance.now();
      const connection = this.#connect();
      // A stream error is treated as its end. The next request that fails reports the cause.
      await connection?.stream(EVENTS_PATH, signal, (data) => signal.aborted || this.#receive(data)).catch(() => {});
      if (signal.aborted) return;
      failures = connection && performance.now() - began < 1000 ? failures + 1 : 0;
      if (this.#isConnected) {
        this.#isConnected = false;
        this.#notify((follower) => follower.disconnected?.());
      }
      await this.#waitToReconnect(backOff(failures, RECONNECT), signal);
    }
  }

  /** Waits `delay` if the service is running. If it is stopped, waits for its state file to change. */
  async #waitToReconnect(delay: number, signal: AbortSignal): Promise<void> {
    const waiting = new AbortController();
    const resume = (): void => waiting.abort();
    const resumed = new Promise((resolve) => waiting.signal.addEventListener("abort", resolve));
    signal.addEventListener("abort", resume, { signal: waiting.signal });
    let watcher: FSWatcher | undefined;
    try {
      watcher = watchStateFile(this.#file, resume);
    } catch (error) {
      this.#log.problem("Cannot watch for the OpenCode service, so looking every few seconds", error);
    }
    const timer = !watcher || readAddress(this.#file) ? setTimeout(resume, delay).unref() : undefined;
    await resumed;
    clearTimeout(timer);
    watcher?.close();
  }

  #receive(data: string): void {
    let event: ServiceEvent | undefined;
    try {
      event = parseEvent(data);
    } catch (error) {
      this.#log.problem("OpenCode sent an event that vx cannot read", error);
    }
    if (!this.#isConnected) {
      this.#isConnected = true;
      this.#notify((follower) => follower.connected?.());
    }
    if (event) this.#notify((follower) => follower.event(event));
  }

  #notify(call: (follower: Follower) => void): void {
    for (const follower of [...this.#followers]) {
      try {
        call(follower);
      } catch (error) {
        this.#log.problem("Failed to handle an OpenCode event", error);
      }
    }
  }
}

export function readReply<T>(path: string, schema: z.ZodType<T>, reply: unknown): T {
  const result = schema.safeParse(reply);
  if (result.success) return result.data;
  const where = result.error.issues[0]?.path.join(".") || "its top";
  throw new VxError(
    "opencode_unreadable",
    `OpenCode's reply to ${path.split("?")[0]} has an unknown shape, at ${where}.`,
    {
      hint: "Update vx and OpenCode, then run `vx doctor`.",
    },
  );
}
