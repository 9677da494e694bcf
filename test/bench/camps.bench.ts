import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Project } from "../support/project.ts";
import { succeeded } from "../support/run.ts";
import { commit, say } from "../support/steps.ts";
import { benchmark } from "./bench.ts";
import { dispatch, dispatchIntoSpare, INSTALL, largeProject } from "./large-project.ts";
import { atRest } from "./troops.ts";

/** What a person does without vx, up to the model's first request. */
async function byHand(project: Project, name: string) {
  const script = project.world.model.script([say("Done.")]);
  const path = join(project.world.root, name);
  const start = performance.now();
  await project.git("worktree", "add", "-q", "-b", name, path);
  const worktree = project.world.folder(path);
  succeeded(await worktree.run("npm", INSTALL), "npm ci");
  succeeded(await worktree.run("opencode", ["run", script.marker]), "opencode run");
  return { time: (await script.request()).at - start, path };
}

benchmark("dispatch into a ready camp of 10,000 files with npm dependencies", async (bench) => {
  const project = await largeProject(bench);
  let round = 0;
  const throughVx = () => dispatchIntoSpare(project);
  const manual = async () => {
    await atRest(project);
    const { time, path } = await byHand(project, `by-hand-${round++}`);
    rmSync(path, { recursive: true });
    return time;
  };

  await throughVx();
  const startNode = () => bench.time(() => project.run("node", ["-e", "0"]));
  const [vx, hand] = await bench.sample(bench.size(3, 1), throughVx, manual);
  await atRest(project);
  const [node] = await bench.sample(bench.size(21, 3), startNode);
  const figure = { measure: "dispatch to the first model request", value: vx.median, unit: "ms" };
  bench.report({ ...figure, baseline: { name: "node -e 0", value: node.median }, maxRatio: 10 });
  bench.report({ ...figure, baseline: { name: "worktree, npm ci, opencode run", value: hand.median }, maxRatio: 0.1 });
});

benchmark("a burst of ten dispatches into an empty pool", async (bench) => {
  const project = await largeProject(bench, { spares: 0 });
  const burst = Array.from({ length: bench.size(10, 2) }, (_, index) => `by-hand-${index}`);
  await project.json("status");
  const times = (await Promise.all(burst.map(() => dispatch(project)))).map(({ time }) => time);
  await project.json("stop", "--all");
  await atRest(project);
  // git's locks make it unsafe to add worktrees side by side.
  const manual: number[] = [];
  for (const name of burst) manual.push((await byHand(project, name)).time);

  const baseline = { name: "by hand, one after another", value: manual.reduce((sum, time) => sum + time) };
  bench.report({
    measure: "until the last soldier's first model request",
    value: Math.max(...times),
    unit: "ms",
    baseline,
  });
  bench.report({ measure: "until the first one's", value: Math.min(...times), unit: "ms" });
});

benchmark("landing ten siblings with a 3 s check", async (bench) => {
  const check = `sleep ${bench.size(3, 0.2)}`;
  const project = await largeProject(bench, { checks: { test: check } });
  const siblings = Array.from({ length: bench.size(10, 2) }, (_, index) => index);
  const tasks = [];
  for (const index of siblings) {
    const script = project.world.model.script([commit({ [`src/new-${index}.js`]: `export default ${index};\n` })]);
    tasks.push(await project.json("dispatch", "--wait", script.marker));
  }
  // The same work, landed by hand on a branch of its own.
  const trunk = project.world.folder("trunk");
  await project.git("worktree", "add", "-q", "-b", "trunk", trunk.path);
  await sleep(1000);
  await atRest(project);

  const manual = await bench.time(async () => {
    await trunk.git("cherry-pick", ...tasks.map(({ camp }) => camp.branch));
    succeeded(await trunk.run("sh", ["-c", check]), check);
  });
  const value = await bench.time(() => project.vx("land", ...tasks.map(({ id }) => id)));
  const baseline = { name: "cherry-pick all, check once", value: manual };
  bench.report({ measure: "vx land, all ten camps struck", value, unit: "ms", baseline, maxRatio: 1.5 });
});
