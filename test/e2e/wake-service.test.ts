import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fileWorld, hold, say, shell, signal, tool } from "../support/index.ts";
import { heldReason, heldSoldier, timesWoken } from "../support/terminal-commander.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project({ config: { notify: `printf '%s\\n' >> "$HOME/notified"` }, init: true });
await world.opencode.start();
const held = (id: string) => expect.poll(() => heldReason(project, id));
const notified = () => readFileSync(join(world.home, "notified"), "utf8");

/** A session in the service, which has had its first turn. */
async function commander() {
  const session = await world.opencode.session(project.path);
  const script = world.model.script();
  await session.prompt(script.marker);
  await script.request();
  await session.idle();
  const env = { OPENCODE_SESSION_ID: session.id };
  return {
    ...session,
    script,
    env,
    async dispatch() {
      const soldier = heldSoldier(project);
      const { id } = await project.json("dispatch", soldier.prompt, { env });
      await soldier.reached;
      return { id: id as string, finish: soldier.finish };
    },
    async beginTurn() {
      const turn = hold();
      script.add(turn);
      await session.prompt("Think hard");
      await turn.reached;
      return turn;
    },
    /** How often it has heard of a task, once all has settled. */
    async timesWoken(id: string) {
      await held(id).toBe("");
      await session.prompt(`Anything else about ${id}?`);
      await script.request(`else about ${id}`);
      await session.idle();
      return timesWoken(script, id);
    },
  };
}

test("wakes queue behind a turn and come as one message, without one that has gone stale", async () => {
  const chief = await commander();
  const tasks = await Promise.all([chief.dispatch(), chief.dispatch(), chief.dispatch()]);
  const turn = await chief.beginTurn();
  for (const task of tasks) {
    task.finish();
    await held(task.id).toBe("queued behind the commander's turn");
  }
  const [first, stale, last] = tasks;
  await project.json("strike", stale.id, "--discard");
  const queue = () => world.opencode.api("GET", `/session/${chief.id}/inbox`);
  await expect
    .poll(async () => (await queue()).map(({ payload }) => payload.text.match(/(?<=Mission )\w+/g)))
    .toEqual([[first.id, last.id]]);

  turn.release();
  const { users } = await chief.script.request(first.id);
  expect(users.at(-1)).toContain(`Mission ${last.id} is done`);
  await chief.idle();
  // The first prompt, the long turn and one wake: nothing else costs the commander a turn.
  expect(chief.script.requests).toHaveLength(3);
  expect(await chief.timesWoken(stale.id)).toBe(0);
});

test("a wake that an interrupt has parked is released, and one that a drain takes is not sent as well", async () => {
  const chief = await commander();
  const [drained, parked] = await Promise.all([chief.dispatch(), chief.dispatch()]);
  const turn = await chief.beginTurn();
  drained.finish();
  await held(drained.id).toContain("queued");
  expect((await project.vx("sentinel", "drain", { env: chief.env })).stdout).toContain(`Mission ${drained.id} is done`);
  expect(await project.json("sentinel", "drain", { env: chief.env })).toEqual({ wakes: [] });

  parked.finish();
  await held(parked.id).toContain("queued");
  await world.opencode.api("POST", `/session/${chief.id}/interrupt`);
  turn.release();
  await chief.script.request(parked.id);
  expect(await chief.timesWoken(parked.id)).toBe(1);
  expect(await chief.timesWoken(drained.id)).toBe(0);
});

test("a subagent's task wakes its commander, and no other", async () => {
  const [chief, other] = await Promise.all([commander(), commander()]);
  const soldier = heldSoldier(project);
  const subagent = world.model.script([shell(`vx dispatch '${soldier.prompt}'`), say("Dispatched.")]);
  chief.script.add(tool("subagent", { agent: "general", description: "Dispatch", prompt: subagent.marker }));
  await project.json("status", { env: other.env });
  await chief.prompt("Delegate it");
  await soldier.reached;
  await chief.idle();
  soldier.finish();
  await chief.script.request("[vx] Mission");
  expect([other.script.requests.length, subagent.requests.length]).toEqual([1, 2]);
});

