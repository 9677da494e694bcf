import { Configs } from "../../src/config/configs.ts";
import { LocalHost } from "../../src/host/local.ts";
import { Roster } from "../../src/roster/roster.ts";
import { benchmark } from "./bench.ts";

benchmark("roster", async (b) => {
  const world = await b.world({ harnesses: ["opencode"] });
  // As many models as a router offers, so that matching a chain has real work to do.
  const home = world.folder(world.home);
  const settings = JSON.parse(home.read(".config/opencode/opencode.json"));
  for (const family of ["claude-sonnet", "claude-opus", "gpt", "gemini", "other"]) {
    for (let version = 0; version < 80; version++) settings.providers.mock.models[`${family}-${version}`] = {};
  }
  home.write({
    ".config/opencode/opencode.json": JSON.stringify(settings),
    ".config/vx/config.yaml": "budget: { day: 50 }",
  });
  const { path } = await world.project({
    config: { checks: { test: "true" }, permissions: { shell: { "rm *": "ask" } } },
    files: { ".vx/roles/dba.md": "---\nextends: oracle\n---\nMind the locks.\n" },
  });

  const base = { home: world.vxHome, log: { info() {}, problem() {} } };
  const configs = new Configs(base, world.folder("managed").path);
  const roster = new Roster({
    ...base,
    configs,
    host: new LocalHost(base),
    commanders: { model: async () => undefined },
  });
  const context = { project: { id: "p", root: path, gitDir: "", commonDir: "", trusted: true }, env: world.env };
  const resolve = async () => roster.instructions(await roster.assign({ role: "dba" }, context, null), context);
  await resolve();

  const [resolution, reading] = await b.sample(
    b.size(200, 20),
    () => b.time(resolve),
    () => b.time(() => configs.get(context.project, context.env)),
  );
  b.report({ measure: "Resolution in a warm dispatch, 400 models", value: resolution.median, unit: "ms", max: 10 });
  b.report({ measure: "Reading the unchanged configuration", value: reading.median, unit: "ms", max: 1 });

  const project = world.folder(path);
  for (const command of ["config", "cost", "roles"]) {
    await project.vx(command);
    const [vx, floor] = await b.sample(
      b.size(20, 2),
      () => b.time(() => project.vx(command)),
      () => b.time(() => world.run("node", ["-e", "0"])),
    );
    const baseline = { name: "node -e 0", value: floor.median };
    b.report({
      measure: `vx ${command}`,
      value: vx.median,
      unit: "ms",
      baseline,
      maxRatio: 1.75,
    });
  }
});
