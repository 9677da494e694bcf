import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openCommander } from "../support/commander.ts";
import type { Project } from "../support/project.ts";
import { commit, hold, say, shell } from "../support/steps.ts";
import { type Bench, benchmark } from "./bench.ts";
import { muster, openCodeProject } from "./troops.ts";

/** A real soldier works for minutes, by when its dispatch has long left the machine in peace. */
const SETTLE = 500;
const RESULT = "Added the note, and the tests pass.";

/** From the model's release of a mission's last answer to its commander's next request. */
async function wakeThroughVx(project: Project) {
  const gate = hold();
  const soldier = project.world.model.script([commit({ "note.txt": "Note\n" }), gate, say(RESULT)]);
  const commander = await openCommander(project);
  const { id } = await commander.dispatch(soldier.marker);
  await Promise.all([gate.reached, commander.idle()]);
  await sleep(SETTLE);
  const released = gate.release();
  const { at } = await commander.woken(id, "is done");
  await commander.idle();
  await project.json("strike", id, "--discard");
  return at - released;
}

async function startRelay({ world, path }: Project) {
  const { opencode, model } = world;
  const env = { URL: opencode.state.url, AUTHORIZATION: opencode.authorization };
  await once(world.run("node", [join(import.meta.dirname, "relay.mjs")], { env }).child.stdout, "data");
  let round = 0;
  return async () => {
    const gate = hold();
    const name = `r${++round}`;
    const scripts = {
      from: model.script([shell("true"), gate, say(RESULT)]),
      to: model.script([shell("true"), say("Waiting.")]),
    };
    for (const [side, script] of Object.entries(scripts)) {
      const id = `ses_${side}_${name}`;
      await opencode.api("POST", "/session", { id, title: side, location: { directory: path } });
      await opencode.api("POST", `/session/${id}/prompt`, { text: script.marker });
    }
    await Promise.all([gate.reached, scripts.to.request(1)]);
    await sleep(SETTLE);
    const released = gate.release();
    return (await scripts.to.request("Relayed")).at - released;
  };
}

async function race(bench: Bench, project: Project, rounds: number) {
  const contenders = [() => wakeThroughVx(project), await startRelay(project)] as const;
  await bench.sample(bench.size(3, 1), ...contenders);
  return bench.sample(rounds, ...contenders);
}

benchmark("a soldier's last token to its commander's model request", async (bench) => {
  const [vx, relay] = await race(bench, await openCodeProject(bench), bench.size(31, 3));
  const name = "bare relay";
  bench.report({
    measure: "median",
    value: vx.median,
    unit: "ms",
    baseline: { name, value: relay.median },
    maxRatio: 1.5,
  });
  bench.report({ measure: "p95", value: vx.p95, unit: "ms", baseline: { name, value: relay.p95 } });
});

benchmark("the same, while other soldiers stream 50 tokens a second", async (bench) => {
  const project = await openCodeProject(bench);
  const count = bench.size(30, 3);
  await muster(project, count, 50);
  const [vx, relay] = await race(bench, project, bench.size(40, 3));
  const name = "bare relay";
  bench.report({
    measure: `median, ${count} streaming`,
    value: vx.median,
    unit: "ms",
    baseline: { name, value: relay.median },
  });
  bench.report({
    measure: `p95, ${count} streaming`,
    value: vx.p95,
    unit: "ms",
    baseline: { name, value: relay.p95 },
    maxRatio: 3,
  });
});
