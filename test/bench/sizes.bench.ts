import { commit, hold, say } from "../support/steps.ts";
import { benchmark, summarize } from "./bench.ts";
import { atRest, startRelay, wakeThroughVx } from "./troops.ts";

for (const size of [100, 50_000]) {
  benchmark(`a repository of ${size.toLocaleString("en")} files`, async (bench) => {
    const world = await bench.world({ harnesses: ["opencode"] });
    const names = Array.from({ length: bench.size(size, size / 50) }, (_, index) => `src/${index % 500}/${index}.txt`);
    const project = await world.project({ files: Object.fromEntries(names.map((name) => [name, name])), init: true });
    await project.git("gc", "-q");
    await world.opencode.start();

    const times = { dispatch: [], diff: [], land: [] };
    for (let round = 0; round <= bench.size(3, 1); round++) {
      const gate = hold();
      const soldier = world.model.script([commit({ [`${round}.txt`]: "x\n" }), gate, say("Added.")]);
      await atRest(project);
      const start = performance.now();
      const { id } = await project.json("dispatch", soldier.marker);
      times.dispatch.push((await soldier.request()).at - start);
      await gate.reached;
      gate.release();
      await project.json("wait", id);
      await atRest(project);
      times.diff.push(await bench.time(() => project.json("diff", id)));
      times.land.push(await bench.time(() => project.json("land", id)));
    }
    const [status] = await bench.sample(9, () => bench.time(() => project.git("status", "--porcelain")));
    const floor = { name: "git status", value: status.median };
    const measures = {
      dispatch: "dispatch to the first model request",
      diff: "vx diff",
      land: "vx land, with no checks",
    };
    // The first round makes the first camp.
    bench.report({
      measure: "the first dispatch, with no camp",
      value: times.dispatch[0],
      unit: "ms",
      baseline: floor,
    });
    for (const [name, measure] of Object.entries(measures)) {
      bench.report({ measure, value: summarize(times[name].slice(1)).median, unit: "ms", baseline: floor });
    }

    const rested = () => atRest(project).then(() => wakeThroughVx(project));
    const [wake, relay] = await bench.sample(bench.size(5, 1), rested, await startRelay(project));
    const baseline = { name: "bare relay and git status", value: relay.median + status.median };
    bench.report({ measure: "last token to the commander's model request", value: wake.median, unit: "ms", baseline });
  });
}
