import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { testWorld, until } from "../support/index.ts";
import { checkout } from "../support/prepare.ts";

const facts = async (world, options = {}) => (await world.vx("sentinel", "status", "--json", options)).json;
const starts = (world) => readFileSync(join(world.vxHome, "sentinel.log"), "utf8").match(/"Started"/g).length;

test("asking for its status starts nothing, and stopping it leaves nothing", async () => {
  const world = await testWorld();
  expect(await facts(world)).toEqual({ running: false, pid: null });

  await world.vx("status");
  expect((await facts(world)).running).toBe(true);
  expect(statSync(world.vxHome).mode & 0o777).toBe(0o700);

  expect((await world.vx("sentinel", "stop")).code).toBe(0);
  await until(() => world.processes().length === 0);
  expect((await facts(world)).running).toBe(false);
});

test("thirty commands at once leave one sentinel", async () => {
  const world = await testWorld();
  const results = await Promise.all(Array.from({ length: 30 }, () => world.vx("sentinel", "--json")));

  expect(new Set(results.map((result) => result.json.pid))).toEqual(new Set([(await facts(world)).pid]));
  expect(starts(world)).toBe(1);
  // The sentinel and its parent.
  await until(() => world.processes().length === 2);
});

test("after kill -9 it comes back with no command run", async () => {
  const world = await testWorld();
  const { pid } = (await world.vx("sentinel", "--json")).json;

  process.kill(pid, "SIGKILL");

  await until(() => starts(world) === 2);
  expect(await facts(world)).toMatchObject({ running: true, pid: expect.not.toBeOneOf([pid]) });
});

test("it works from a home whose path is too long for a socket", async () => {
  const world = await testWorld();
  const options = { env: { VX_HOME: join(world.root, "a long name ".repeat(12)) } };

  expect((await world.vx("status", options)).code).toBe(0);
  expect((await facts(world, options)).running).toBe(true);
  await world.vx("sentinel", "stop", options);
});

test("it ends when its home is deleted", async () => {
  const world = await testWorld();
  await world.vx("sentinel");

  rmSync(world.vxHome, { recursive: true, maxRetries: 5 });

  await until(() => world.processes().length === 0);
  expect((await facts(world)).running).toBe(false);
});

test("it gives way to a newer vx, and serves an older one", async () => {
  const world = await testWorld();
  const { builtAt, pid } = (await world.vx("sentinel", "--json")).json;
  const newer = join(world.root, "newer");
  for (const folder of ["bin", "templates"]) cpSync(join(checkout, folder), join(newer, folder), { recursive: true });
  cpSync(join(checkout, "dist"), join(newer, "dist"), {
    recursive: true,
    filter: (path) => !path.endsWith("/dist/web"),
  });
  const restamp = `grep -rl ${builtAt} dist | while read -r f; do sed s/${builtAt}/${builtAt + 1}/g "$f" > t && mv t "$f"; done`;
  await world.run("sh", ["-c", restamp], { cwd: newer });

  expect((await world.run(join(newer, "bin/vx"), ["status"])).code).toBe(0);
  const successor = await facts(world);
  expect(successor.builtAt).toBe(builtAt + 1);
  expect(successor.pid).not.toBe(pid);

  expect((await world.vx("status")).code).toBe(0);
  expect((await facts(world)).pid).toBe(successor.pid);
});

test("a damaged task record is reported, and one of a newer vx stops the start with the fix", async () => {
  const world = await testWorld();
  mkdirSync(join(world.vxHome, "tasks"), { recursive: true });
  writeFileSync(join(world.vxHome, "tasks/broken.json"), '{"format":1,"id":');
  expect((await world.vx("status")).stdout).toMatch(/damaged record was set aside: .*broken\.json\.damaged-/);

  await world.vx("sentinel", "stop");
  writeFileSync(join(world.vxHome, "tasks/future.json"), '{"format":999}');
  const result = await world.vx("status");
  expect(result.code).toBe(1);
  expect(result.stderr).toContain("written by a newer vx");
});

test("whatever arrives on its socket gets an error and does no harm", async () => {
  const world = await testWorld();
  const { pid } = (await world.vx("sentinel", "--json")).json;
  const envelope = { build: { version: "0", builtAt: 0 }, caller: { pid: 1, cwd: "/", env: {} } };
  const method = fc.constantFrom("dispatch", "task", "wait", "prompt", "strike", "__proto__", "constructor");
  const line = fc.oneof(
    fc.string(),
    fc.json(),
    fc.record({ method, params: fc.jsonValue() }).map((part) => JSON.stringify({ ...envelope, ...part })),
  );

  await fc.assert(
    fc.asyncProperty(line, async (request) => {
      const socket = connect(join(world.vxHome, "run/socket"));
      socket.write(`${request}\n`);
      expect(JSON.parse(await text(socket)).error.code).toBeOneOf(["bad_request", "usage", "unknown_method"]);
    }),
    { seed: 4, numRuns: 200 },
  );
  expect((await facts(world)).pid).toBe(pid);
});
