import type { WebSocket } from "ws";
import { z } from "zod";
import { isVxError, toProblem, VxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import type { PageReply, PageRequest } from "../../protocol/pages.ts";

const requestSchema: z.ZodType<PageRequest> = z.union([
  z.object({ id: z.number(), method: z.string(), params: z.unknown() }),
  z.object({ cancel: z.number() }),
]);

/** A page that reads this slowly is cut off. It gets the whole state again when it comes back. */
const MAX_UNSENT_BYTES = 128 * 1024 * 1024;

export interface PageCall {
  /** Aborted when the page cancels the call or goes away. */
  signal: AbortSignal;
  emit(event: unknown): void;
}

export type PageMethods = Record<string, (params: unknown, call: PageCall) => unknown>;

/** One open page. */
export class Channel<Push> {
  readonly closed: AbortSignal;
  readonly #socket: WebSocket;
  readonly #log: Log;
  readonly #calls = new Map<number, AbortController>();

  constructor(socket: WebSocket, log: Log) {
    const closing = new AbortController();
    this.closed = closing.signal;
    this.#socket = socket;
    this.#log = log;
    socket.on("error", () => socket.terminate());
    socket.on("close", () => {
      closing.abort();
      for (const call of this.#calls.values()) call.abort();
    });
  }

  push(push: Push): void {
    this.#send({ push });
  }

  /** Calls each of these when the page goes away. */
  onClose(...stops: (() => void)[]): void {
    this.closed.addEventListener("abort", () => {
      for (const stop of stops) stop();
    });
  }

  serve(methods: PageMethods): void {
    this.#socket.on("message", (data) => {
      let request: PageRequest;
      try {
        request = requestSchema.parse(JSON.parse(String(data)));
      } catch {
        return this.#socket.close(1008);
      }
      if ("cancel" in request) this.#calls.get(request.cancel)?.abort();
      else void this.#answer(methods, request);
    });
  }

  async #answer(methods: PageMethods, { id, method, params }: Extract<PageRequest, { id: number }>): Promise<void> {
    const call = new AbortController();
    this.#calls.set(id, call);
    try {
      const run = Object.hasOwn(methods, method) ? methods[method] : undefined;
      if (!run) throw new VxError("unknown_method", "This page cannot ask for that.", { hint: "Reload it." });
      const result = await run(params, { signal: call.signal, emit: (event) => this.#send({ id, event }) });
      this.#send({ id, result: result ?? null });
    } catch (error) {
      if (!isVxError(error) && !call.signal.aborted) this.#log.problem("A page's request failed", error);
      this.#send({ id, error: toProblem(error) });
    } finally {
      this.#calls.delete(id);
    }
  }

  #send(reply: PageReply<Push>): void {
    if (this.#socket.bufferedAmount > MAX_UNSENT_BYTES) this.#socket.terminate();
    else if (!this.closed.aborted) this.#socket.send(JSON.stringify(reply));
  }
}

/** A page's parameters, or an error that it can show. */
export function parse<Value>(schema: z.ZodType<Value>, params: unknown): Value {
  const parsed = schema.safeParse(params);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new VxError("usage", `Bad input. ${issue?.path.join(".")}: ${issue?.message}.`, {
    hint: "Change it, and try again.",
  });
}
