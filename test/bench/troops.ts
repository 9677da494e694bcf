import type { Project } from "../support/project.ts";
import { hold, say } from "../support/steps.ts";
import type { Bench } from "./bench.ts";

/** A project that vx is set up in, with a running OpenCode service and room for any number of soldiers. */
export async function openCodeProject(bench: Bench) {
  const world = await bench.world({ harnesses: ["opencode"] });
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
