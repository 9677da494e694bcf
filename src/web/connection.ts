import { signal } from "@preact/signals";
import { VxError } from "../base/error.ts";
import { GONE, type PageReply, type PageRequest } from "../protocol/pages.ts";

export type ConnectionState = "connecting" | "open" | "lost" | "gone";

interface Waiting {
  resolve(result: unknown): void;
  reject(error: VxError): void;
  onEvent?(event: unknown): void;
}

const LONGEST_PAUSE = 1500;

/** The page's WebSocket to the sentinel. It reconnects after a restart, and then receives the whole state again. */
export class Connection<Push> {
  readonly link = signal<ConnectionState>("connecting");
  readonly #onPush: (push: Push) => void;
  readonly #waiting = new Map<number, Waiting>();
  #socket: WebSocket | undefined;
  #calls = 0;
  #pause = 0;

  constructor(onPush: (push: Push) => void) {
    this.#onPush = onPush;
    this.#connect();
  }

  /** Throws `offline` if the connection is down, or drops before the answer. */
  call<Result, Event = never>(
    method: string,
    params: unknown,
    { onEvent, signal }: { onEvent?(event: Event): void; signal?: AbortSignal } = {},
  ): Promise<Result> {
    if (this.link.peek() !== "open") return Promise.reject(offline());
    const id = ++this.#calls;
    this.#send({ id, method, params });
    signal?.addEventListener("abort", () => this.#waiting.delete(id) && this.#send({ cancel: id }));
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject, onEvent }));
  }

  #send(request: PageRequest): void {
    this.#socket?.send(JSON.stringify(request));
  }

  #connect(): void {
    const socket = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
    this.#socket = socket;
    socket.onmessage = ({ data }) => {
      this.#receive(JSON.parse(data));
      this.#pause = 0;
      this.link.value = "open";
    };
    socket.onclose = ({ code }) => {
      this.link.value = code === GONE ? "gone" : "lost";
      for (const { reject } of this.#waiting.values()) reject(offline());
      this.#waiting.clear();
      this.#pause = Math.min(LONGEST_PAUSE, this.#pause * 1.5 + 100);
      if (code !== GONE) setTimeout(() => this.#connect(), this.#pause);
    };
  }

  #receive(reply: PageReply<Push>): void {
    if ("push" in reply) {
      this.#onPush(reply.push);
      return;
    }
    const waiting = this.#waiting.get(reply.id);
    if ("event" in reply) waiting?.onEvent?.(reply.event);
    else if ("error" in reply) waiting?.reject(new VxError(reply.error.code, reply.error.message, reply.error));
    else waiting?.resolve(reply.result);
    if (!("event" in reply)) this.#waiting.delete(reply.id);
  }
}

function offline(): VxError {
  return new VxError("offline", "The sentinel cannot be reached.", { hint: "Any vx command starts it again." });
}
