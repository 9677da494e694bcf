import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { draft, scriptGoal, scriptItem, settled, startTodo, statuses, todoOf } from "../support/campaign.ts";
import { openCommander } from "../support/commander.ts";
import { GitHubStandIn } from "../support/github.ts";
import { commit, fileWorld, hold, httpError, missing, say, shell, until } from "../support/index.ts";
import { killSentinel } from "../support/sentinel.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const github = await new GitHubStandIn(world).start();
await world.opencode.start();

const item = scriptItem.bind(null, world);

test("the person's own todo is read again at the gate, can be modified, and is itself never written", async () => {
  const project = await world.project({ init: true, folder: "my app", branch: "trunk" });
  const [first, second] = [item(1), item(2, { after: [1] })];
  const { goal, requests } = scriptGoal(world, { architect: draft(todoOf(first, second)) });
  project.write({ "my list.md": first.text });
  const { id } = await project.json("campaign", "start", goal, "--todo", "my list.md");

  project.write({ "my list.md": `${first.text}  - After: TASK-009\n` });
  const refused = await project.vx("decide", id, "proceed");
  expect(refused.text).toContain('my list.md:4: TASK-001 comes after "TASK-009"');

  const edited = `${first.text}  - Keep it short.\n`;
  project.write({ "my list.md": edited });
  await project.json("decide", id, "modify: add a second item");
  const gate = await settled(project, id);
  expect(requests("architect")[0]?.latest).toMatch(/add a second item[\s\S]*Keep it short/);
  expect((await project.vx("campaign", "status")).stdout).toMatch(
    /Wave 2\n└ ○ TASK-002 \w+ ← TASK-001\n +\$ test -f 2\.txt/,
  );

  await project.json("decide", id, "proceed");
  expect(await settled(project, id)).toMatchObject({ status: "done", base: "trunk" });
  expect(project.read("my list.md")).toBe(edited);
  expect(project.read(relative(project.path, gate.files.todo)).match(/\[x\]/g)).toHaveLength(2);
  expect((await project.vx("diff", id)).stdout).toMatch(/\+\+\+ b\/1\.txt[\s\S]*\+\+\+ b\/2\.txt/);
});

test("a provider's failure does not use up the other items, and `resume` tries again with the settings of the day", async () => {
  const project = await world.project({
    init: true,
    config: { maxSoldiers: 1, roles: { engineer: { models: ["mock/m2"] } } },
  });
  const first = item(1, { engineer: [httpError(400), commit({ "1.txt": "" }), say("Built.")] });
  const second = item(2);
  const { id } = await startTodo(project, todoOf(first, second));

  const blocked = await settled(project, id);
  expect(statuses(blocked)).toEqual(["failed", "pending"]);
  expect(blocked.question.quoted).toContain("Scripted error 400");
  expect(first.specialist.requests).toEqual([]);

  await project.json("config", "set", "ponytail", "ultra");
  await project.json("campaign", "resume");

  expect((await settled(project, id)).status).toBe("done");
  expect(first.engineer.requests[0]?.system).toContain("Ponytail (full)");
  expect(second.engineer.requests[0]?.system).toContain("Ponytail (ultra)");
});

test("the commander hears of a silent soldier, and what a follow-up commits is checked like the rest", async () => {
  const project = await world.project({ init: true, config: { wake: { silentAfter: "300ms" } } });
  const [commander, audit] = [await openCommander(project), hold()];
  const only = item(1, {
    critical: true,
    engineer: [commit({ "1.txt": "first" }), say("Built."), commit({ "1.txt": "second" }), say("Changed.")],
    auditor: [audit],
  });
  project.write({ ".vx/todo/work.md": only.text });
  const { id } = JSON.parse(await commander.run("vx campaign start --todo .vx/todo/work.md --yes --json"));
  await audit.reached;
  await commander.woken(id, "has been silent for");

  const { task } = (await project.json("campaign", "status")).todo[0];
  await project.json("prompt", task, "Change it");
  const { head } = (await project.json("wait", task)).tasks[0].work;
  audit.release();

  const { todo, branch } = await settled(project, id);
  expect(todo[0]).toMatchObject({ evidence: { commit: head }, audits: [{ verdict: "PASS" }, { commit: head }] });
  expect(await project.git("show", `${branch}:1.txt`)).toBe("second");
});