/** Puts a proxy between vx and the service for one commander. `onPrompt` decides the fate of each post to it. */
async function interpose(chief: Awaited<ReturnType<typeof commander>>, onPrompt: () => string | undefined) {
  const proxy = createServer((incoming, outgoing) => {
    const fate = incoming.url === `/api/session/${chief.id}/prompt` ? onPrompt() : undefined;
    if (fate === "refuse") return void outgoing.writeHead(503).end();
    const { method, headers } = incoming;
    const onward = request(world.opencode.state.url + incoming.url, { method, headers }, (reply) => {
      if (fate === "lose the reply") outgoing.destroy();
      else if (fate === "fail afterwards") outgoing.writeHead(500).end();
      else if (fate !== "hang") reply.pipe(outgoing.writeHead(reply.statusCode as number, reply.headers));
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const state = { ...world.opencode.state, url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
  const folder = world.folder(`state-${chief.id}`);
  folder.write({ "opencode/service.json": JSON.stringify(state) });
  await project.json("status", { env: { ...chief.env, XDG_STATE_HOME: folder.path, PATH: pathWith("exit 1") } });
}

/** A `PATH` on which this script stands in for `opencode`. */
function pathWith(script: string) {
  const folder = mkdtempSync(join(world.root, "bin-"));
  writeFileSync(join(folder, "opencode"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return `${folder}:${world.bin}`;
}

test("a post that fails, before or after it was accepted, is kept, shown and retried, and arrives once", async () => {
  const chief = await commander();
  const tasks = await Promise.all([chief.dispatch(), chief.dispatch(), chief.dispatch()]);
  let fate: string | undefined;
  await interpose(chief, () => fate);
  for (const [index, failure] of ["refuse", "lose the reply", "fail afterwards"].entries()) {
    const { id, finish } = tasks[index];
    fate = failure;
    finish();
    if (failure === "refuse") {
      await held(id).toContain("503");
      expect((await project.vx("status")).stdout).toContain(`Wake held for ${id}`);
      fate = undefined;
    }
    await chief.script.request(id);
    expect(await chief.timesWoken(id), failure).toBe(1);
  }
});

test("a sentinel that is killed between its post and the reply does not send the wake again", async () => {
  const chief = await commander();
  const [first, second] = await Promise.all([chief.dispatch(), chief.dispatch()]);
  let fate: string | undefined = "hang";
  await interpose(chief, () => fate);
  const { pid } = await project.json("sentinel", "status");
  first.finish();
  await chief.script.request(first.id);
  fate = undefined;
  signal(pid, "SIGKILL");
  second.finish();
  await chief.script.request(second.id);
  expect(await chief.timesWoken(first.id)).toBe(1);
  expect(await chief.timesWoken(second.id)).toBe(1);
});

test("a service that vx cannot find is reached through `opencode api`", async () => {
  const chief = await commander();
  const task = await chief.dispatch();
  const PATH = pathWith(`echo "$1 $2" >> "$HOME/calls"\nunset XDG_STATE_HOME\nexec ${world.bin}/opencode "$@"`);
  const env = { ...chief.env, XDG_STATE_HOME: world.folder("elsewhere").path, PATH };
  await project.json("status", { env });
  task.finish();
  await chief.script.request(task.id);
  expect(readFileSync(join(world.home, "calls"), "utf8")).toContain("service status\napi POST");
});

test("a deleted session's wake notifies the person once, and waits for the project's next commander", async () => {
  const chief = await commander();
  const task = await chief.dispatch();
  await chief.delete();
  task.finish();
  await held(task.id).toContain("its session was deleted");
  await expect.poll(notified).toContain(task.id);
  await project.json("sentinel", "stop");
  await held(task.id).toContain("its session was deleted");

  const next = await commander();
  await project.json("status", { env: next.env });
  await next.script.request(task.id);
  expect(notified().split(task.id)).toHaveLength(2);
});

test("a plain terminal's task notifies the person, with the text as one argument, and `await` there takes it", async () => {
  const soldier = heldSoldier(project);
  soldier.finish();
  const { id } = await project.json("dispatch", `$(touch hacked) ${soldier.prompt}`);
  await expect.poll(notified).toContain(`vx: Mission ${id} is done: 1 commit, 1 file, +1 -0. ($(touch hacked) Add`);
  expect(project.has("hacked")).toBe(false);
  expect(await heldReason(project, id)).toBe("");
  expect(await project.vx("sentinel", "await")).toMatchObject({ code: 2, stderr: expect.stringContaining(id) });
});
