import { type Bench, benchmark } from "./bench.ts";
import { timeCampaign, warmUp } from "./campaigns.ts";
import { dispatchIntoSpare, largeProject } from "./large-project.ts";
import { openCodeProject, wakeThroughVx } from "./troops.ts";

const RELEASE = "0.1.0";

async function compare(bench: Bench, measure: string, rounds: number, projects, round) {
  const contenders = projects.map((project) => () => round(project));
  await bench.sample(bench.size(2, 1), ...contenders);
  const [now, before] = await bench.sample(bench.size(rounds, 1), ...contenders);
  const baseline = { name: `vx ${RELEASE}`, value: before.median };
  bench.report({ measure, value: now.median, unit: "ms", baseline, maxRatio: 1.1 });
}

benchmark("a wake, beside the last release", async (bench) => {
  const projects = [await openCodeProject(bench), await openCodeProject(bench, RELEASE)];
  await compare(bench, "last token to the commander's model request", 31, projects, wakeThroughVx);
});

benchmark("a dispatch into a ready camp of 10,000 files, beside the last release", async (bench) => {
  const projects = [await largeProject(bench), await largeProject(bench, { release: RELEASE })];
  await compare(bench, "dispatch to the first model request", 15, projects, dispatchIntoSpare);
});

benchmark("a campaign's item, beside the last release", async (bench) => {
  const shape = { items: bench.size(12, 4), width: 4, turn: 0, maxSoldiers: 16 };
  const contender = async (release?) => {
    const world = await warmUp(await bench.world({ harnesses: ["opencode"], release }));
    return async () => (await timeCampaign(world, shape)) / shape.items;
  };
  const [now, before] = await bench.sample(bench.size(3, 1), await contender(), await contender(RELEASE));
  const baseline = { name: `vx ${RELEASE}`, value: before.median };
  bench.report({ measure: "an item, with a model that takes no time", value: now.median, unit: "ms", baseline });
});
