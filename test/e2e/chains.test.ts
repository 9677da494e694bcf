import { afterEach, expect, test } from "vitest";
import { commit, fileWorld, hold, httpError, say, shell, tool, truncated, write } from "../support/index.ts";
import { killSentinel } from "../support/sentinel.ts";

const world = await fileWorld({ harnesses: ["opencode", "claude"] });
const project = await world.project({ init: true, config: { harness: "opencode", camp: { spares: 0 } } });

afterEach(() => project.json("models", "--reset"));

const configured = (config: object) => ({ env: { VX_CONFIG_CONTENT: JSON.stringify(config) } });
const chain = (role: string, ...models: string[]) => configured({ roles: { [role]: { models } } });
const QUOTA = httpError(429, { code: "insufficient_quota" });
const priced = (input: number) => ({ usage: { input, output: 0 } });

async function settle(script, ...flags) {
  return (await project.vx("dispatch", `Do it ${script.marker}`, "--wait", "--json", ...flags)).json;
}

async function settled(id: string) {
  return (await project.json("wait", id)).tasks[0];
}

test("a task limited on OpenCode finishes on Claude Code with its half-done work", async () => {
  const models = chain("engineer", "opencode:mock/m1", "claude:sonnet");
  const script = world.model.script([
    commit({ "first.txt": "1\n" }),
    say("needs-decision: Which second file?"),
    write("half.txt", "half\n"),
    httpError(429, { retryAfter: 3600 }),
    shell("git push origin HEAD"),
    commit({ "last.txt": "3\n" }),
    say("Finished."),
  ]);
  const started = await settle(script, models);
  await project.json("decide", started.id, "Call it half.txt", models);
  const task = await settled(started.id);

  expect(task).toMatchObject({
    status: "done",
    harness: "claude",
    result: "Finished.",
    camp: { path: started.camp.path },
  });
  expect(task.why).toContain("opencode:mock/m1 is rate limited until");
  const handover = await script.request(({ dialect }) => dialect === "claude");
  for (const part of [script.marker, "Call it half.txt", "first.txt"]) expect(handover.latest).toContain(part);
  expect(handover.model).toContain("sonnet");
  expect(script.requests[5].latest).not.toContain("does not appear to be a git repository");
  expect(await project.git("ls-tree", "--name-only", task.camp.branch)).toMatch(/first\.txt\nhalf\.txt\nlast\.txt/);

  await killSentinel(world);
  const next = world.model.script([commit({ "b.txt": "b" })]);
  expect(await settle(next, models)).toMatchObject({ status: "done", harness: "claude" });
  expect(next.requests.map(({ dialect }) => dialect)).not.toContain("opencode");
  expect((await project.json("models", models)).limits).toMatchObject([
    { model: "opencode:mock/m1", cause: "rate_limit" },
  ]);
});

test("a refused login on Claude Code moves to OpenCode, where the role is still read-only", async () => {
  const refuse = ({ dialect }) => (dialect === "claude" ? httpError(401) : undefined);
  const steps = [write("a.txt", "a"), say("Advice.")];
  const script = world.model.script().otherwise((request) => refuse(request) ?? steps.shift());
  const task = await settle(script, "--role", "oracle", chain("oracle", "claude:opus", "mock/m2"));
  expect(task).toMatchObject({ status: "done", harness: "opencode", model: "mock/m2", result: "Advice." });
  expect(world.folder(task.camp.path).has("a.txt")).toBe(false);
});

test("a spent chain fails and says so, having tried nothing outside it", async () => {
  const script = world.model.script().otherwise(QUOTA);
  const task = await settle(script, chain("engineer", "mock/m2", "mock/priced"));
  expect(task).toMatchObject({ status: "failed", cause: "quota", reason: expect.stringContaining("chain is spent") });
  expect(script.requests.map(({ model }) => model)).toEqual(["m2", "priced"]);
});

