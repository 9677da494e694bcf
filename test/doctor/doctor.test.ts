import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withBlock } from "../../src/scaffold/block.ts";
import { tree } from "../scaffold/tree.ts";
import { fileWorld, hold, type Project, say, shell, testWorld, until } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });

/** The checks by name, each as `status: detail -> fix`. */
async function doctor(project: Project, env: Record<string, string> = {}) {
  const { code, json } = await project.vx("doctor", "--json", { env });
  const checks: { name: string; status: string; detail: string; fix: string }[] = json.checks;
  expect(code).toBe(checks.some(({ status }) => status === "fail") ? 1 : 0);
  expect(checks.filter(({ status, fix }) => (status === "ok") !== (fix === ""))).toEqual([]);
  return Object.fromEntries(checks.map(({ name, status, detail, fix }) => [name, `${status}: ${detail} -> ${fix}`]));
}

const problems = (checks: Record<string, string>) =>
  Object.keys(checks).filter((name) => !checks[name]?.startsWith("ok"));

/** A stand-in that only tells a version, first on the PATH. */
function pathWith(programs: Record<string, string>) {
  const folder = world.folder(`bin-${Math.random().toString(36).slice(2)}`);
  for (const [name, script] of Object.entries(programs)) {
    folder.write({ [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder.path, name), 0o755);
  }
  return { PATH: `${folder.path}:${world.bin}` };
}

test("with all four harnesses, it finds only what is left to do, and changes and starts nothing", async () => {
  const own = await testWorld({ harnesses: ["opencode", "claude", "codex", "pi"] });
  const project = await own.project();
  expect(problems(await doctor(project))).toEqual(["Project"]);
  expect(own.folder(own.root).has("state")).toBe(false);

  await project.json("init", "--yes");
  await project.json("sentinel", "stop");
  await until(() => own.processes().length === 0);
  const before = [tree(project.path), tree(own.vxHome)];
  expect(problems(await doctor(project))).toEqual(["Pi trusts the folder"]);
  expect([tree(project.path), tree(own.vxHome)]).toEqual(before);
  expect(own.processes()).toEqual([]);
  expect(own.model.requests).toEqual([]);

  const home = own.folder(own.home);
  home.write({ ".pi/agent/trust.json": JSON.stringify({ [own.root]: true }) });
  expect((await project.vx("doctor")).stdout).toMatch(/\nAll is well\.\n$/);

  home.write({ ".codex/config.toml": "", ".claude/settings.json": '{"disableAllHooks": true}' });
  project.write({ "AGENTS.md": `${"A rule.\n".repeat(5000)}${project.read("AGENTS.md")}` });
  rmSync(join(own.vxHome, "bin"), { recursive: true });
  expect(problems(await doctor(project))).toEqual([
    "Hooks find vx",
    "Claude Code runs hooks",
    "Codex trusts the folder",
    "Codex reads far enough",
  ]);
});

test("outside a repository it warns, and with no git, harness or state folder it fails", async () => {
  const outside = world.folder("outside");
  expect(problems(await doctor(outside))).toEqual(["Project"]);

  const bare = world.folder("bare-bin").path;
  symlinkSync(process.execPath, join(bare, "node"));
  symlinkSync(join(world.bin, "vx"), join(bare, "vx"));
  outside.write({ file: "" });
  expect(await doctor(outside, { PATH: bare, VX_HOME: join(outside.path, "file", "vx") })).toMatchObject({
    git: expect.stringMatching(/^fail/),
    Harness: expect.stringMatching(/^fail: .*npm install/),
    "State folder": expect.stringMatching(/^fail: .*file is not a folder/),
  });
});

test("it names each file that is invalid, missing, stale or edited", async () => {
  const project = await world.project({ init: true });
  const block = project.read("AGENTS.md");
  const check = async (text: string) => {
    project.write({ "AGENTS.md": text });
    return (await doctor(project))["OpenCode reads the vx block"];
  };
  expect(await check(withBlock(undefined, "Old."))).toMatch(/^warn: Written by another version.*vx upgrade/);
  expect(await check(block.replace("## vx", "## Mine"))).toMatch(/^warn: Edited/);
  expect(await check(block.replace("END VX", ""))).toMatch(/^fail: AGENTS.md: line 1 begins a block/);

  project.write({ "CLAUDE.md": block, ".vx/config.yaml": "\nmaxSoldier: 2\n" });
  for (const path of ["AGENTS.md", ".claude/skills/vx/SKILL.md"]) rmSync(join(project.path, path));
  expect(await doctor(project)).toMatchObject({
    "OpenCode reads the vx block": "warn: Missing: AGENTS.md. -> Run `vx upgrade`.",
    Skills: "warn: Missing: .claude/skills/vx/SKILL.md. -> Run `vx upgrade`.",
    Configuration: expect.stringMatching(/^fail: .*config.yaml:2.*maxSoldiers/),
  });
});

test("it knows what keeps an OpenCode commander from hearing", async () => {
  const project = await world.project({ init: true });
  const herdr = (state: string) => `[ "$1" = --version ] && echo herdr 0.9.0 || echo "opencode: ${state} (/plugin)"`;
  const integration = async (state: string) =>
    (await doctor(project, pathWith({ herdr: herdr(state) })))["herdr integration for OpenCode"];

  expect(await integration("current (v11)")).toMatch(/^warn: It is v11, and OpenCode 2.x loads only v12/);
  expect(await integration("not installed")).toMatch(/^warn: .*herdr integration install opencode/);
  expect(await integration("current (v12)")).toMatch(/^ok/);
  expect(
    await doctor(project, { ...pathWith({ opencode: "echo 1.19.5" }), OPENCODE_DISABLE_CLAUDE_CODE: "1" }),
  ).toMatchObject({
    "OpenCode wake API": expect.stringContaining(`hides the 2.x at ${world.bin}/opencode`),
    "OpenCode reads .claude/skills": expect.stringMatching(/^warn: OPENCODE_DISABLE_CLAUDE_CODE is set/),
  });

  await world.opencode.start();
  expect((await doctor(project))["OpenCode wake API"]).toMatch(/^ok: The service answers/);
  expect((await doctor(project, pathWith({ opencode: "echo 2.9.0" })))["OpenCode wake API"]).toMatch(
    /^warn: The service is version 2.2.5, but the program is 2.9.0/,
  );
});

test("it sees another vx that comes first on PATH", async () => {
  const { json } = await world.run(join(world.bin, "vx"), ["doctor", "--json"], { env: pathWith({ vx: "true" }) });
  expect(json.checks[0]).toMatchObject({ name: "vx", status: "warn" });
});

test("it finds a held wake, a gone commander, an unwatched task, a damaged record and an orphaned camp", async () => {
  const project = await world.project({ init: true, config: { camp: { spares: 0 } } });
  const gate = hold();
  onTestFinished(() => gate.release());
  const soldier = world.model.script([gate]);
  const commander = world.model.script([shell(`vx dispatch "Look ${soldier.marker}"`), say("Under way.")]);
  await world.opencode.start();
  const session = await world.opencode.session(project.path);
  await session.prompt(commander.marker);
  await Promise.all([gate.reached, commander.request(1)]);
  const [task] = (await project.json("status")).tasks;
  expect(problems(await doctor(project))).toEqual([]);
  expect((await doctor(project))["OpenCode commander registered"]).toMatch(/^ok: 1 session/);

  await project.json("sentinel", "stop");
  expect((await doctor(project)).Sentinel).toMatch(/^warn: It is not running, so nothing watches 1 task/);

  await project.json("sentinel");
  await world.opencode.api("DELETE", `/session/${session.id}`);
  gate.release();
  await project.json("wait", task.id);
  await until(async () => (await doctor(project))["Held wakes"]?.includes(task.id));
  expect((await doctor(project))["OpenCode commander registered"]).toMatch(/^warn: The last one is gone/);

  await project.json("sentinel", "stop");
  expect((await doctor(project))["Held wakes"]).toContain(`${task.id} (the sentinel is not running)`);
  world.folder(world.vxHome).write({ [`tasks/${task.id}.json`]: "{" });
  expect((await doctor(project))["Orphaned camps"]).toMatch(/^ok/);
  await project.json("sentinel");
  expect((await doctor(project))["Damaged records"]).toContain("went on from a spare copy");

  await project.json("sentinel", "stop");
  world.folder(world.vxHome).write({ [`tasks/${task.id}.json`]: "{", [`tasks/${task.id}.json.spare`]: "{" });
  await project.json("sentinel");
  expect(await doctor(project)).toMatchObject({
    "Damaged records": expect.stringContaining(`${task.id}.json.damaged-`),
    "Orphaned camps": expect.stringContaining(task.camp.path),
  });
  expect((await project.vx("uninstall", "--yes", "--json")).json.error.message).toContain(task.camp.path);
});

test("a plain terminal's task holds no wake, and yolo is named", async () => {
  const project = await world.project({ init: true });
  await project.json("dispatch", world.model.script([say("A report.")]).marker, "--kind", "scout", "--wait");
  await project.json("yolo", "on");
  await project.json("sentinel", "stop");
  expect(await doctor(project)).toMatchObject({
    "Held wakes": "ok: None. -> ",
    Yolo: expect.stringMatching(/^ok: On/),
  });
});
