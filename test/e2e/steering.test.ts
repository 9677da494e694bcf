import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commit, fileWorld, hold, missing, say, shell, testWorld, until, write } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project();
const settle = async (id, where = project) => (await where.json("wait", id)).tasks[0];

async function dispatch(steps, ...flags) {
  const soldier = world.model.script(steps);
  const task = await project.json("dispatch", `Do it ${soldier.marker}`, ...flags);
  return { soldier, task, id: task.id };
}

test("a prompt file with a BOM and CRLF starts the soldier's first message, and --wait returns the finished task", async () => {
  const soldier = world.model.script([commit({ "b.txt": "b\n" }), say("Added b.")]);
  const file = world.folder("briefs");
  file.write({ "brief.md": `\ufeffAdd b ${soldier.marker}\r\nand test it\r\n` });

  const task = await project.json("dispatch", "--file", join(file.path, "brief.md"), "--wait");

  expect(task).toMatchObject({
    kind: "mission",
    status: "done",
    result: "Added b.",
    camp: { base: "main" },
    question: null,
  });
  expect(soldier.requests[0].users[0]).toBe(`Add b ${soldier.marker}\nand test it`);
  expect((await project.vx("diff", task.id.slice(0, 5))).stdout).toContain("+++ b/b.txt\n@@ -0,0 +1 @@\n+b\n");
  expect((await project.vx("logs", task.id)).stdout).toMatch(/task +Add b[\s\S]*runs [\s\S]*says +Added b\./);
});

test("a prompt that starts like a flag, as a Markdown list does, is text", async () => {
  const soldier = world.model.script([say("Seen.")]);

  await project.json("dispatch", `- look\n- ${soldier.marker}`, "--kind", "scout", "--wait");

  expect(soldier.requests[0].users[0]).toBe(`- look\n- ${soldier.marker}`);
});

test("a mission without proof is reminded once, and a follow-up can still finish it", async () => {
  const { soldier, id } = await dispatch([write("draft.txt", "x"), say("Done!"), say("Truly done!")]);

  expect(await settle(id)).toMatchObject({ status: "unconfirmed", reason: expect.stringContaining("draft.txt") });
  expect(soldier.requests).toHaveLength(3);

  soldier.add(commit({}), say("Committed."));
  await project.json("prompt", id, "Commit it");
  expect(await settle(id)).toMatchObject({ status: "done", result: "Committed." });
});

test("a needs-decision line blocks, and an option's number answers it", async () => {
  const { soldier, id } = await dispatch(
    [say("needs-decision: Which store?\n- Redis\n- Files"), say("Files it is.")],
    "--kind",
    "scout",
  );
  expect((await settle(id)).question).toMatchObject({ text: "Which store?", options: ["Redis", "Files"] });

  await project.json("decide", id, "2");

  expect((await project.vx("logs", id, "-f")).stdout.match(/Files it is/g)).toHaveLength(1);
  expect(await settle(id)).toMatchObject({ status: "done", result: "Files it is.", question: null });
  expect(soldier.requests[1].users.at(-1)).toBe("Files");
  expect((await project.vx("decide", id, "1", "--json")).errorCode).toBe("not_blocked");
});

test("stop keeps the camp, and redispatch goes on in it", async () => {
  const gate = hold();
  const { soldier, task, id } = await dispatch([write("half.txt", "half"), gate]);
  await gate.reached;
  expect((await project.vx("wait", id, "--timeout", "1ms", "--json")).errorCode).toBe("timeout");

  expect((await project.json("stop", id)).status).toBe("interrupted");
  gate.release();
  soldier.otherwise((request) => (request.latest.includes("paused") ? commit({}) : say("Finished.")));
  await project.json("redispatch", id);

  expect(await settle(id)).toMatchObject({ status: "done", camp: { path: task.camp.path } });
  expect(await project.git("show", `${task.camp.branch}:half.txt`)).toBe("half");
});

test("strike refuses unlanded work, and --discard and --fresh keep it under a rescue ref", async () => {
  const steps = (name) => [commit({ [`${name}.txt`]: name }), write(`${name}.draft`, "draft"), say("Hm."), say("Hm.")];
  const { soldier, id } = await dispatch(steps("first"));
  await settle(id);
  expect((await project.vx("strike", id, "--json")).errorCode).toBe("camp_dirty");

  soldier.add(...steps("second"));
  const { rescueRef } = await project.json("redispatch", id, "--fresh");
  const second = await settle(id);
  expect(await project.git("show", `${rescueRef}:first.draft`)).toBe("draft");
  expect(world.folder(second.camp.path).has("first.txt")).toBe(false);

  const struck = await project.json("strike", id, "--discard");
  expect(struck.status).toBe("struck");
  expect(await project.git("show", `${struck.rescueRef}:second.draft`)).toBe("draft");
  expect(await project.git("show", `${rescueRef}:first.txt`)).toBe("first");
  expect((await project.vx("diff", id)).stdout).toContain("second.draft");
  expect((await project.vx("prompt", id, "more", "--json")).errorCode).toBe("task_closed");
  expect((await project.json("status")).tasks.map((task) => task.id)).not.toContain(id);
  expect((await project.json("status", "--all")).tasks.map((task) => task.id)).toContain(id);
});