test("with a reset to wait for, the task says so and then goes on by itself", async () => {
  const config = configured({ fallback: { switchAfter: "1s" } });
  const script = world.model.script([httpError(429, { retryAfter: 3600 })]);
  const waiting = await settle(script, "--model", "mock/m2", config);
  expect(waiting).toMatchObject({
    status: "blocked",
    question: { kind: "model", text: expect.stringContaining("reset") },
  });
  await project.json("stop", waiting.id);

  const soon = world.model.script([httpError(429, { retryAfter: 3 }), say("Found.")]);
  const { id } = await settle(soon, "--role", "explorer", config);
  await expect.poll(async () => (await project.json("status", id, config)).result).toBe("Found.");
});

test.each(["opencode", "claude"])(
  "on %s, a cut-off answer comes back whole, and an empty one fails",
  async (harness) => {
    const flags = ["--role", "explorer", "--harness", harness];
    const cutOff = world.model.script().otherwise(truncated());
    const [whole, endless, empty] = await Promise.all([
      settle(world.model.script([truncated("One,"), truncated("two,"), say("three.")]), ...flags),
      settle(cutOff, ...flags),
      settle(world.model.script().otherwise(say("")), ...flags),
    ]);
    expect(whole).toMatchObject({ status: "done", result: expect.stringMatching(/^One,\s*two,\s*three\.$/) });
    expect(endless).toMatchObject({ status: "failed", cause: "truncation" });
    // Claude Code begins a third continuation by itself, which vx's interrupt may or may not come before.
    expect(harness === "claude" ? [3, 4] : [3]).toContain(cutOff.requests.length);
    expect(empty.status).toBe("failed");
  },
);

test("a task's budget pauses it with its work kept, across a restart, until it is decided", async () => {
  const gate = hold();
  const script = world.model.script([shell("echo half > half.txt", priced(2100)), gate]);
  const paused = await settle(script, "--model", "mock/priced", "--budget", "2");
  expect(paused).toMatchObject({
    status: "blocked",
    question: { kind: "budget", text: expect.stringContaining("$2.00") },
  });
  await killSentinel(world);
  expect((await project.json("status", paused.id)).status).toBe("blocked");

  script.add(commit({ "rest.txt": "rest\n" }), say("Finished."));
  const asked = script.requests.length;
  await project.json("decide", paused.id, "continue");
  await script.request(asked);
  gate.release();
  expect((await settled(paused.id)).status).toBe("done");
  expect(await project.git("show", `${paused.camp.branch}:half.txt`)).toBe("half");
});

test("the day's budget holds back the next task, and cost counts subagents and leaves unknown prices unknown", async () => {
  const own = await world.project({
    init: true,
    config: { harness: "opencode", camp: { spares: 0 }, budget: { day: 3 } },
  });
  const dispatch = async (script, ...flags) =>
    (await own.vx("dispatch", script.marker, "--wait", "--json", ...flags)).json;
  const helper = world.model.script([say("Helped.", { input: 2000, output: 0 })]);
  const delegate = tool(
    "subagent",
    { agent: "general", description: "Help", prompt: helper.marker },
    { input: 500, output: 0 },
  );
  const commitAll = shell("touch b && git add b && git commit -qm b", priced(100));
  const first = await dispatch(
    world.model.script([delegate, commitAll, say("Done.", { input: 100, output: 0 })]),
    "--model",
    "mock/priced",
  );
  expect(first.usage.cost).toBeCloseTo(2.7);
  await dispatch(
    world.model.script([say("Seen.", { input: 400, output: 0 })]),
    "--role",
    "oracle",
    "--model",
    "mock/priced",
  );
  await own.json("sentinel", "stop");

  const late = world.model.script([say("Found.")]);
  const held = await dispatch(late, "--role", "explorer");
  expect(held).toMatchObject({
    status: "blocked",
    question: { text: expect.stringContaining("Today's tasks have used $3.10") },
  });
  expect(late.requests).toEqual([]);
  await own.json("decide", held.id, "continue");
  expect((await own.json("wait", held.id)).tasks[0].status).toBe("done");

  const cost = await own.json("cost");
  expect(cost.total).toMatchObject({ cost: expect.closeTo(3.1), tokens: 3210, unpricedTokens: 110 });
  expect(cost.roles.map(({ name }) => name)).toEqual(["engineer", "oracle", "explorer"]);
  expect((await own.vx("cost")).stdout).toMatch(/opencode:mock\/m1 +110 +unknown/);
});
