import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openCommander } from "../support/commander.ts";
import {
  commit,
  fileWorld,
  hold,
  httpError,
  MODEL_KEY,
  missing,
  type Step,
  say,
  shell,
  tool,
  until,
  write,
} from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
await world.opencode.start();
const project = await world.project({ init: true, folder: "my app", branch: "trunk" });

const job = (...steps: Step[]) => world.model.script(steps);
const status = (id: string) => project.json("status", id);
const settled = async (id: string) => (await project.json("wait", id)).tasks[0];
const queued = async (session: string) => (await world.opencode.api("GET", `/session/${session}/inbox`)).length;

describe("a commander", () => {
  test("dispatches a mission from its shell, is woken once, and lands it", async () => {
    const commander = await openCommander(project);
    const soldier = job(
      write("greeting.txt", "Hello\n"),
      shell("git add -A && git commit -qm Greet"),
      say("Added a greeting."),
    );

    const task = await commander.dispatch(`Add a greeting ${soldier.marker}`);
    const wake = await commander.woken(task.id);

    expect(task).toMatchObject({ kind: "mission", status: "running", harness: "opencode", camp: { base: "trunk" } });
    expect(wake.latest).toContain("> Added a greeting.");
    expect(wake.latest).toContain(`vx land ${task.id}`);
    const brief = await soldier.request();
    expect(brief.users[0]).toBe(`Add a greeting ${soldier.marker}`);
    expect(brief.system).toContain(task.camp.path);
    expect(brief.system).not.toContain(project.path);
    expect(project.has("greeting.txt")).toBe(false);
    expect((await project.vx("diff", task.id)).stdout).toContain("+Hello");

    await commander.run(`vx land ${task.id}`);
    await commander.idle();

    expect(project.read("greeting.txt")).toBe("Hello\n");
    expect(await project.git("status", "--porcelain")).toBe("");
    expect(await project.git("branch", "--list", task.camp.branch)).toBe("");
    expect(await status(task.id)).toMatchObject({ status: "landed", result: "Added a greeting." });
    expect((await project.vx("logs", task.id)).stdout).toContain("git commit -qm Greet");
    expect(await commander.messages(task.id)).toHaveLength(1);
  });

  test("hears only of its own tasks, beside another in the same project", async () => {
    const [first, second] = [await openCommander(project), await openCommander(project)];

    const [one, two] = await Promise.all([
      first.dispatch("--kind", "scout", job(say("Report one.")).marker),
      second.dispatch("--kind", "scout", job(say("Report two.")).marker),
    ]);
    await Promise.all([first.woken(one.id, "Report one."), second.woken(two.id, "Report two.")]);

    expect([await first.messages(two.id), await second.messages(one.id)]).toEqual([[], []]);
  });

  test("in mid-turn gets its wakes after that turn, but none that has gone stale meanwhile", async () => {
    const commander = await openCommander(project);
    const [gates, busy] = [[hold(), hold(), hold()], hold()];
    const tasks = [];
    for (const gate of gates) tasks.push(await commander.dispatch("--kind", "scout", job(gate, say("Report.")).marker));
    const [stale, ...fresh] = tasks.map(({ id }) => id as string) as [string, string, string];
    await commander.run("true", busy);

    gates[0]?.release();
    await until(() => queued(commander.id));
    for (const gate of gates) gate.release();
    await project.json("wait", ...fresh);
    await project.json("strike", stale);
    await until(
      async () => !JSON.stringify(await world.opencode.api("GET", `/session/${commander.id}/inbox`)).includes(stale),
    );
    expect(await commander.messages("is done")).toEqual([]);
    busy.release();
    await Promise.all(fresh.map((id) => commander.woken(id)));
    await commander.idle();

    const heard = await Promise.all([stale, ...fresh].map(async (id) => (await commander.messages(id)).length));
    expect(heard).toEqual([0, 1, 1]);
  });

  test("is asked a soldier's question, and its answer lets the soldier finish", async () => {
    const commander = await openCommander(project);
    const options = ["SQLite", "Postgres"].map((label) => ({ label, description: label }));
    const soldier = job(
      tool("question", { questions: [{ question: "Which database?", header: "Storage", options }] }),
      commit({ "db.txt": "x" }),
    );

    const { id } = await commander.dispatch(soldier.marker);
    await commander.woken(id, "Which database?", "2. Postgres");
    expect(await status(id)).toMatchObject({ status: "blocked", question: { options: ["SQLite", "Postgres"] } });
    await commander.run(`vx decide ${id} 2`);
    await commander.woken(id, "is done");

    expect((await soldier.request(1)).latest).toContain("Postgres");
  });
});

