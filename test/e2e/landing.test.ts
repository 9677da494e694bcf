import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commit, fileWorld, hold, say, shell, until } from "../support/index.ts";
import type { Project } from "../support/project.ts";
import type { Step } from "../support/steps.ts";
import { tripwire } from "../support/tripwire.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const CHECKS = { test: "! grep -r --include=*.txt broken ." };
const newProject = (config = {}) => world.project({ config: { camp: { spares: 0 }, ...config }, init: true });
const statusOf = async (project: Project, id: string) => (await project.json("status", id)).status;
const reaches = (project: Project, id: string, status: string) =>
  until(async () => (await statusOf(project, id)) === status);

/** A mission that is done, having committed these files. `later` answers what follows. */
async function mission(project: Project, files: Record<string, string>, later: Step[] = [], ...flags: string[]) {
  const soldier = world.model.script([commit(files), say("Written."), ...later]);
  return { soldier, ...(await project.json("dispatch", `Write files ${soldier.marker}`, "--wait", ...flags)) };
}

/** Starts a commander that dispatches a mission with these steps. */
async function commanded(project: Project, steps: Step[]) {
  const soldier = world.model.script(steps);
  const commander = world.model.script([shell(`vx dispatch 'Write files ${soldier.marker}' --json`), say("Sent.")]);
  await world.opencode.start();
  await (await world.opencode.session(project.path)).prompt(`Begin ${commander.marker}`);
  const { id } = JSON.parse((await commander.request(1)).latest.match(/\{.*\}/s)[0]);
  return { id, soldier, commander };
}

describe("vx land", () => {
  test("lands a batch, says that nothing was checked, and undoes one landing once", async () => {
    const project = await newProject();
    const first = await mission(project, { "a.txt": "a" });
    const second = await mission(project, { "b.txt": "b" }, [], "--after", first.id);
    expect((await project.vx("land", second.id, "--json")).errorCode).toBe("follows_unlanded");
    expect((await project.vx("land", first.id, "nosuchtask", "--json")).errorCode).toBe("unknown_task");

    const landing = await project.vx("land", second.id, first.id.slice(0, 5), second.id);
    expect(landing.code).toBe(0);
    expect(landing.stdout).toMatch(new RegExp(`^${second.id} landed on main as \\w{7}\\.\n${first.id} landed`));
    expect(landing.stdout).toContain("Nothing was checked");
    expect(await project.git("branch", "--list", "vx/*")).toBe("");
    expect((await project.json("land", first.id)).tasks).toMatchObject([{ status: "landed" }]);

    const before = await project.git("rev-parse", "HEAD");
    expect((await project.vx("land", first.id, "--undo")).stdout).toContain("was reverted on main");
    expect(await project.git("rev-parse", "HEAD^")).toBe(before);
    expect([project.has("a.txt"), project.has("b.txt")]).toEqual([false, true]);
    expect((await project.vx("land", first.id, "--undo", "--json")).errorCode).toBe("already_undone");
    expect((await project.vx("land", first.id, "--json")).errorCode).toBe("already_undone");
  });

  test("refuses what is not done, has uncommitted work or is closed, and leaves it as it is", async () => {
    const project = await newProject();
    const gate = hold();
    const soldier = world.model.script([commit({ "a.txt": "a" }), gate, say("Written.")]);
    const { id, camp } = await project.json("dispatch", soldier.marker);
    await gate.reached;
    const early = await project.vx("land", id, "--json");
    expect(early).toMatchObject({ code: 1, errorCode: "not_done", json: { tasks: [{ status: "running" }] } });

    gate.release();
    await project.json("wait", id);
    world.folder(camp.path).write({ "draft.txt": "draft" });
    expect((await project.vx("land", id, "--json")).errorCode).toBe("camp_dirty");
    await project.json("strike", id, "--discard");
    expect((await project.vx("land", id, "--json")).errorCode).toBe("task_closed");
    expect(project.has("a.txt")).toBe(false);
  });

  test("a task that is struck while it is being checked does not land", async () => {
    const [waiting, open] = ["waiting", "open"].map((name) => join(world.root, name));
    const project = await newProject({
      checks: { slow: `touch ${waiting}; until test -e ${open}; do sleep 0.02; done` },
    });
    const { id } = await mission(project, { "a.txt": "a" });
    const landing = project.vx("land", id, "--json");
    await until(() => world.folder(world.root).has("waiting"));
    await project.json("strike", id, "--discard");
    world.folder(world.root).write({ open: "" });

    expect(await landing).toMatchObject({ code: 1, errorCode: "task_closed" });
    expect(project.has("a.txt")).toBe(false);
  });

  test("a landing goes on when its command is interrupted, and the commander is told", async () => {
    const check = `touch ${world.root}/begun; until test -e ${world.root}/gone; do sleep 0.02; done`;
    const project = await newProject({ checks: { slow: check } });
    const { id, commander } = await commanded(project, [commit({ "a.txt": "a" }), say("Written.")]);
    await commander.request("is done");
    const landing = project.vx("land", id);
    await until(() => world.folder(world.root).has("begun"));
    expect((await project.json("status", id)).activity).toContain("Checking slow");
    landing.child.kill("SIGINT");
    await landing;
    await project.json("status");
    world.folder(world.root).write({ gone: "" });

    await commander.request(`${id} has landed`);
    expect(project.read("a.txt")).toBe("a");
  });

  test("a conflict goes back to the soldier, and the task and its follower land once that is resolved", async () => {
    const project = await newProject({ checks: CHECKS });
    const gate = hold();
    const resolve = "git rebase main; echo both > a.txt; git add -A; GIT_EDITOR=true git rebase --continue";
    const first = await mission(project, { "a.txt": "first\n" });
    const second = await mission(project, { "a.txt": "second\n" }, [gate, shell(resolve), say("Resolved.")]);

    const third = await mission(project, { "b.txt": "b" }, [], "--after", second.id);

    const landing = await project.vx("land", first.id, second.id, third.id, "--json");
    expect(landing).toMatchObject({
      code: 1,
      errorCode: "conflict",
      json: {
        tasks: [{ status: "landed" }, { status: "running" }, { status: "done" }],
        landings: [{ checks: ["test"] }, { sentBack: true }, { landed: false }],
      },
    });
    expect((await gate.reached).latest).toMatch(/conflicts with `main`.* a\.txt\.\s+Run `git rebase main`/);
    gate.release();
    await reaches(project, third.id, "landed");
    expect(project.read("a.txt")).toBe("both\n");
    expect((await project.vx("diff", second.id)).stdout).toMatch(/\n-first\n\+both\n$/);
    expect(await project.git("log", "--format=%s", "main", "--", "b.txt")).toBe("Add b.txt");
  });
});

