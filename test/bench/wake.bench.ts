import type { Project } from "../support/project.ts";
import { type Bench, benchmark } from "./bench.ts";
import { muster, openCodeProject, startRelay, wakeThroughVx } from "./troops.ts";

async function race(bench: Bench, project: Project, rounds: number) {
  const contenders = [() => wakeThroughVx(project), await startRelay(project)] as const;
  await bench.sample(bench.size(2, 1), ...contenders);
  return bench.sample(rounds, ...contenders);
}

benchmark("a soldier's last token to its commander's model request", async (bench) => {
  const [vx, relay] = await race(bench, await openCodeProject(bench), bench.size(21, 3));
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
  const [vx, relay] = await race(bench, project, bench.size(20, 3));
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
