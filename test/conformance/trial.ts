import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { hideWorker } from "../support/hidden-worker.ts";
import { fileWorld, type Step, signal, until } from "../support/index.ts";
import type { Capability, Subject } from "./subjects.ts";

export const SECRET = "made-up-token-0123456789";

/** A world and a project for one harness, and the few moves that all cases are made of. */
export async function prepareTrial(subject: Subject, { overPipe = false } = {}) {
  const world = await fileWorld({ harnesses: [subject.installed], env: { SERVICE_TOKEN: SECRET } });
  const project = await world.project({ files: { "notes.txt": "The answer is forty-two.\n" } });
  world.folder(world.home).write({
    ".config/vx/config.yaml": JSON.stringify({
      ...subject.config,
      harness: subject.harness,
      camp: { spares: 0 },
      permissions: { shell: { "touch asked*": "ask", "touch forbidden*": "deny" }, edit: { "locked/*": "deny" } },
    }),
  });

  if (subject.sight) {
    const [path, from, to] = subject.sight;
    world.folder(world.home).write({ [path]: world.folder(world.home).read(path).replace(from, to) });
  }

  const worker = overPipe ? await hideWorker(world, [project.path]) : undefined;
  const homes = [world.vxHome, ...(worker ? [worker.folder(worker.home).path] : [])];

  async function dispatch(steps: Step[], flags: string[] = [], words = "Do the work") {
    const script = world.model.script(steps);
    const task = await project.json("dispatch", "-", ...flags, { input: `${script.marker} ${words}` });
    // A soldier that a failed case leaves behind would be taken for the next case's.
    onTestFinished(async ({ task: test }) => {
      if (test.result?.state === "fail") await project.vx("stop", task.id);
    });
    const status = () => project.json("status", task.id);
    return {
      id: task.id as string,
      script,
      status,
      camp: async () => (worker ?? world).folder((await status()).camp.path),
      vx: (command: string, ...args: string[]) => project.json(command, task.id, ...args),
      /** Waits for the task to settle, as `expected`. */
      async settled(expected: string) {
        const [settled] = (await project.json("wait", task.id)).tasks;
        expect(settled.status, JSON.stringify(settled)).toBe(expected);
        return settled;
      },
    };
  }

  const running = (pattern: RegExp | undefined) => world.processes().filter(({ command }) => pattern?.test(command));

  return {
    subject,
    world,
    project,
    dispatch,
    running,
    scout: (steps: Step[], ...flags: string[]) => dispatch(steps, ["--kind", "scout", ...flags]),
    lacks: (capability: Capability) => subject.lacks.includes(capability),
    /** Waits until no finished soldier holds a process. */
    released: () => until(() => running(subject.process).length + running(/ vx-keeper /).length === 0),

    /** Kills the sentinel and what would restart it. The next command starts another. */
    async killSentinel() {
      const { pid } = await project.json("sentinel", "status");
      const parent = Number((await world.run("ps", ["-o", "ppid=", "-p", String(pid)])).stdout);
      if (world.processes().some((process) => process.pid === parent)) signal(parent, "SIGKILL");
      signal(pid, "SIGKILL");
      await until(() => !world.processes().some((process) => process.pid === pid));
    },

    /** The files of vx's own that hold this text. */
    filesWith: (text: string) =>
      homes
        .flatMap((home) => readdirSync(home, { recursive: true, withFileTypes: true }))
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .filter((path) => readOrEmpty(path).includes(text)),
  };
}
export type Trial = Awaited<ReturnType<typeof prepareTrial>>;

/** All that reaches the scripted model during this test, as it was sent: its own record leaves out images. */
export function tapRequests() {
  const chunks: Buffer[] = [];
  const tap = (message: unknown) => {
    const { request } = message as { request: IncomingMessage };
    const push = request.push.bind(request);
    request.push = (chunk) => {
      if (chunk) chunks.push(chunk);
      return push(chunk);
    };
  };
  subscribe("http.server.request.start", tap);
  onTestFinished(() => void unsubscribe("http.server.request.start", tap));
  return () => Buffer.concat(chunks).toString();
}

function readOrEmpty(path: string) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
