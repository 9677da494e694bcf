import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Commanders } from "../../src/commander/commanders.ts";
import { identifyProcess } from "../../src/process/identity.ts";
import { Wakes } from "../../src/wake/wakes.ts";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld();
const project = { id: "p" } as never;

function sentinel(name: string) {
  const base = { home: world.folder(name).path, log: { info() {}, problem: (_, error) => expect.fail(`${error}`) } };
  const commanders = new Commanders(base);
  const wakes = new Wakes({ ...base, commanders } as never);
  wakes.start();
  onTestFinished(() => wakes.close());
  // Process 1 has no ancestors, so no harness that runs these tests is taken for the caller's.
  const identify = async (env) => (await commanders.identify({ pid: 1, cwd: "/", env }, project))?.id as string;
  const offer = (commander: string, id: string) =>
    wakes.offer({ id, subject: id, projectId: "p", commander, headline: id, text: id, createdAt: 0 }, () => {});
  const take = (commander: string, pid = process.pid, blocks = true) =>
    wakes.take({ commander }, { process: identifyProcess(pid), blocks } as never, new AbortController().signal);
  return { wakes, identify, offer, take };
}

function start() {
  const child = spawn("cat", { env: world.env });
  onTestFinished(() => void child.kill());
  return { pid: child.pid as number, end: () => child.kill() && once(child, "exit") };
}

test("a wake whose hook dies before printing it goes to the next commander, but not to one that was only there", async () => {
  const { identify, offer, take } = sentinel("hook");
  const [ui, hook] = [start(), start()];
  const first = await identify({ CLAUDE_CODE_SESSION_ID: "first", CLAUDE_PID: `${ui.pid}` });
  const bystander = await identify({ PI_SESSION_ID: "bystander" });
  offer(first, "news");
  expect((await take(first, hook.pid))?.text).toBe("[vx] news");

  await ui.end();
  const next = await identify({ CLAUDE_CODE_SESSION_ID: "next", CLAUDE_PID: `${start().pid}` });
  expect(await take(next, process.pid, false)).toBeNull();
  const waiting = take(next);
  await hook.end();
  expect((await waiting)?.text).toBe("[vx] news");
  expect(await take(bystander, process.ppid, false)).toBeNull();
});

test("a Codex thread that is closed holds its wake, and gets it once when it is opened again", async () => {
  const { identify, offer, wakes } = sentinel("codex");
  world.install("codex", `echo "$@" >> "$HOME/queued"`);
  const lock = join(world.folder("home/.codex/thread-writer-locks").path, "t1.lock");
  writeFileSync(lock, "");
  const commander = await identify({ ...world.env, CODEX_THREAD_ID: "t1" });
  await world.run("rm", [lock]);
  offer(commander, "news");
  await expect.poll(() => wakes.held()[0]?.reason).toContain("its session is no longer open");
  expect(world.folder("home").has("queued")).toBe(false);

  writeFileSync(lock, "");
  await expect.poll(() => wakes.held()).toEqual([]);
  await expect.poll(() => wakes.busy).toBe(false);
  expect(world.folder("home").read("queued")).toBe("queue --thread=t1 --message=[vx] news\n");
});