describe("a task from a plain terminal", () => {
  const dispatch = (...args: string[]) => project.json("dispatch", ...args);

  test("fails with the provider's cause, and resumes in the same camp", async () => {
    const soldier = job(
      write("half.txt", "half"),
      httpError(401, { message: "Bad key" }),
      commit({ "rest.txt": "rest" }),
    );
    const { id, camp } = await dispatch("--model", "mock/m2", soldier.marker);
    expect(await settled(id)).toMatchObject({
      status: "failed",
      cause: "auth",
      reason: expect.stringContaining("Bad key"),
    });

    await project.json("redispatch", id);

    expect(await settled(id)).toMatchObject({ status: "done", camp: { path: camp.path }, work: { files: 2 } });
  });

  test("is interrupted when its session vanishes, and a new soldier takes over", async () => {
    const gate = hold();
    const soldier = job(commit({ "kept.txt": "x" }), gate);
    const { id } = await dispatch(soldier.marker);
    await gate.reached;

    await world.opencode.api("DELETE", `/session/${(await status(id)).soldiers[0].session}`);
    expect((await settled(id)).status).toBe("interrupted");
    await project.json("redispatch", id);
    await soldier.request(2);
    gate.release();

    expect(await settled(id)).toMatchObject({ status: "done", work: { commits: 1 } });
  });

  test("still runs while a background shell works, and a stop ends all that it started", async () => {
    const soldier = job(
      commit({ "b.txt": "x" }),
      shell("nohup sleep 4001 >/dev/null 2>&1 &"),
      shell("sleep 4002", { background: true }),
    );
    const sleepers = () => world.processes().filter(({ command }) => /^sleep 400[12]/.test(command));
    const { id, camp } = await dispatch(soldier.marker);
    await until(async () => (await status(id)).activity?.includes("background"));
    expect([(await status(id)).status, sleepers().length]).toEqual(["running", 2]);

    await project.json("stop", id);

    expect(sleepers()).toEqual([]);
    expect((await status(id)).status).toBe("interrupted");
    expect(world.folder(camp.path).read("b.txt")).toBe("x");
  });

  test("cannot edit the checkout or command, even through a subagent", async () => {
    const helper = job(shell("vx dispatch --json More"));
    const soldier = job(
      write(join(project.path, "stray.txt"), "x"),
      shell("vx stop --all --json"),
      tool("subagent", { agent: "general", description: "Help", prompt: helper.marker }),
      commit({ "own.txt": "x" }),
    );

    await dispatch("--wait", soldier.marker);

    expect(project.has("stray.txt")).toBe(false);
    expect((await soldier.request(2)).latest).toMatch(/"code": ?"soldier/);
    expect((await helper.request(1)).latest).toMatch(/"code": ?"soldier/);
  });

  test.skipIf(missing("tmux"))("is shown in OpenCode's own UI by attach, and keeps its environment", async () => {
    const gate = hold();
    const soldier = job(gate, shell("echo task=$VX_TASK"), say("Seen from the UI."));
    const { id } = await dispatch(soldier.marker);
    const pane = await world.tmux.open(`vx attach ${id}`, { cwd: project.path });
    await pane.shows(soldier.marker);

    gate.release();

    await pane.shows("Seen from the UI.");
    expect((await soldier.request(1)).latest).toContain(`task=${id}`);
    await pane.close();
  });
});

test("no key or password has reached vx's state", () => {
  const files = readdirSync(world.vxHome, { recursive: true, encoding: "utf8" }).map((name) =>
    join(world.vxHome, name),
  );
  const text = files
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .map((path) => readFileSync(path, "utf8"))
    .join();

  expect(text).toContain("Added a greeting.");
  expect([text.includes(MODEL_KEY), text.includes(world.opencode.state.password)]).toEqual([false, false]);
});
