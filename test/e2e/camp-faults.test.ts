import { renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { commit, fileWorld, hold, type Project, say, shell, until } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["pi"] });
const settle = async (project: Project, id: string) => (await project.json("wait", id)).tasks[0];
const newProject = (options: Parameters<typeof world.project>[0]) => world.project({ init: ["pi"], ...options });

async function dispatch(project: Project, steps: Parameters<typeof world.model.script>[0]) {
  const soldier = world.model.script(steps);
  const { id, camp } = await project.json("dispatch", `Do it ${soldier.marker}`);
  return { id, camp, soldier };
}

test("a soldier that pops a stash and merges into main changes nothing of the person's", async () => {
  const project = await newProject({ files: { a: "a\n" } });
  project.write({ a: "mine\n" });
  await project.git("stash");
  const before = await project.git("rev-parse", "main", "stash");
  const { id, soldier } = await dispatch(project, [
    shell("git stash; git stash pop"),
    commit({ b: "b\n" }),
    shell("git checkout main && git merge -"),
    say("Merged."),
    shell("git checkout $(git branch --list 'vx/*')"),
    say("Back on my branch."),
  ]);

  expect(await settle(project, id)).toMatchObject({ status: "done" });
  expect(soldier.requests.at(-1).users.at(-1)).toContain("not on the task's branch");
  expect(await project.git("rev-parse", "main", "stash")).toBe(before);
  await project.json("land", id);
  expect([project.read("a"), project.read("b")]).toEqual(["a\n", "b\n"]);
});

test("an ignored file that looks like work is pointed out once, named in the result and rescued on landing", async () => {
  const project = await newProject({
    files: { ".gitignore": "lib/\nnode_modules/\n.env\n" },
    config: { camp: { copy: [".env"] } },
  });
  project.write({ ".env": "secret" });
  const files = { "src/index.js": "index", "src/lib/util.js": "util", "node_modules/a/index.js": "" };
  const { id, soldier } = await dispatch(project, [commit(files), say("Written."), say("It may stay ignored.")]);

  expect(await settle(project, id)).toMatchObject({ status: "done", ignoredFiles: ["src/lib/util.js"] });
  const [, ...reminders] = soldier.requests.at(-1).users;
  expect(reminders).toEqual([expect.stringContaining("src/lib/util.js")]);
  expect(reminders[0]).not.toMatch(/node_modules|\.env/);
  for (const command of ["wait", "status"]) expect((await project.vx(command, id)).stdout).toContain("src/lib/util.js");

  expect((await project.vx("land", id)).stdout).toContain(`refs/vx/rescue/${id}`);
  expect(await project.git("diff", "--name-only", "main", `refs/vx/rescue/${id}`)).toBe("src/lib/util.js");
});

test("a finished, a running and a queued task all land on a base that was renamed", async () => {
  const project = await newProject({ config: { maxSoldiers: 1 } });
  const gate = hold();
  const finished = await dispatch(project, [commit({ finished: "" })]);
  await settle(project, finished.id);
  const running = await dispatch(project, [gate, commit({ running: "" })]);
  const queued = await dispatch(project, [commit({ queued: "" })]);
  expect(queued.camp).toBeNull();
  await project.git("branch", "-m", "main", "trunk");
  gate.release();

  for (const { id } of [running, queued]) expect(await settle(project, id)).toMatchObject({ status: "done" });
  await project.json("land", finished.id, running.id, queued.id);
  expect(["finished", "running", "queued"].filter((name) => !project.has(name))).toEqual([]);
  expect(await project.git("branch", "--format=%(refname:short)")).toBe("trunk");
});

test("a running and a queued task go on when the checkout's folder moves", async () => {
  const project = await newProject({ config: { maxSoldiers: 1 } });
  const gate = hold();
  const running = await dispatch(project, [gate, commit({ running: "" })]);
  const queued = await dispatch(project, [commit({ queued: "" })]);
  await gate.reached;
  renameSync(project.path, `${project.path} moved`);
  gate.release();
  // Nothing tells vx of the new place until the queued task's turn has come.
  const state = world.folder(world.vxHome);
  await until(() => state.read("sentinel.log").includes(`Task ${queued.id} is held up`));

  const moved = world.folder(`${project.path} moved`);
  for (const { id } of [running, queued]) expect(await settle(moved, id)).toMatchObject({ status: "done" });
  await moved.json("land", running.id, queued.id);
  expect([moved.has("running"), moved.has("queued")]).toEqual([true, true]);
});

test("`vx stop` does not wait while a deleted camp is set up again", async () => {
  const flags = world.folder("flags");
  const setup = `if test -e ${flags.path}/slow; then touch ${flags.path}/started; sleep 600; fi`;
  const project = await newProject({ config: { camp: { setup, spares: 0 } } });
  const { id, camp, soldier } = await dispatch(project, [commit({ a: "a" }), say("Added a.")]);
  await settle(project, id);
  rmSync(camp.path, { recursive: true });
  flags.write({ slow: "" });
  const prompting = project.vx("prompt", id, "Go on");
  await until(() => flags.has("started"));

  expect(await project.json("status", id)).toMatchObject({ status: "running" });
  await project.json("stop", id);
  await prompting;
  expect(await project.json("status", id)).toMatchObject({ status: "interrupted" });

  rmSync(`${flags.path}/slow`);
  soldier.add(commit({ b: "b" }), say("Added b."));
  await project.json("prompt", id, "Add b");
  expect(await settle(project, id)).toMatchObject({ status: "done" });
  await project.json("land", id);
  expect([project.read("a"), project.read("b")]).toEqual(["a", "b"]);
});
