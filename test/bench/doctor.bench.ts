import { benchmark } from "./bench.ts";

const PROBED = ["opencode", "claude", "codex", "pi", "git"];

benchmark("doctor", async (b) => {
  const world = await b.world({ harnesses: ["opencode", "claude", "codex", "pi"] });
  const project = await world.project({ init: ["opencode", "claude", "codex", "pi"] });
  await world.opencode.start();

  const [doctor, startUp, ...probes] = await b.sample(
    b.size(20, 2),
    () => b.time(() => project.vx("doctor")),
    () => b.time(() => project.vx("--version")),
    ...PROBED.map((program) => () => b.time(() => project.run(program, ["--version"]))),
  );

  const slowest = Math.max(...probes.map(({ median }) => median));
  const name = PROBED[probes.findIndex(({ median }) => median === slowest)];
  b.report({
    measure: "vx doctor, four harnesses, less vx's start-up",
    value: doctor.median - startUp.median,
    unit: "ms",
    baseline: { name: `its slowest probe, ${name} --version`, value: slowest },
    maxRatio: 1.5,
  });
});
