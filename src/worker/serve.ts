import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { toProblem, VxError } from "../base/error.ts";
import { createLog } from "../base/file-log.ts";
import { onLines } from "../base/lines.ts";
import type { CallControl } from "../host/host.ts";
import { requestSchema } from "../host/wire.ts";
import { fileCalls } from "./files.ts";
import { Worker } from "./worker.ts";

/** `vx worker`: answers a sentinel on standard input and output until that input ends. Soldiers work on after it. */
export async function serveWorker(home: string): Promise<void> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const log = createLog(join(home, "worker.log"));
  const worker = new Worker({ home, log });
  const calls: Record<string, unknown> = { ...worker, ...fileCalls(home) };
  const running = new Map<number, AbortController>();
  const send = (message: object): void => void process.stdout.write(`${JSON.stringify(message)}\n`);

  async function answer(id: number, name: string, request: object): Promise<void> {
    const stop = new AbortController();
    running.set(id, stop);
    try {
      const call = Object.hasOwn(calls, name) && calls[name];
      if (typeof call !== "function") {
        throw new VxError("unknown_method", `The worker does not know "${name}".`, {
          hint: "Run the same version of vx on both ends.",
        });
      }
      const control: CallControl = { signal: stop.signal, progress: (progress) => send({ id, progress }) };
      send({ id, result: (await call(request, control)) ?? null });
    } catch (error) {
      send({ id, error: toProblem(error) });
    } finally {
      running.delete(id);
    }
  }

  process.on("unhandledRejection", (error) => log.problem("A background job failed", error));
  worker.events.add((event) => send({ event }));
  onLines(process.stdin, (line) => {
    const message = requestSchema.parse(JSON.parse(line));
    if ("abort" in message) running.get(message.id)?.abort();
    else void answer(message.id, message.call, message.request);
  });
  // It does not wait for open calls, since the next sentinel's worker must be the only one that writes here.
  await once(process.stdin, "end");
}
