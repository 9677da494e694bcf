import { setTimeout as sleep } from "node:timers/promises";
import { scriptItem, startTodo, todoOf } from "../support/campaign.ts";
import { commit, say } from "../support/steps.ts";
import type { World } from "../support/world.ts";
import { benchmark } from "./bench.ts";

interface Shape {
  items: number;
  /** Items in a wave. Each comes after all of the wave before. */
  width: number;
  /** How long the model takes over an item, in milliseconds. */
  turn: number;
  maxSoldiers: number;
}

/** The time from `vx campaign start` to the return of `vx wait`, in a new project. */
async function timeCampaign(world: World, { items, width, turn, maxSoldiers }: Shape) {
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

async function warmUp(world: World) {
  await world.opencode.start();
  await timeCampaign(world, { items: 2, width: 2, turn: 0, maxSoldiers: 2 });
  return world;
}

benchmark("campaign in waves", async (b) => {
  const world = await warmUp(await b.world({ harnesses: ["opencode"] }));
  const shape = { items: 12, width: 4, turn: b.size(5000, 200), maxSoldiers: 16 };
  const parallel = await timeCampaign(world, shape);
  const serial = await timeCampaign(world, { ...shape, maxSoldiers: 1 });
  const figure = { measure: "campaign of 12 items in 3 waves", value: parallel / 1000, unit: "s" };
  b.report({ ...figure, baseline: { name: "critical path", value: (3 * shape.turn) / 1000 }, maxRatio: 1.25 });
  b.report({ ...figure, baseline: { name: "one at a time", value: serial / 1000 }, maxRatio: 0.333 });
});

benchmark("campaign at scale", async (b) => {
  const world = await warmUp(await b.world({ harnesses: ["opencode"] }));
  const perItem = async (items: number) =>
    (await timeCampaign(world, { items, width: 4, turn: 0, maxSoldiers: 16 })) / items;
  const [few, many] = [b.size(20, 4), b.size(200, 8)];
  const baseline = { name: `in a todo of ${few}`, value: await perItem(few) };
  b.report({ measure: `an item in a todo of ${many}`, value: await perItem(many), unit: "ms", baseline, maxRatio: 1 });
});
