import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hold, httpError, say, shell, testWorld, tool, truncated, until } from "../../support/index.ts";
import { camp, driver, open, problems, start, subagent, waitFor, watchAgain, world } from "./rig.ts";

describe("a turn", () => {
  test("starts the service, and ends with the answer, its usage and its log", async () => {
    const run = await start([shell("echo $VX_TASK"), say("All set.", { input: 900, output: 90 })], {
      model: "mock/priced",
    });

    const ended = await run.next("ended");

    expect(ended).toMatchObject({ message: "m1", outcome: { kind: "finished", text: "All set." } });
    expect(run.all("ending")).toHaveLength(1);
    expect(run.all("session").at(-1)).toEqual({ type: "session", id: `ses_vx_${run.key}`, model: "mock/priced" });
    expect(run.all("usage").at(-1)?.usage).toMatchObject({ input: 1000, output: 100, cost: expect.closeTo(1.1) });
    expect(await run.script.request(1)).toMatchObject({
      latest: `${run.key}\n`,
      system: expect.stringContaining("careful soldier"),
    });
    const lines = [
      ["prompt", run.script.marker],
      ["tool", "shell echo $VX_TASK"],
      ["text", "All set."],
    ];
    expect((await run.soldier.log()).map(({ kind, text }) => [kind, text])).toEqual(lines);
    expect(run.all("log").map(({ entry }) => [entry.kind, entry.text])).toEqual(lines);
    expect((await watchAgain(run.key)).all("ended")).toEqual([ended]);
  });

  test("is not repeated, nor its failure hidden, by sending its prompt again", async () => {
    const run = await start([httpError(401)]);
    const ended = await run.next("ended");

    const again = open({ key: run.key });
    await again.soldier.prompt({ id: "m1", text: run.script.marker, attachments: [] });

    expect(ended.outcome).toMatchObject({ kind: "failed", failure: { cause: "auth" } });
    expect(await again.next("ended")).toEqual(ended);
    expect(run.script.requests).toHaveLength(1);
    // Taken for work, the empty turn would make a finished task run and wake its commander again.
    expect(again.all("working")).toEqual([]);
  });

  test("takes a prompt in mid-turn, and ends once", async () => {
    const gate = hold();
    const run = await start([gate, say("First."), say("Second.")]);
    await gate.reached;

    await run.soldier.prompt({ id: "m2", text: "One more thing", attachments: [] });
    gate.release();

    expect(await run.next("ended")).toMatchObject({ message: "m2", outcome: { text: "Second." } });
  });

  test.each([
    [[truncated("One, "), say("two.")], { kind: "finished", text: "One, two." }],
    [[truncated("a"), truncated("b"), truncated("c")], { kind: "truncated", text: "abc", continuations: 2 }],
    [[httpError(429, { code: "insufficient_quota" })], { kind: "failed", failure: { cause: "quota" } }],
  ])("reports truncations and failures (%#)", async (steps, outcome) => {
    expect((await (await start(steps)).next("ended")).outcome).toMatchObject(outcome);
  });

  test("reports a retry with the provider's reset time, and can be interrupted in it", async () => {
    const run = await start([httpError(429, { retryAfter: 3600 })]);

    const { failure } = await run.next("retrying");
    await run.soldier.interrupt();

    expect(failure.cause).toBe("rate_limit");
    expect(failure.resetAt).toBeGreaterThan(Date.now() + 3_000_000);
    expect((await run.next("ended")).outcome.kind).toBe("interrupted");
  });

  test("carries attachments, an effort, and a temperature that a variant has", async () => {
    const outside = world.folder("my notes");
    outside.write({ "a #1.md": "Mind the gap" });
    const cold = await driver
      .models({ env: world.env, directory: camp.path })
      .then(() => start([], { temperature: 0.1 }));
    const high = await start([], { effort: "high" }, [join(outside.path, "a #1.md")]);

    expect((await cold.script.request()).body.temperature).toBe(0.1);
    expect(await high.script.request()).toMatchObject({
      latest: expect.stringContaining("Mind the gap"),
      body: { reasoning_effort: "high" },
    });
  });

  test("vanishes with its session", async () => {
    const gate = hold();
    const run = await start([gate]);
    await gate.reached;

    await world.opencode.api("DELETE", `/session/ses_vx_${run.key}`);

    expect(await run.next("vanished")).not.toHaveProperty("resumable");
  });
});

describe("background work", () => {
  test("a background shell keeps the soldier working, also for a new sentinel", async () => {
    const run = await start([shell(waitFor("go"), { background: true }), say("Waiting."), say("Finished.")]);
    await until(() => run.all("working").some(({ background }) => background));
    const again = await watchAgain(run.key);
    expect(again.all("working")).toMatchObject([{ background: true }]);

    camp.write({ go: "" });

    expect((await run.next("ended")).outcome).toEqual({ kind: "finished", text: "Finished." });
    expect((await again.next("ended")).outcome).toEqual({ kind: "finished", text: "Finished." });
  });

  test("a subagent has the soldier's environment, and its asks and usage count", async () => {
    const child = world.model.script([shell("echo careful $VX_TASK"), say("Helped.")]);
    const run = await start([subagent(child.marker, true), say("Waiting."), say("Finished.")]);

    const { ask } = await run.next("asked");
    await run.script.request(1);
    await run.soldier.answer(ask.id, { kind: "allow" });

    expect(ask).toMatchObject({ kind: "permission", text: "Run: echo careful $VX_TASK" });
    await run.next("ended");
    expect((await child.request(1)).latest).toBe(`careful ${run.key}\n`);
    expect(run.all("usage").at(-1)?.usage).toMatchObject({ input: 100 * (2 + run.script.requests.length), cost: null });
  });

  test("an interrupt ends shells and subagents, and the session goes on later", async () => {
    const gate = hold();
    const child = world.model.script([gate]);
    const run = await start([
      shell(waitFor("never"), { background: true }),
      subagent(child.marker, true),
      say("Waiting."),
    ]);
    await Promise.all([gate.reached, run.script.request(2)]);

    await run.soldier.interrupt();

    expect(await world.opencode.api("GET", "/session/active")).toEqual({});
    expect(world.processes().filter(({ command }) => command.includes("never"))).toEqual([]);
    await run.soldier.prompt({ id: "m2", text: "Go on", attachments: [] });
    await until(() => run.all("ended").some(({ message }) => message === "m2"));
  });
});

