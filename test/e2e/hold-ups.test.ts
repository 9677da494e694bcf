import { cpSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, fileWorld, hold, httpError, say, until } from "../support/index.ts";
import { checkout } from "../support/prepare.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const projectWith = (config) => world.project({ init: true, config: { camp: { spares: 0 }, ...config } });
const scout = (project, script, ...flags) => project.json("dispatch", script.marker, "--role", "explorer", ...flags);

test("one answer resumes every task that the day's budget held", async () => {
  const project = await projectWith({ budget: { day: 1 } });
  const spender = world.model.script([say("Seen.", { input: 2000, output: 0 })]);
  await project.json("wait", (await scout(project, spender, "--model", "mock/priced")).id);
  const held = [await scout(project, world.model.script()), await scout(project, world.model.script())];
  expect(held.map((task) => task.question?.kind)).toEqual(["budget", "budget"]);

  await project.json("decide", held[1].id, "continue");

  const { tasks } = await project.json("wait", ...held.map((task) => task.id));
  expect(tasks.map((task) => task.status)).toEqual(["done", "done"]);
});

test("a queued task passes over a model that was limited while it waited", async () => {
  const project = await projectWith({ maxSoldiers: 1, roles: { explorer: { models: ["mock/m1", "mock/m2"] } } });
  const gate = hold();
  await scout(project, world.model.script([gate, httpError(429, { retryAfter: 3600 }), say("Seen.")]));
  const later = world.model.script([say("Seen too.")]);
  const queued = await scout(project, later);
  expect(queued).toMatchObject({ status: "queued", model: "mock/m1" });

  gate.release();

  expect((await project.json("wait", queued.id)).tasks).toMatchObject([{ status: "done", model: "mock/m2" }]);
  expect(later.requests.map((request) => request.model)).toEqual(["m2"]);
  await project.json("models", "--reset");
});

test("a full disk holds up a turn's end until there is room, and refuses a dispatch cleanly", async () => {
  const project = await projectWith({});
  const control = world.folder("control");
  control.write({ clock: "0" });
  await project.json("sentinel", "stop");
  const options = { env: { SOAK_CONTROL: control.path, NODE_OPTIONS: `--require ${checkout}/test/soak/shim.cjs` } };
  await project.json("sentinel", options);
  const gate = hold();
  const { id } = await project.json("dispatch", world.model.script([commit({ a: "a" }), gate, say("Added.")]).marker);
  await gate.reached;

  control.write({ full: "" });
  gate.release();
  await until(async () => (await project.json("status", id)).activity?.includes("The disk is full"));
  expect((await project.vx("dispatch", "More", "--json")).errorCode).toBe("disk_full");
  rmSync(join(control.path, "full"));

  expect((await project.json("wait", id)).tasks).toMatchObject([{ status: "done", result: "Added." }]);
  expect((await project.json("status")).tasks).toHaveLength(1);
});

test("a task that is to start while an install has taken vx's files away waits for them, and does not fail", async () => {
  const project = await projectWith({});
  const [copy, aside] = [join(world.root, "package"), join(world.root, "aside")];
  for (const folder of ["bin", "templates", "dist"])
    cpSync(join(checkout, folder), join(copy, folder), { recursive: true });
  await project.json("sentinel", "stop");
  await world.run(join(copy, "bin/vx"), ["sentinel"]);
  const gate = hold();
  const { id } = await scout(project, world.model.script([gate, say("Seen.")]));
  await gate.reached;
  await project.json("stop", id);

  renameSync(copy, aside);
  const resumed = await project.vx("redispatch", id, "--fresh", "--json");
  renameSync(aside, copy);
  gate.release();

  expect(resumed.json).toMatchObject({ status: "running", activity: expect.stringContaining("held up") });
  expect((await project.json("wait", id)).tasks[0].status).toBe("done");
});