test("a soldier cannot run the commander's commands, even from the checkout without vx's variable", async () => {
  const { soldier, id } = await dispatch([
    shell(`vx dispatch more; sh -c 'cd ${project.path}; env -u VX_TASK vx stop --all; vx status'`),
    commit({ c: "c" }),
    say("Tried."),
  ]);

  expect((await settle(id)).status).toBe("done");
  expect(soldier.requests[1].latest.match(/commander's command/g)).toHaveLength(2);
  expect(soldier.requests[1].latest).toContain(id);
});

test("a camp that is deleted by hand fails its task, and redispatch makes it again", async () => {
  const gate = hold();
  const { soldier, task, id } = await dispatch([commit({ "kept.txt": "kept" }), gate, say("Done.")]);
  await gate.reached;
  // vx fetches a commit as it appears, though the model has yet to answer.
  await until(async () => (await project.run("git", ["show", `${task.camp.branch}:kept.txt`])).code === 0);
  rmSync(task.camp.path, { recursive: true });
  gate.release();
  expect(await settle(id)).toMatchObject({ status: "failed", cause: "camp" });

  soldier.otherwise(say("Still there."));
  await project.json("redispatch", id);

  expect((await settle(id)).status).toBe("done");
  expect(world.folder(task.camp.path).read("kept.txt")).toBe("kept");
});

test("a soldier that keeps calling tools in a deleted camp is stopped", async () => {
  const gate = hold();
  const { soldier, task, id } = await dispatch([gate], "--harness", "opencode");
  await gate.reached;
  rmSync(task.camp.path, { recursive: true });
  soldier.otherwise(shell("echo again"));
  gate.release();

  expect(await settle(id)).toMatchObject({ status: "failed", cause: "camp" });
});

test("a task after another waits for it, and starts on its work", async () => {
  const gate = hold();
  const first = await dispatch([gate, commit({ "one.txt": "one" }), say("One.")]);
  const second = await dispatch([shell("cat one.txt"), commit({ "two.txt": "two" }), say("Two.")], "--after", first.id);
  expect(second.task).toMatchObject({ status: "queued", camp: null });

  gate.release();

  expect((await settle(second.id)).status).toBe("done");
  expect(second.soldier.requests[1].latest).toContain("one");
});

test("beyond maxSoldiers tasks queue, and after a restart one waits for its caller's keys, which are never stored", async () => {
  const own = await testWorld({ harnesses: ["opencode"] });
  const queue = await own.project({ config: { maxSoldiers: 1 }, init: true });
  const gate = hold();
  const first = own.model.script([gate, commit({ a: "a" }), say("A.")]);
  const second = own.model.script([
    shell('test "$MY_KEY" = "$(echo made-up-secret)"-value && echo has-the-key'),
    commit({ b: "b" }),
    say("B."),
  ]);
  const caller = { env: { MY_KEY: "made-up-secret-value" } };
  await queue.json("dispatch", `First ${first.marker}`);
  const { id, status, camp } = await queue.json("dispatch", `Second ${second.marker}`, caller);
  expect([status, camp]).toEqual(["queued", null]);

  process.kill((await queue.json("sentinel", "status")).pid, "SIGKILL");
  gate.release();
  expect((await settle(id, queue)).question.kind).toBe("environment");

  await queue.json("status", caller);
  await second.request("has-the-key");
  expect((await settle(id, queue)).status).toBe("done");
  const stored = readdirSync(own.vxHome, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(
    stored.filter((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8").includes("made-up-secret-value")),
  ).toEqual([]);
});

test("stop does not wait for a slow set-up, and a raised maxSoldiers applies without a restart", async () => {
  const slow = await world.project({ config: { camp: { setup: "sleep 600", spares: 0 }, maxSoldiers: 1 }, init: true });
  const dispatching = slow.json("dispatch", "Set up slowly");
  const [{ id }] = await until(async () => {
    const { tasks } = await slow.json("status");
    return tasks[0]?.activity?.includes("sleep") && tasks;
  });
  const soldier = world.model.script([say("Report.")]);
  const second = await slow.json("dispatch", `Look ${soldier.marker}`, "--kind", "scout");
  expect(second.activity).toBe("waiting for a free soldier");

  slow.write({ ".vx/config.yaml": "maxSoldiers: 2\n" });
  expect((await settle(second.id, slow)).status).toBe("done");

  expect(await slow.json("stop", id)).toMatchObject({ status: "interrupted", camp: null });
  await dispatching;
});

test("a silent soldier is reported once", async () => {
  const quiet = await world.project({ config: { wake: { silentAfter: "1s" } }, init: true });
  const commander = await world.opencode.session(quiet.path);
  const gate = hold();
  const soldier = world.model.script([gate, commit({ a: "a" }), say("A.")]);
  const listener = world.model.script([shell(`vx dispatch "$(cat ../quiet-brief)"`), say("Sent.")]);
  world.folder(world.root).write({ "quiet-brief": `Be quiet ${soldier.marker}` });
  await commander.prompt(`Go ${listener.marker}`);

  await listener.request("has been silent");
  gate.release();
  const last = await listener.request("is done");

  expect(last.users.filter((text) => text.includes("has been silent"))).toHaveLength(1);
});

describe.skipIf(missing("tmux"))("on a terminal", () => {
  test("status --watch follows a task, and attach opens its session", async () => {
    const gate = hold();
    const { id } = await dispatch([gate, say("The answer is here.")], "--kind", "scout");
    const board = await world.tmux.open(`vx status ${id} --watch`, { cwd: project.path });
    await board.shows(`Scout ${id} is running`);
    gate.release();
    await board.shows(`Scout ${id} is done`);

    const ui = await world.tmux.open(`vx attach ${id}`, { cwd: project.path });
    await ui.shows("The answer is here.");
    await until(async () => (await ui.screen()).includes("ctrl+p commands"));
    await Promise.all([board.close(), ui.close()]);
  });
});