describe("asks", () => {
  const question = (text: string, multiple = false) => ({
    question: text,
    header: "Choose",
    multiple,
    options: ["Red", "Green"].map((label) => ({ label, description: label })),
  });

  test("a form is asked one question at a time", async () => {
    const run = await start([tool("question", { questions: [question("Walls?"), question("Doors?", true)] })]);

    const first = (await run.next("asked")).ask;
    expect((await watchAgain(run.key)).all("asked")).toEqual([{ type: "asked", ask: first }]);
    await run.soldier.answer(first.id, { kind: "text", text: "blue, please" });
    await run.soldier.answer((await run.next("asked", 1)).ask.id, { kind: "text", text: "red, green" });

    expect(first).toMatchObject({ kind: "question", text: "(1 of 2) Walls?", options: ["Red", "Green"] });
    expect((await run.script.request(1)).latest).toContain('"Walls?"="blue, please", "Doors?"="Red, Green"');
    await expect(run.soldier.answer(first.id, { kind: "allow" })).rejects.toMatchObject({ code: "ask_closed" });
  });

  test("a refusal tells the model why, and the turn goes on", async () => {
    const run = await start([
      shell("echo careful"),
      tool("question", { questions: [question("Walls?")] }),
      say("Fine."),
    ]);

    await run.soldier.answer((await run.next("asked")).ask.id, { kind: "deny", reason: "Not today" });
    await run.soldier.answer((await run.next("asked", 1)).ask.id, { kind: "deny", reason: "You choose" });

    expect((await run.next("ended")).outcome).toEqual({ kind: "finished", text: "Fine." });
    expect((await run.script.request(2)).results).toEqual([
      expect.stringContaining("Not today"),
      expect.stringContaining("You choose"),
    ]);
  });
});

describe("the service", () => {
  test("lists its models without their keys", async () => {
    const { offers } = await driver.models({ env: world.env, directory: camp.path }, { fresh: true });

    expect(offers).toHaveLength(3);
    expect(offers).toContainEqual({
      name: "mock/m1",
      provider: "mock",
      variants: ["high", "cold"],
      connected: true,
      isDefault: true,
    });
  });

  test("sees a pooled camp as it is now, even if the folder was made again", async () => {
    const first = await world.project({ folder: "pooled", files: { "AGENTS.md": "OLD RULE" } });
    await driver.warm?.({ env: world.env, directory: first.path });
    const place = { camp: { path: first.path } };
    await (await start([], place)).next("ended");
    rmSync(first.path, { recursive: true });
    await world.project({ folder: "pooled", files: { "AGENTS.md": "NEW RULE" } });

    const { system } = await (await start([], place)).script.request();

    expect(system).toContain("NEW RULE");
  });

  test("restarted in mid-turn, resumes one soldier with its environment and not one that was stopped meanwhile", async () => {
    const [gate, otherGate] = [hold(), hold()];
    const kept = await start([gate, shell("echo $VX_TASK"), say("Survived.")]);
    const stopped = await start([otherGate]);
    await Promise.all([gate.reached, otherGate.reached]);

    await world.opencode.stop();
    await stopped.soldier.end();
    await world.opencode.start();
    await kept.script.request(1);
    await kept.next("usage");
    gate.release();

    expect((await kept.next("ended")).outcome).toEqual({ kind: "finished", text: "Survived." });
    expect((await kept.script.request(2)).latest).toBe(`${kept.key}\n`);
    await until(() => readdirSync(join(world.vxHome, "opencode/stops")).length === 0);
    expect(await world.opencode.api("GET", "/session/active")).toEqual({});
    expect(problems).toEqual([]);
  });

  test("that will not start is reported in its own words", async () => {
    const broken = await testWorld();
    broken.install("opencode", '[ "$1" = --version ] && echo 2.2.5 || { echo "Port 1 is taken" >&2; exit 1; }');

    await expect(driver.ready({ env: broken.env, directory: broken.root })).rejects.toThrow("Port 1 is taken");
  });

  test("is refused by name where OpenCode is 1.x or missing, and is not started by warming", async () => {
    const old = await testWorld({ harnesses: ["opencode1"] });
    const site = { env: old.env, directory: old.root };

    await expect(driver.ready(site)).rejects.toMatchObject({
      code: "harness_too_old",
      message: expect.stringContaining("1.19.5"),
      hint: expect.stringContaining("ACP"),
    });
    await driver.warm?.(site);
    old.uninstall("opencode");

    await expect(driver.ready(site)).rejects.toMatchObject({ code: "harness_missing" });
    expect(existsSync(join(old.home, ".local/state/opencode/service.json"))).toBe(false);
  });
});