test("a failed set-up fails the task with its output, and a fixed one gives it its files and ports", async () => {
  const project = await newProject({ camp: { setup: "cat .env", copy: [".env"], spares: 0 } });
  await project.commit({ ".gitignore": ".env\n" });
  const soldier = world.model.script([shell('echo "$(cat .env) on $VX_PORT"'), say("Seen.")]);
  expect((await project.vx("dispatch", "--kind", "mission", soldier.marker, "--json")).errorCode).toBe("setup_failed");
  const [task] = (await project.json("status")).tasks;
  expect(task).toMatchObject({ status: "failed", camp: null, reason: expect.stringContaining("No such file") });

  project.write({ ".env": "made up" });
  const { camp } = await project.json("redispatch", task.id);
  expect((await soldier.request(1)).latest).toContain(`made up on ${camp.port}`);
});

describe("vx yolo", () => {
  test("lands what passes with one wake, and leaves what was done before it", async () => {
    const project = await newProject({ checks: CHECKS });
    const earlier = await mission(project, { "earlier.txt": "" });
    expect(await project.json("yolo")).toMatchObject({ yolo: false });
    expect((await project.vx("yolo", "on")).stdout).toContain("if it passes test");

    const { id, commander } = await commanded(project, [commit({ "a.txt": "a" }), say("Written.")]);
    expect((await commander.request(2)).latest).toMatch(new RegExp(`${id} has landed on main.*\nChecks passed: test`));
    expect(project.read("a.txt")).toBe("a");
    expect(await statusOf(project, earlier.id)).toBe("done");
  });

  test("a failed check goes back to the soldier twice, and then to the commander", async () => {
    const project = await newProject({ checks: CHECKS });
    await project.json("yolo", "on");
    const tip = await project.git("rev-parse", "HEAD");
    const tries = [1, 2, 3].flatMap((number) => [commit({ "a.txt": `broken ${number}\n` }), say("Fixed.")]);
    const { id, soldier, commander } = await commanded(project, tries);

    const wake = (await commander.request(2)).latest;
    expect(wake).toContain(`${id} is done, but did not land, after 2 repairs`);
    expect(wake).toContain("> ./a.txt:broken 3");
    const repairs = soldier.requests.filter(({ latest }) => latest.includes("did not land"));
    expect(repairs.map(({ latest }) => latest.match(/> \.\/a\.txt:(.*)/)?.[1])).toEqual(["broken 1", "broken 2"]);
    expect((await project.vx("land", id, "--json")).json.landings).toMatchObject([{ sentBack: false }]);
    expect([await statusOf(project, id), await project.git("rev-parse", "HEAD")]).toEqual(["done", tip]);

    soldier.add(commit({ "a.txt": "fixed\n" }), say("Fixed."));
    await project.json("prompt", id, "Write fixed.");
    await reaches(project, id, "landed");
  });
});

describe("a sentinel that is killed", () => {
  test.each(["before", "during", "after"] as const)("%s the base moves leaves the record true", async (moment) => {
    const wire = tripwire(world);
    const project = await newProject({ checks: CHECKS });
    const { id } = await mission(project, { "a.txt": "a" });
    const tip = await project.commit({ "b.txt": "b" });
    // The client goes too, or it would ask again.
    wire.set(moment, { word: "merge", also: join(world.root, "client") });
    await project.run("sh", ["-c", `echo $$ > ${world.root}/client; exec vx land ${id}`]);
    expect(wire.clear()).toBe(true);

    if (moment === "before") {
      expect([await statusOf(project, id), await project.git("rev-parse", "HEAD")]).toEqual(["done", tip]);
      await project.json("land", id);
    }
    await reaches(project, id, "landed");
    expect(await project.git("rev-parse", "HEAD^")).toBe(tip);
    expect([project.read("a.txt"), await project.git("status", "-s")]).toEqual(["a", ""]);
    await project.json("land", id, "--undo");
    expect(project.has("a.txt")).toBe(false);
  });
});
