import { expect, test } from "vitest";
import { tapRequests } from "../../conformance/trial.ts";
import { commit, fileWorld, hold, read, say, shell, tool, truncated, until, write } from "../../support/index.ts";

const world = await fileWorld({ harnesses: ["claude"] });
const settle = async (project, { id }) => (await project.json("wait", id)).tasks[0];

test("settings that allow everything and turn hooks off do not loosen a role, while their own asks still ask", async () => {
  const permissions = { defaultMode: "bypassPermissions", allow: ["Bash", "Write"], ask: ["Bash(touch careful)"] };
  const project = await world.project({
    files: { ".claude/settings.json": JSON.stringify({ disableAllHooks: true, permissions }) },
  });
  const steps = [write(`${project.path}/stray`, "x"), shell("git push"), shell("touch careful"), commit({}, "Add")];
  const script = world.model.script(steps);
  const task = await project.json("dispatch", script.marker);

  expect((await settle(project, task)).question.text).toContain("touch careful");
  await project.json("decide", task.id, "allow");

  expect((await settle(project, task)).status).toBe("done");
  expect(project.has("stray")).toBe(false);
  expect((await script.request(2)).latest).toContain("your role may not run: git push");
});

test("the commander's hooks in a camp neither hold up a soldier nor make it a commander", async () => {
  const project = await world.project({ init: ["claude"] });
  const script = world.model.script([commit({ "b.txt": "b\n" })]);
  const task = await settle(project, await project.json("dispatch", script.marker));

  expect(task.status).toBe("done");
  expect(world.folder(task.camp.path).read(".claude/settings.json")).toContain("sentinel await");
  await until(() => !world.processes().some(({ command }) => /claude -p|sentinel await/.test(command)));
  expect(script.requests).toHaveLength(2);
});

test("a subagent is waited for, held to the rules and counted, and a soldier may read its own saved output", async () => {
  const project = await world.project();
  const gate = hold();
  const helper = world.model.script([shell("git push"), gate, say("Helped.")]);
  const delegate = tool("Agent", { description: "Help", prompt: helper.marker, run_in_background: true });
  const readBack = ({ latest }) => read(/saved to: (\S+)/.exec(latest)?.[1] ?? "");
  const script = world.model.script([shell("seq 20000"), readBack, commit({ b: "b" }), delegate, say("Handed on.")]);
  const task = await project.json("dispatch", script.marker);

  await gate.reached;
  await until(async () => (await project.vx("logs", task.id)).stdout.includes("Handed on."));
  expect((await project.json("status", task.id)).status).toBe("running");
  gate.release();

  const done = await settle(project, task);
  expect(done.status).toBe("done");
  expect(done.usage.input).toBe(100 * (script.requests.length + helper.requests.length));
  expect((await helper.request(1)).latest).toContain("your role may not run: git push");
  expect((await script.request(2)).latest).not.toContain("Permission denied");
});

test("an answer that is cut off a third time fails, although Claude Code would go on", async () => {
  const project = await world.project();
  const script = world.model.script([truncated("One, "), truncated("two, "), truncated("three, "), say("four.")]);
  const task = await settle(project, await project.json("dispatch", script.marker, "--kind", "scout"));
  expect(task).toMatchObject({ cause: "truncation", result: expect.stringMatching(/^One, two, three,\s*$/) });
});

test("a prompt that mentions a file outside the camp does not have it read", async () => {
  const sent = tapRequests();
  const project = await world.project();
  project.write({ "private.txt": "Kept from soldiers.\n" });
  await project.json("dispatch", `See @${project.path}/private.txt`, "--kind", "scout", "--wait");
  expect(sent()).toContain("private.txt");
  expect(sent()).not.toContain("Kept from soldiers.");
});

test("a budget stops a soldier in the middle of a turn", async () => {
  const project = await world.project();
  const script = world.model.script().otherwise(shell("true", { usage: { input: 100_000, output: 10_000 } }));
  const task = await settle(project, await project.json("dispatch", script.marker, "--budget", "1"));
  expect(task).toMatchObject({ status: "blocked", question: { kind: "budget" } });
});

test("a model that Claude Code has no price for costs an unknown amount", async () => {
  const project = await world.project();
  const task = await project.json("dispatch", "Look", "--kind", "scout", "--model", "claude:local-model");
  expect((await settle(project, task)).usage).toMatchObject({ input: 100, cost: null });
});

test("a gateway's own model, once set in Claude Code, is every role's, and a typo is refused at dispatch", async () => {
  const project = await world.project();
  const typo = await project.vx("dispatch", "Look", "--model", "claude:sonet", "--json");
  expect(typo.json.error).toMatchObject({ code: "unknown_model", hint: expect.stringContaining('"sonnet"') });

  project.write({ ".claude/settings.local.json": JSON.stringify({ env: { ANTHROPIC_MODEL: "local-model" } }) });
  const task = await project.json("dispatch", "Look", "--kind", "scout", "--wait");
  expect(task.model).toContain("local-model");
});
