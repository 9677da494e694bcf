import { setTimeout as sleep } from "node:timers/promises";
import { scriptItem, startTodo, todoOf } from "../support/campaign.ts";
import { commit, say } from "../support/steps.ts";
import type { World } from "../support/world.ts";

interface Shape {
  items: number;
  /** Items in a wave. Each comes after all of the wave before. */
  width: number;
  /** How long the model takes over an item, in milliseconds. */
  turn: number;
  maxSoldiers: number;
}

/** The time from `vx campaign start` to the return of `vx wait`, in a new project. */
export async function timeCampaign(world: World, { items, width, turn, maxSoldiers }: Shape) {
  const project = await world.project({ init: true, config: { maxSoldiers } });
  const scripted = Array.from({ length: items }, (_, index) => {
    const waveStart = index - (index % width);
    const after = waveStart === 0 ? [] : Array.from({ length: width }, (_, other) => waveStart - other);
    const work = () => sleep(turn).then(() => commit({ [`${index + 1}.txt`]: "x\n" }));
    return scriptItem(world, index + 1, { after, engineer: [work, say("Built.")] });
  });
  const start = performance.now();
  const { id } = await startTodo(project, todoOf(...scripted));
  const { campaigns } = await project.json("wait", id);
  const time = performance.now() - start;
  if (campaigns[0].status !== "done")
    throw new Error(`The campaign is ${campaigns[0].status}: ${campaigns[0].progress}`);
  for (const { engineer, auditor, specialist } of scripted)
    for (const script of [engineer, auditor, specialist]) world.model.forget(script);
  return time;
}

export async function warmUp(world: World) {
  await world.opencode.start();
  await timeCampaign(world, { items: 2, width: 2, turn: 0, maxSoldiers: 2 });
  return world;
}
