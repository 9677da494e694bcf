import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openCommander } from "../support/commander.ts";
import { commit, fileWorld, hold, say } from "../support/index.ts";
import { pause } from "../support/pause.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
await world.opencode.start();
const newProject = (checks = {}) => world.project({ config: { camp: { spares: 0 }, checks }, init: true });

async function mission(project, name, later = []) {
  const soldier = world.model.script([commit({ [name]: "first" }), say("Written."), ...later]);
  return project.json("dispatch", soldier.marker, "--wait");
}

test("a prompt during the checks calls the landing off, and both say so", async () => {
  const [check, gate] = [pause(world), hold()];
  const project = await newProject({ slow: check.command });
  const { id } = await mission(project, "a.txt", [gate, commit({ "a.txt": "second" }), say("Changed.")]);
  const landing = project.vx("land", id, "--json");
  await check.reached();

  const prompted = await project.vx("prompt", id, "Change it.");

  expect(prompted).toMatchObject({ code: 0, text: expect.stringContaining("called off") });
  expect(await landing).toMatchObject({ code: 1, errorCode: "called_off" });
  check.release();
  gate.release();
  expect((await project.json("wait", id)).tasks).toMatchObject([{ status: "done", delivery: null }]);
  expect(project.has("a.txt")).toBe(false);
  await project.json("land", id);
  expect(project.read("a.txt")).toBe("second");
});

test("a stop during the checks does not tell the commander again that the task is done", async () => {
  const check = pause(world);
  const project = await newProject({ slow: check.command });
  const commander = await openCommander(project);
  const adds = (name) => world.model.script([commit({ [name]: "" }), say("Written.")]).marker;
  const { id } = await commander.dispatch(adds("a.txt"));
  await commander.script.request(`Mission ${id} is done`);
  const landing = project.vx("land", id, "--json");
  await check.reached();

  await project.json("stop", id);

  expect((await landing).errorCode).toBe("called_off");
  const next = await commander.dispatch(adds("b.txt"));
  const { users } = await commander.script.request(`Mission ${next.id} is done`);
  expect(users.filter((text) => text.includes(`Mission ${id} is done`))).toHaveLength(1);
});

test("once the base is moving, prompt, stop and strike are refused", async () => {
  const hook = pause(world);
  const project = await newProject();
  const { id } = await mission(project, "a.txt");
  project.write({ ".git/hooks/post-merge": `#!/bin/sh\n${hook.command}\n` });
  chmodSync(join(project.path, ".git/hooks/post-merge"), 0o755);
  const landing = project.vx("land", id);
  await hook.reached();

  for (const words of [
    ["prompt", id, "Change it."],
    ["stop", id],
    ["strike", id, "--discard"],
  ]) {
    expect((await project.vx(...words, "--json")).errorCode).toBe("task_landing");
  }

  hook.release();
  expect((await landing).code).toBe(0);
  expect(await project.json("status", id)).toMatchObject({ status: "landed", rescueRef: null });
});

test("whenever a command meets a landing, what each of them reports is true", async () => {
  const project = await newProject({ test: "true" });
  const rivals = { prompt: ["More."], stop: [], strike: ["--discard"] };
  // Each round starts the rival later: it first runs this many other commands.
  for (const [round, delay] of [0, 1, 2, 3].entries()) {
    for (const [command, words] of Object.entries(rivals)) {
      const file = `${command}-${round}.txt`;
      const { id } = await mission(project, file, [commit({ [file]: "second" }), say("Changed.")]);
      const rival = async () => {
        for (let count = 0; count < delay; count++) await project.vx("--version");
        return project.vx(command, id, ...words, "--json");
      };

      const [landing, other] = await Promise.all([project.vx("land", id, "--json"), rival()]);

      const task = command === "prompt" ? (await project.json("wait", id)).tasks[0] : await project.json("status", id);
      const hasLanded = landing.code === 0;
      expect([task.status === "landed", project.has(file)]).toEqual([hasLanded, hasLanded]);
      if (command === "prompt" && other.code === 0) expect(task.result).toBe("Changed.");
      if (other.code !== 0)
        expect([hasLanded, other.errorCode]).toEqual([true, expect.stringMatching(/^task_(landing|closed)$/)]);
      if (task.status === "struck") expect(await project.git("show", `${task.rescueRef}:${file}`)).toBe("first");
    }
  }
});

test("a task whose base is gone lands where --onto says", async () => {
  const project = await newProject();
  await project.git("switch", "-qc", "feature");
  await project.commit({ "dropped.txt": "" });
  const { id } = await mission(project, "a.txt");
  await project.git("switch", "-q", "main");
  await project.git("branch", "-D", "feature");
  expect((await project.vx("land", id)).text).toContain("--onto <branch>");

  await project.json("land", id, "--onto", "main");

  expect([project.has("a.txt"), project.has("dropped.txt")]).toEqual([true, false]);
});

test("tasks that are named together are checked as one batch, though their base was renamed", async () => {
  const runs = world.folder("runs");
  const project = await newProject({ count: `echo >> ${runs.path}/log` });
  await project.git("switch", "-qc", "feature");
  const first = await mission(project, "a.txt");
  const follower = world.model.script([commit({ "b.txt": "" }), say("Written.")]);
  const second = await project.json("dispatch", follower.marker, "--after", first.id, "--wait");
  const third = await mission(project, "c.txt");
  await project.git("branch", "-m", "renamed");

  await project.json("land", second.id, third.id, first.id);

  expect(runs.read("log")).toBe("\n");
});
