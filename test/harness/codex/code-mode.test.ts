import { afterAll, expect, test } from "vitest";
import { fileWorld, until } from "../../support/index.ts";
import { call, code, cutOff, message, startResponses } from "./responses.ts";

const world = await fileWorld({ harnesses: ["codex"] });
const model = await startResponses();
afterAll(model.stop);
const home = world.folder(world.home);
const untouched = home.read(".codex/config.toml").replace(world.model.url, model.url);
const project = await world.project({ files: { "notes.txt": "forty-two\n" } });
home.write({ ".codex/config.toml": untouched });

const dispatch = (kind: string) => project.json("dispatch", "Work", "--kind", kind, "--model", "codex:gpt-6.2-sol");
const settle = async ({ id }: { id: string }) => (await project.json("wait", id)).tasks[0];
const run = (cmd: string) => code(`text(await tools.exec_command(${JSON.stringify({ cmd })}))`);
const spawn = () => call("collaboration", "spawn_agent", { task_name: "helper", message: "Help", fork_turns: "none" });

test("a scout's scripts can read, but neither write nor delegate", async () => {
  const patch = code('await tools.apply_patch("*** Begin Patch\\n*** Add File: new\\n+x\\n*** End Patch")');
  model.script(run("cat notes.txt"), run("sed -n 'w copy' notes.txt"), patch, spawn(), message("Read it."));

  const task = await settle(await dispatch("scout"));

  expect(task).toMatchObject({ status: "done", result: "Read it." });
  expect(model.requests).toHaveLength(5);
  expect(model.requests[1]).toContain("forty-two");
  expect(await world.folder(task.camp.path).git("status", "--porcelain")).toBe("");
});

test("a mission waits for its subagent, which is held to the same rules and counted", async () => {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const own = [run("touch b && git add b && git commit -qm b"), spawn(), message("Handed on.")];
  const helper = [run("git push"), released.then(() => message("Helped."))];
  model.script();
  model.answer = (request) => (request.includes('"text":"Work"') ? own : helper).shift() ?? message("Done.");

  const task = await dispatch("mission");
  await until(async () => helper.length === 0 && (await project.vx("logs", task.id)).text.includes("Handed on."));
  expect((await project.json("status", task.id)).status).toBe("running");
  release();

  expect(await settle(task)).toMatchObject({ status: "done", result: "Handed on.", usage: { input: 500 } });
  expect(model.requests.join()).toContain("your role may not run: git push");
  expect(home.read(".codex/config.toml")).toBe(untouched);
});

test("a question that is put in passing, and ends the turn, blocks the task", async () => {
  const questions = [{ title: "Which colour?", options: ["Red", "Blue"] }];
  model.script(call("functions", "request_user_input_async", { questions }), message("I will wait."));
  expect(await settle(await dispatch("scout"))).toMatchObject({
    status: "blocked",
    question: { text: expect.stringContaining("Which colour?"), options: ["Red", "Blue"] },
  });
});

test("a truncated answer is continued and returned whole", async () => {
  model.script(cutOff("One, "), cutOff("two, "), message("three."));
  expect(await settle(await dispatch("scout"))).toMatchObject({ status: "done", result: "One, two, three." });
});

test("a request for a wider sandbox blocks the task, and is granted as it was made", async () => {
  home.write({ ".codex/config.toml": `features.request_permissions_tool = true\n${untouched}` });
  const wish = { permissions: { file_system: { write: [world.folder("cache").path] } } };
  model.script(call("functions", "request_permissions", wish), message("Thanks."));
  const task = await dispatch("mission");
  expect((await settle(task)).question).toMatchObject({ kind: "permission", text: expect.stringContaining("cache") });

  await project.json("decide", task.id, "allow");

  await until(() => model.requests.length > 1);
  expect(JSON.stringify(JSON.parse(model.requests[1]).input.at(-1))).toContain("/cache");
  await project.json("stop", task.id);
});

test("a provider that cannot be reached fails the task", async () => {
  model.stop();
  expect(await settle(await dispatch("scout"))).toMatchObject({ status: "failed", cause: "outage" });
});
