import { createParser } from "eventsource-parser";
import { type Dispatcher, Pool } from "undici";
import { z } from "zod";
import { errorMessage, isVxError, VxError } from "../../base/error.ts";
import { oneLine } from "../../base/text.ts";
import type { Address } from "./discovery.ts";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** Opening a large directory for the first time can take the service many seconds. */
const REPLY_TIMEOUT = 60_000;
/** The service sends a heartbeat every 15 s. */
const SILENCE_LIMIT = 50_000;

const errorBodySchema = z.object({ _tag: z.string().optional(), message: z.string().optional() }).catch({});

/** The service answered, with an HTTP error. */
export class HttpError extends VxError {
  readonly status: number;
  /** Such as `SessionNotFoundError`. */
  readonly tag: string | undefined;

  constructor(request: string, status: number, body: unknown) {
    const { _tag, message } = errorBodySchema.parse(body);
    super(
      "opencode_refused",
      `OpenCode answered ${request} with ${status}: ${oneLine(message ?? _tag ?? "no reason", 300)}`,
      {
        hint: "Run `vx doctor` to check OpenCode.",
      },
    );
    this.status = status;
    this.tag = _tag;
  }
}

export function isHttpError(error: unknown, ...statuses: number[]): error is HttpError {
  return error instanceof HttpError && statuses.includes(error.status);
}

/** Whether a request failed only because the service is down, starting or stopping. */
export function isUnavailable(error: unknown): boolean {
  return isVxError(error, "opencode_unreachable") || isHttpError(error, 503);
}

export function unreachable(reason: string, cause?: unknown): VxError {
  return new VxError("opencode_unreachable", `The OpenCode service ${reason}.`, {
    hint: "Start it with `opencode service start`.",
    cause,
  });
}

/** Kept-alive HTTP to one run of the service. */
export class Connection {
  readonly address: Address;
  readonly #pool: Pool;
  readonly #headers: Record<string, string>;

  constructor(address: Address) {
    this.address = address;
    this.#pool = new Pool(new URL(address.url).origin, { headersTimeout: REPLY_TIMEOUT, bodyTimeout: REPLY_TIMEOUT });
    this.#headers = {
      authorization: `Basic ${Buffer.from(`opencode:${address.password}`).toString("base64")}`,
      "content-type": "application/json",
    };
  }

  /** The parsed reply, or undefined for an empty one. */
  async send(method: Method, path: string, body?: object): Promise<unknown> {
    const response = await this.#open({ method, path, body: body && JSON.stringify(body) });
    const text = await response.body.text().catch(lost);
    return text ? JSON.parse(text) : undefined;
  }

  /** Hands over each event's text until the stream ends, fails, falls silent or is aborted. */
  async stream(path: string, signal: AbortSignal, onData: (data: string) => void): Promise<void> {
    // undici's own time limit would tick twice a second for as long as the stream is open.
    const { body } = await this.#open({ method: "GET", path, signal, bodyTimeout: 0 });
    const silence = setTimeout(() => body.destroy(), SILENCE_LIMIT).unref();
    const parser = createParser({ onEvent: ({ data }) => onData(data) });
    const decoder = new TextDecoder();
    try {
      for await (const chunk of body) {
        silence.refresh();
        parser.feed(decoder.decode(chunk, { stream: true }));
      }
    } finally {
      clearTimeout(silence);
    }
  }

  /** Requests under way still finish. */
  close(): void {
    this.#pool.close(() => {});
  }

  async #open(options: Dispatcher.RequestOptions): Promise<Dispatcher.ResponseData> {
    const request = { ...options, path: `/api${options.path}`, headers: this.#headers };
    const response = await this.#pool.request(request).catch(lost);
    if (response.statusCode < 300) return response;
    const body = await response.body.json().catch(() => undefined);
    throw new HttpError(`${options.method} ${options.path.split("?")[0]}`, response.statusCode, body);
  }
}

function lost(error: unknown): never {
  throw unreachable(`did not answer (${errorMessage(error)})`, error);
}
