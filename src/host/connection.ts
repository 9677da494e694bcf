import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { VxError } from "../base/error.ts";
import { onLines } from "../base/lines.ts";
import { oneLine } from "../base/text.ts";
import type { CallControl, HostEvent } from "./host.ts";
import { type PipeReply, type PipeRequest, replySchema } from "./wire.ts";

interface OpenCall {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  control: CallControl;
}

/** One run of `vx worker`, and the calls that it has yet to answer. */
export class Connection {
  readonly closed: Promise<void>;
  /** False for a worker that could not be started or reached. */
  hasAnswered = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #calls = new Map<number, OpenCall>();
  readonly #onEvent: (event: HostEvent) => void;
  #lastId = 0;
  #errors = "";

  constructor([program = "", ...args]: string[], onEvent: (event: HostEvent) => void) {
    this.#onEvent = onEvent;
    this.#child = spawn(program, args);
    this.#child.stdin.on("error", () => {});
    this.#child.stderr.on("data", (text) => this.#noteError(text));
    this.#child.on("error", (error) => this.#noteError(error.message));
    onLines(this.#child.stdout, (line) => this.#receive(line));
    this.closed = new Promise<void>((resolve) => this.#child.on("close", () => resolve())).then(() =>
      this.#failCalls(),
    );
  }

  /** An aborted call rejects only once the worker has ended its work, as a call in this process would. */
  call(call: string, request: object, control: CallControl = {}): Promise<unknown> {
    const id = ++this.#lastId;
    const abort = (): void => this.#send({ id, abort: true });
    return new Promise((resolve, reject) => {
      control.signal?.throwIfAborted();
      this.#calls.set(id, { resolve, reject, control });
      this.#send({ id, call, request: { ...request } });
      control.signal?.addEventListener("abort", abort);
    }).finally(() => control.signal?.removeEventListener("abort", abort));
  }

  /** The worker exits when its input ends. */
  close(): Promise<void> {
    this.#child.stdin.end();
    return this.closed;
  }

  #send(message: PipeRequest): void {
    this.#child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  #receive(line: string): void {
    let reply: PipeReply;
    try {
      reply = replySchema.parse(JSON.parse(line));
    } catch {
      // A wrapper or a login shell may print lines of its own.
      this.#noteError(line);
      return;
    }
    this.hasAnswered = true;
    if ("event" in reply) {
      this.#onEvent(reply.event);
      return;
    }
    const call = this.#calls.get(reply.id);
    if ("progress" in reply) {
      call?.control.progress?.(reply.progress);
      return;
    }
    this.#calls.delete(reply.id);
    if ("result" in reply) call?.resolve(reply.result);
    else if (call?.control.signal?.aborted) call.reject(call.control.signal.reason);
    else call?.reject(new VxError(reply.error.code, reply.error.message, reply.error));
  }

  #noteError(text: string): void {
    this.#errors = `${this.#errors}${text}`.slice(-2000);
  }

  #failCalls(): void {
    const error = new VxError("host_unreachable", `The worker has gone. ${oneLine(this.#errors, 500)}`.trim(), {
      hint: "vx starts it again by itself. If this goes on, see worker.log in its state folder.",
    });
    for (const { reject } of this.#calls.values()) reject(error);
    this.#calls.clear();
  }
}
