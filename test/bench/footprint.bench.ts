import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { freemem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { openCommander } from "../support/commander.ts";
import { missing } from "../support/programs.ts";
import { sentinelPid } from "../support/sentinel.ts";
import { commit, hold, say } from "../support/steps.ts";
import { until } from "../support/until.ts";
import type { World } from "../support/world.ts";
import { benchmark, summarize } from "./bench.ts";
import { muster, openCodeProject, passThrough } from "./troops.ts";

const ps = (field: string, pid: number) =>
  execFileSync("ps", ["-o", `${field}=`, "-p", `${pid}`], { encoding: "utf8" }).trim();
const residentMegabytes = (pid: number) => Number(ps("rss", pid)) / 1024;
const sentinelOf = (world: World) => until(() => sentinelPid(world));

/** Where the system tells it, pages that processes share are counted once, or many copies of one program would look worse. */
function totalMegabytes(processes: { pid: number }[]) {
  const share = (pid: number) =>
    process.platform === "linux"
      ? Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]) / 1024
      : residentMegabytes(pid);
  return processes.reduce((sum, { pid }) => {
    try {
      return sum + (share(pid) || 0);
    } catch {
      // It has just ended.
      return sum;
    }
  }, 0);
}

function processorMilliseconds(pid: number) {
  if (process.platform !== "linux")
    return (
      ps("time", pid)
        .split(":")
        .reduce((sum, part) => sum * 60 + Number(part), 0) * 1000
    );
  const onThread = (thread: string) =>
    Number(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8").split(" ")[0]);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + onThread(thread) / 1e6, 0);
}

function idleNode(world: World) {
  return world.run("node", ["-e", "setInterval(() => {}, 2 ** 30)"]).child.pid as number;
}

benchmark("an idle sentinel", async (bench) => {
  const project = await openCodeProject(bench);
  const { world } = project;
  const node = idleNode(world);
  const name = "an idle node";
  const memory = (measure: string, pid: number) =>
    bench.report({
      measure,
      value: residentMegabytes(pid),
      unit: "MB",
      baseline: { name, value: residentMegabytes(node) },
      max: 90,
    });

  await project.json("status");
  const sentinel = await sentinelOf(world);
  memory("memory, just started", sentinel);

  const commander = await openCommander(project);
  const done = await commander.dispatch(world.model.script([commit({ "a.txt": "a\n" })]).marker);
  await commander.woken(done.id);
  await commander.dispatch(world.model.script([hold()]).marker);
  // V8 tidies its heap for a while after the last work.
  await sleep(bench.size(40_000, 1000));
  const period = bench.size(15_000, 1000);
  const before = [sentinel, node].map(processorMilliseconds);
  await sleep(period);
  const [own = 0, floor = 0] = [sentinel, node].map(
    (pid, index) => ((processorMilliseconds(pid) - (before[index] ?? 0)) / period) * 100,
  );
  memory("memory, after a wake and with a soldier waiting", sentinel);
  bench.report({
    measure: "processor time meanwhile",
    value: own,
    unit: "%",
    baseline: { name, value: floor },
    max: 0.1,
  });
});

benchmark("many OpenCode soldiers", async (bench) => {
  const project = await openCodeProject(bench);
  const { world } = project;
  const [some, many] = bench.size([30, 100], [3, 6]) as [number, number];
  await muster(project, some);
  await sleep(bench.size(5000, 1000));
  const value = totalMegabytes(world.processes());

  let baseline: { name: string; value: number } | undefined;
  if (!missing("tmux")) {
    // Thirty need 8 GB. On a smaller machine a few are opened, and each further one counts as what the later ones added.
    const known = new Set(world.processes().map(({ pid }) => pid));
    const uis = () => world.processes().filter(({ pid, command }) => !known.has(pid) && /^\S*opencode/.test(command));
    const [opened, totals] = [bench.size(freemem() > 12 * 2 ** 30 ? some : 5, 2), [] as number[]];
    const panes = [];
    for (let index = 0; index < opened; index++) {
      panes.push(await world.tmux.open("exec opencode", { cwd: project.path }));
      await panes.at(-1)?.shows("ctrl+p");
      if (index === 0 || index === opened - 1) await sleep(bench.size(3000, 500));
      totals.push(totalMegabytes(uis()));
    }
    const each = ((totals.at(-1) ?? 0) - (totals[0] ?? 0)) / (opened - 1);
    baseline = {
      name: `${some} UIs${opened < some ? `, scaled from ${opened}` : ""}`,
      value: (totals[0] ?? 0) + each * (some - 1),
    };
    for (const pane of panes) await pane.close();
  }
  bench.report({ measure: `all processes, ${some} soldiers`, value, unit: "MB", baseline, maxRatio: 0.25 });

  await muster(project, many - some);
  bench.report({
    measure: `sentinel, ${many} soldiers`,
    value: residentMegabytes(await sentinelOf(world)),
    unit: "MB",
    max: 130,
  });
  const [status, node] = await bench.sample(
    bench.size(21, 3),
    () => bench.time(() => project.vx("status")),
    () => bench.time(() => project.run("node", ["-e", "0"])),
  );
  const floor = { name: "node -e 0", value: node.median };
  bench.report({
    measure: `vx status, ${many} soldiers`,
    value: status.median,
    unit: "ms",
    baseline: floor,
    maxRatio: 1.75,
  });
});

benchmark("the sentinel over a long life", async (bench) => {
  const project = await openCodeProject(bench);
  const [tasks, atOnce] = [bench.size(2000, 40), 4];
  const sizes: number[] = [];
  for (let done = 0; done < tasks; done += atOnce) {
    await Promise.all(Array.from({ length: atOnce }, () => passThrough(project)));
    sizes.push(residentMegabytes(await sentinelOf(project.world)));
  }
  // Memory rises and falls between collections, so each end is the median of a fifth of the run. The first fifth is warm-up.
  const fifth = (index: number) =>
    summarize(sizes.slice((sizes.length / 5) * index, (sizes.length / 5) * (index + 1))).median;
  const baseline = { name: "in the second fifth", value: fifth(1) };
  bench.report({
    measure: `memory in the last fifth of ${tasks} tasks`,
    value: fifth(4),
    unit: "MB",
    baseline,
    maxRatio: 1.1,
  });
});

benchmark("text that a commander must read", async (bench) => {
  const project = await openCodeProject(bench);
  const commander = await openCommander(project);
  const soldier = project.world.model.script([commit({ "a.txt": "a\n" }), say("A very long report. ".repeat(500))]);
  const { id } = await commander.dispatch(soldier.marker);
  const report = (measure: string, text: string, max: number) =>
    bench.report({ measure, value: Buffer.byteLength(text) / 1024, unit: "KB", max });

  report("the block in AGENTS.md", project.read("AGENTS.md"), 1.5);
  report("the vx skill", project.read(".claude/skills/vx/SKILL.md"), 8);
  report("a wake, for a 10 KB result", (await commander.woken(id)).latest, 1.1);
});
