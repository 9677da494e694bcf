import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Project } from "../support/project.ts";
import { commit, hold } from "../support/steps.ts";
import { until } from "../support/until.ts";
import { type Bench, benchmark } from "./bench.ts";
import { openCodeProject, passThrough } from "./troops.ts";

/** Copies the record of a real closed task, since running 10,000 of them would take half an hour. */
async function addHistory(project: Project, count: number) {
  const id = await passThrough(project);
  const archive = join(project.world.vxHome, "archive");
  const find = () =>
    readdirSync(archive, { recursive: true, encoding: "utf8" }).find((path) => path.endsWith(`${id}.json`));
  const path = join(archive, await until(find));
  await project.json("sentinel", "stop");
  const record = readFileSync(path, "utf8");
  for (let index = 1; index < count; index++) {
    const copy = `h${String(index).padStart(7, "0")}`;
    writeFileSync(path.replaceAll(id, copy), record.replaceAll(id, copy));
  }
  return id;
}

async function compare(
  bench: Bench,
  project: Project,
  measure: string,
  maxRatio: number | undefined,
  round: () => Promise<number>,
) {
  const floor = () => bench.time(() => project.run("node", ["-e", "0"]));
  await round();
  const [vx, node] = await bench.sample(bench.size(15, 3), round, floor);
  bench.report({
    measure,
    value: vx.median,
    unit: "ms",
    baseline: { name: "node -e 0", value: node.median },
    maxRatio,
  });
}

for (const size of [10, 10_000]) {
  benchmark(`with ${size.toLocaleString("en")} closed tasks`, async (bench) => {
    const project = await openCodeProject(bench);
    const closed = await addHistory(project, bench.size(size, size / 10));
    const { id } = await project.json(
      "dispatch",
      "--wait",
      project.world.model.script([commit({ "a.txt": "a\n" })]).marker,
    );
    const time = (...args: string[]) => bench.time(() => project.vx(...args));

    const simple = {
      "--help": ["--help"],
      status: ["status"],
      "status --json": ["status", "--json"],
      "status <id>": ["status", id],
      "status <closed id>": ["status", closed],
      "wait <id>": ["wait", id],
      "logs <id>": ["logs", id],
      "pending list": ["pending", "list"],
      "sentinel status": ["sentinel", "status"],
      "sentinel drain": ["sentinel", "drain"],
      roles: ["roles"],
      cost: ["cost"],
      yolo: ["yolo"],
    };
    for (const [name, args] of Object.entries(simple))
      await compare(bench, project, `vx ${name}`, 1.75, () => time(...args));
    await compare(bench, project, "vx diff <id>", undefined, () => time("diff", id));
    await compare(bench, project, "vx status --all", undefined, () => time("status", "--all"));
    await compare(bench, project, "vx status, as the first command", 8, async () => {
      await project.json("sentinel", "stop");
      const taken = await time("status");
      // The new sentinel's own catching up would slow the baseline, which is timed next.
      await sleep(300);
      return taken;
    });
    await compare(bench, project, "the same, once after an install, with no code cache", undefined, async () => {
      await project.json("sentinel", "stop");
      rmSync(join(project.world.vxHome, "cache"), { recursive: true });
      const taken = await time("status");
      await sleep(300);
      return taken;
    });
  });
}

benchmark("dispatch to the soldier's first model request", async (bench) => {
  const project = await openCodeProject(bench);
  const { opencode, model } = project.world;
  const toFirstRequest = async (begin: (prompt: string) => Promise<() => Promise<unknown>>) => {
    const script = model.script([hold()]);
    // Leaves time to make the next spare camp ready.
    await sleep(bench.size(800, 300));
    const start = performance.now();
    const [{ at }, end] = await Promise.all([script.request(), begin(script.marker)]);
    await end();
    return at - start;
  };
  const throughVx = () =>
    toFirstRequest(async (prompt) => {
      const { id } = await project.json("dispatch", prompt);
      return () => project.json("stop", id).then(() => project.json("strike", id));
    });
  const direct = () =>
    toFirstRequest(async (prompt) => {
      await project.run("node", ["-e", "0"]);
      const session = await opencode.session(project.path);
      await session.prompt(prompt);
      return session.delete;
    });

  await bench.sample(2, throughVx, direct);
  const [vx, floor] = await bench.sample(bench.size(7, 2), throughVx, direct);
  const baseline = { name: "node -e 0, then a bare session", value: floor.median };
  bench.report({ measure: "into a ready camp, on OpenCode", value: vx.median, unit: "ms", baseline });
});
