import { benchmark } from "./bench.ts";
import { timeCampaign, warmUp } from "./campaigns.ts";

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
