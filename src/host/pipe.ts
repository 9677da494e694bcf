import { lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { mkdir, open, rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { packagePath } from "../base/installation.ts";
import { Listeners } from "../base/listeners.ts";
import { SerialQueues } from "../base/queue.ts";
import { fileStamp, unlessMissing } from "../store/files.ts";
import { digestOf, newId } from "../store/id.ts";
import { Connection } from "./connection.ts";
import type { CallControl, Host, HostEvent, WorkerCalls } from "./host.ts";
import { CHUNK_BYTES, type PipeCalls } from "./wire.ts";

/**
 * A host whose worker is another process, reached only through its standard input and output. `wrapper` is a program
 * that runs its arguments as a command on that host. The worker is started on first use, and again if it has gone.
 */
export function connectToHost(wrapper: string): Host {
  const events = new Listeners<[event: HostEvent]>();
  const uploads = new SerialQueues();
  let connection: Connection | undefined;

  const connect = (): Connection => {
    const started = new Connection([wrapper, process.execPath, packagePath("bin", "vx"), "worker"], (event) =>
      events.emit(event),
    );
    void started.closed.then(() => {
      if (connection !== started) return;
      connection = undefined;
      // One that never answered followed no soldier, and its callers try again after a pause of their own.
      if (started.hasAnswered) events.emit({ type: "disconnected" });
    });
    return started;
  };

  const own: Omit<Host, keyof WorkerCalls> = {
    sharesFiles: false,
    events,
    upload: (owner, paths) => Promise.all(paths.map((path) => uploads.run(path, () => upload(host, owner, path)))),
    download: (from, to) => download(host, from, to),
    inTerminal: ({ command, args, cwd, env }) => ({
      command: wrapper,
      args: ["/bin/sh", "-c", 'cd "$0" && exec "$@"', cwd, command, ...args],
      cwd: "/",
      env,
    }),
    async close() {
      const closing = connection?.close();
      connection = undefined;
      await closing;
    },
  };
  // Any other name is one of the worker's calls.
  const host = new Proxy(own, {
    get: (target, name: string) =>
      Object.hasOwn(target, name)
        ? Reflect.get(target, name)
        : (request: object, control?: CallControl) => {
            connection ??= connect();
            return connection.call(name, request, control);
          },
  }) as Host & PipeCalls;
  return host;
}

/** A link at the top is followed, and those below it stay links. What is on the host already is not sent again. */
async function upload(calls: PipeCalls, owner: string, path: string): Promise<string> {
  const root = unlessMissing(() => realpathSync.native(path));
  const entries = root ? listEntries(root) : [];
  const key = digestOf([path, entries.map((entry) => [entry, fileStamp(entry)])]);
  const target = await calls.beginUpload({ owner, key, name: basename(path) });
  if (!root || target.isComplete) return target.path;
  for (const entry of entries) await sendEntry(calls, entry, target.path + entry.slice(root.length));
  await calls.finishUpload({ path: target.path });
  return target.path;
}

function listEntries(path: string): string[] {
  const names = lstatSync(path).isDirectory() ? readdirSync(path) : [];
  return [path, ...names.flatMap((name) => listEntries(join(path, name)))];
}

async function sendEntry(calls: PipeCalls, from: string, path: string): Promise<void> {
  const stat = lstatSync(from);
  if (stat.isDirectory()) return calls.writeEntry({ path, entry: { kind: "folder" } });
  if (stat.isSymbolicLink()) return calls.writeEntry({ path, entry: { kind: "link", target: readlinkSync(from) } });
  if (!stat.isFile()) return;
  const file = await open(from);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(stat.size, CHUNK_BYTES));
    for (let offset = 0; offset === 0 || offset < stat.size; offset += CHUNK_BYTES) {
      const data = buffer.toString("base64", 0, (await file.read(buffer, 0, buffer.length, offset)).bytesRead);
      await calls.writeEntry({
        path,
        entry: { kind: "file", offset, data, mode: stat.mode, modifiedAt: stat.mtimeMs },
      });
    }
  } finally {
    await file.close();
  }
}

async function download(calls: PipeCalls, from: string, to: string): Promise<void> {
  const draft = `${to}.${newId()}`;
  await mkdir(dirname(to), { recursive: true });
  const file = await open(draft, "w");
  try {
    for (let offset = 0, isOver = false; !isOver; offset += CHUNK_BYTES) {
      const chunk = Buffer.from(await calls.readChunk({ path: from, offset }), "base64");
      await file.appendFile(chunk);
      isOver = chunk.length < CHUNK_BYTES;
    }
  } finally {
    await file.close();
  }
  await rename(draft, to);
}
