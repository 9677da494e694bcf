import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, hold, say, signal, testWorld, until } from "../support/index.ts";
import { pause } from "../support/pause.ts";
import { killSentinel } from "../support/sentinel.ts";

test("a worker that cannot start is tried again after pauses, and its task then goes on", async () => {
  const world = await testWorld({ harnesses: ["opencode"] });
  const worker = world.folder("worker");
  const refuse = `test -e ${worker.path}/down && echo >> ${worker.path}/refusals && exit 1`;
  world.install("on-worker", `${refuse}; VX_HOME=${worker.path} exec "$@"`);
  world.env.VX_WORKER_WRAPPER = join(world.bin, "on-worker");
  const project = await world.project({ config: { camp: { spares: 0 } }, init: true });
  const gate = hold();
  const soldier = world.model.script([commit({ "a.txt": "a\n" }), gate, say("Added a.")]);
  const { id } = await project.json("dispatch", soldier.marker);
  await gate.reached;

  worker.write({ down: "", refusals: "" });
  const diedAt = performance.now();
  signal(world.processes().find(({ command }) => command.endsWith(" worker")).pid, "SIGKILL");
  await until(() => worker.read("refusals").length >= 4);

  expect(performance.now() - diedAt).toBeGreaterThan(500);
  gate.release();
  await worker.run("rm", ["down"]);
  expect((await project.json("wait", id)).tasks).toMatchObject([{ status: "done", result: "Added a." }]);
});

test("a Codex soldier gets its rules, though the sentinel restarts before Codex has started", async () => {
  const world = await testWorld({ harnesses: ["codex"] });
  const start = pause(world);
  const codex = realpathSync(join(world.bin, "codex"));
  world.install("codex", `if test -n "$VX_PORT"; then ${start.command}; fi; exec ${codex} "$@"`);
  const project = await world.project({ config: { camp: { spares: 0 } }, init: true });
  const soldier = world.model.script([commit({ "a.txt": "a\n" }), say("Added a.")]);
  await project.json("dispatch", soldier.marker, "--harness", "codex");
  await start.reached();

  await killSentinel(world);
  start.release();

  expect(JSON.stringify((await soldier.request(0)).body)).toContain("needs-decision");
});
