import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { z } from "zod";
import { isVxError, type Problem, toProblem } from "../base/error.ts";
import { build } from "../base/installation.ts";
import { onLines } from "../base/lines.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { MAX_TEXT_BYTES, type Reply, type Request } from "../protocol/wire.ts";
import type { Invoke } from "./call.ts";
import { findMethod } from "./router.ts";

const requestSchema: z.ZodType<Request> = z.object({
  build: z.object({ version: z.string(), builtAt: z.number() }),
  method: z.string(),
  params: z.unknown(),
  caller: z.object({ pid: z.number().int(), cwd: z.string(), env: z.record(z.string(), z.string()) }),
});

/** JSON can spend six bytes on one, and the caller's environment comes on top. */
const MAX_REQUEST_BYTES = 8 * MAX_TEXT_BYTES;

/** The sentinel's socket. */
export class Server {
  /** A newer vx has called. */
  readonly outdated = new Listeners();
  /** When the last command of a caller's own came or ended. */
  lastUsed = Date.now();
  readonly #invoke: Invoke;
  readonly #log: Log;
  readonly #server = createServer((socket) => this.#accept(socket));
  readonly #calls = new Map<Socket, { method: string; finished: Promise<void> }>();
  #isLeaving = false;

  constructor(invoke: Invoke, log: Log) {
    this.#invoke = invoke;
    this.#log = log;
  }

  /** Only the holder of the lock may call this, since it replaces whatever socket is there. */
  async listen(path: string): Promise<void> {
    rmSync(path, { force: true });
    await once(this.#server.listen({ path, backlog: 1024 }), "listening");
  }

  get busy(): boolean {
    return [...this.#calls.values()].some(({ method }) => !findMethod(method)?.passive);
  }

  /** Takes no more requests, and resolves once those that change something are done. Waiting clients get `farewell`. */
  async close(farewell?: Problem): Promise<void> {
    this.#isLeaving = true;
    this.#server.close();
    await Promise.all(
      [...this.#calls].map(([socket, { method, finished }]) => {
        const { readOnly, passive } = findMethod(method) ?? {};
        if (!(readOnly || passive) || method === "sentinelStop") return finished;
        return farewell && finish(socket, { error: farewell });
      }),
    );
  }

  #accept(socket: Socket): void {
    // A client that goes away is ordinary, and its call hears of it through its signal.
    socket.on("error", () => undefined);
    socket.on("data", () => socket.bytesRead > MAX_REQUEST_BYTES && socket.destroy());
    onLines(socket, (line) => {
      if (this.#calls.has(socket) || socket.writableEnded) return;
      const request = parseRequest(line);
      if (!request) {
        void finish(socket, {
          error: { code: "bad_request", message: "That is not a vx request.", hint: "Use the vx command." },
        });
      } else if (this.#isLeaving) void finish(socket, { retry: true });
      else if (request.build.builtAt > build.builtAt && !findMethod(request.method)?.passive) {
        void finish(socket, { retry: true }).then(() => this.outdated.emit());
      } else {
        const finished = this.#serve(socket, request).finally(() => this.#calls.delete(socket));
        this.#calls.set(socket, { method: request.method, finished });
      }
    });
  }

  async #serve(socket: Socket, request: Request): Promise<void> {
    const gone = new AbortController();
    socket.once("close", () => gone.abort(CLIENT_GONE));
    const emit = (event: unknown): void => void (socket.writable && socket.write(encode({ event })));
    let reply: Reply;
    try {
      reply = { result: (await this.#invoke(request, { signal: gone.signal, emit })) ?? null };
    } catch (error) {
      if (!isVxError(error) && !gone.signal.aborted) this.#log.problem(`The ${request.method} request failed`, error);
      reply = { error: toProblem(error) };
    }
    if (!findMethod(request.method)?.passive) this.lastUsed = Date.now();
    await finish(socket, reply);
  }
}

const CLIENT_GONE = new Error("The client went away.");

function parseRequest(line: string): Request | undefined {
  try {
    return requestSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

function finish(socket: Socket, reply: Reply): Promise<void> {
  return new Promise((resolve) => (socket.writable ? socket.end(encode(reply), resolve) : resolve()));
}

function encode(reply: Reply): string {
  return `${JSON.stringify(reply)}\n`;
}