test("an item stays out if it breaks the check of a sibling that got in first, or any line of its own", async () => {
  const project = await world.project({ init: true });
  const late = hold();
  const items = [
    item(1, { check: "test -f 1.txt && test -f README.md" }),
    item(2, { engineer: [shell("git rm -q README.md"), commit({ "2.txt": "" }), late, say("Built.")] }),
    item(3, { check: "\n    ```\n    test -f other.txt\n    test -f 3.txt\n    ```" }),
  ];
  const { id, branch } = await startTodo(project, todoOf(...items));
  await until(() => project.read(".vx/todo/work.md").includes("[x] TASK-001"));
  late.release();

  const campaign = await settled(project, id);
  expect([campaign.status, ...statuses(campaign)]).toEqual(["blocked", "done", "failed", "failed"]);
  expect(campaign.todo[1].detail).toContain("the check TASK-001");
  expect(await project.git("diff", "--name-only", "main", branch)).toBe("1.txt");
});

test("a budget counts tokens that have no price, and a landing outlasts a crash before and after the base moves", async () => {
  const gates = world.folder("gates");
  const waitAt = (name: string) =>
    `touch '${gates.path}/${name}'; until test -f '${gates.path}/${name}.open'; do sleep 0.05; done`;
  const project = await world.project({ init: true });
  const gate = hold();
  const costly = shell("touch 1.txt", { usage: { input: 5000, output: 0 } });
  const only = item(1, { engineer: [costly, gate, commit({}, "Add 1.txt"), say("Built.")] });
  const { id } = await startTodo(project, only.text, "--budget", "0.002");
  expect(await settled(project, id)).toMatchObject({ question: { kind: "budget" }, usage: { cost: null } });
  await project.json("campaign", "resume", "--budget", "1");
  await only.engineer.request("you can now go on");
  gate.release();
  await project.json("wait", id);

  await project.commit({ "meanwhile.md": "The base moves on.\n" });
  const base = await project.git("rev-parse", "main");
  await project.json("config", "set", "checks.slow", waitAt("check"));
  writeFileSync(join(project.path, ".git/hooks/post-merge"), `#!/bin/sh\n${waitAt("moved")}\n`, { mode: 0o755 });
  const landing = project.json("land", id);
  for (const name of ["check", "moved"]) {
    await until(() => gates.has(name));
    await killSentinel(world);
    gates.write({ [`${name}.open`]: "" });
  }

  expect((await landing).campaigns).toMatchObject([{ status: "landed" }]);
  expect(await project.git("log", "--format=%s", `${base}..main`)).toBe("Add 1.txt");
  expect(await project.git("for-each-ref", "refs/heads/vx", "refs/vx")).toBe("");
  await project.json("land", id, "--undo");
  expect(project.has("1.txt")).toBe(false);
  expect((await project.vx("land", id, "--json")).errorCode).toBe("already_undone");
});

test.skipIf(missing("gh"))("a campaign is shipped as one pull request, and closed once that is merged", async () => {
  const project = await world.project({ init: true, config: { ship: { pollEvery: "100ms" } } });
  const remote = await github.host(project);
  const review = { findings: [], filesRead: ["1.txt"], risk: "low", title: "Add 1", summary: "Adds 1." };
  world.model.script([say(JSON.stringify(review))], { marker: "Review this change" });
  const { id, branch } = await startTodo(project, item(1).text);
  await project.json("wait", id);

  const { url, head } = await project.json("ship", id);
  expect(await project.json("campaign", "status", id)).toMatchObject({ status: "shipped", pullRequest: url });
  github.pull(url).ci[head] = "SUCCESS";
  await project.json("land", id);

  expect((await project.json("campaign", "status", id)).status).toBe("landed");
  expect(await remote.git("show", "main:1.txt")).toBe("1");
  await until(async () => (await project.git("for-each-ref", `refs/heads/${branch}`, "refs/vx")) === "");
});
