import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openCommander } from "../support/commander.ts";
import type { Project } from "../support/project.ts";
import type { Release } from "../support/release.ts";
import { commit, hold, say, shell } from "../support/steps.ts";
import { until } from "../support/until.ts";
import type { Bench } from "./bench.ts";

/** A real soldier works for minutes, by when its dispatch has long left the machine in peace. */
export const SETTLE = 500;
export const RESULT = "Added the note, and the tests pass.";

/** A project that vx is set up in, with a running OpenCode service and room for any number of soldiers. */
export async function openCodeProject(bench: Bench, release?: Release) {
  const world = await bench.world({ harnesses: ["opencode"], release });
  await world.opencode.start();
  return world.project({ init: true, config: { maxSoldiers: 128 } });
}

/** Starts soldiers whose turns do not end: they wait for the model or, with `tokensPerSecond`, stream its answer. */
export async function muster(project: Project, count: number, tokensPerSecond?: number) {
  for (let index = 0; index < count; index++) {
    const step = tokensPerSecond ? say("word ".repeat(tokensPerSecond * 600)) : hold();
    const script = project.world.model.script([step], { tokensPerSecond });
    await project.json("dispatch", script.marker);
    await script.request();
  }
}

/** One scout, from dispatch to strike. */
export async function passThrough(project: Project) {
  const script = project.world.model.script([say("Nothing to report.")]);
  const { id } = await project.json("dispatch", "--kind", "scout", "--wait", script.marker);
  await project.json("strike", id);
  project.world.model.forget(script);
  return id as string;
}

/** Starts the bare relay. Each call of the result times it once, from a last token to the next model request. */
export async function startRelay({ world, path }: Project) {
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

/** From the model's release of a mission's last answer to its commander's next request. */
export async function wakeThroughVx(project: Project) {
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

/** Until the sentinel has had time to begin on its spares, and has nothing running any more. */
export async function atRest({ world }: Project) {
  let quietSince = performance.now();
  await until(() => {
    if (world.processes().some(({ command }) => /^\S*\b(git|npm|rm) /.test(command))) quietSince = performance.now();
    return performance.now() - quietSince > 2500;
  });
}
