import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { commit, fileWorld, hold, missing, say, testWorld } from "../support/index.ts";
import { tree } from "./tree.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const OWN_CONFIG = { maxSoldiers: 3, checks: { test: "make test" } };

describe("vx init", () => {
  test("sets up the installed harnesses, proposes set-up and checks, and changes nothing a second time", async () => {
    const files = { "package.json": '{"scripts":{"test":"node --test"}}', "package-lock.json": "{}", "a/b": "" };
    const project = await world.project({ files });
    const global = tree(join(world.home, ".config"));

    const first = await world.folder(join(project.path, "a")).json("init", "--yes");

    expect(first).toMatchObject({ root: project.path, commanders: ["opencode"], applied: true });
    expect(first.commands).toEqual({ "camp.setup": "npm ci", "checks.test": "npm test" });
    expect(project.read("AGENTS.md")).toMatch(
      /^<!-- BEGIN VX hash:\w{8} -->\n[\s\S]*not for you[\s\S]*<!-- END VX -->\n$/,
    );
    expect(tree(join(world.home, ".config"))).toEqual(global);
    const after = tree(project.path);
    expect(await project.vx("init")).toMatchObject({ code: 0, stdout: "vx is already set up here for OpenCode.\n" });
    expect(await project.json("upgrade")).toMatchObject({ changes: [] });
    expect(tree(project.path)).toEqual(after);
  });

  test("proposes nothing that needs a lockfile which git ignores", async () => {
    const files = {
      ".gitignore": "package-lock.json\n",
      "package-lock.json": "{}",
      "package.json": '{"dependencies":{"a":"1"}}',
    };
    const project = await world.project({ files });
    expect((await project.json("init", "--dry-run")).commands).toEqual({
      "camp.setup": "npm install --no-package-lock",
    });
  });

  test("a repository's configuration is shown, kept, and honoured only afterwards", async () => {
    const project = await world.project({ config: OWN_CONFIG });
    const config = project.read(".vx/config.yaml");
    const before = tree(project.path);
    const maxSoldiers = async () => (await project.vx("config", "get", "maxSoldiers")).stdout.match(/\d+/)?.[0];

    expect((await project.vx("init", "--dry-run")).stdout).toMatch(/lets vx run:\n {2}checks.test {2}make test/);
    expect(await project.vx("init", "--json", { input: "y\n" })).toMatchObject({
      code: 1,
      errorCode: "confirmation_needed",
    });
    expect(tree(project.path)).toEqual(before);
    expect(await maxSoldiers()).toBe("16");

    await project.json("init", "--yes");
    expect(project.read(".vx/config.yaml")).toBe(config);
    expect(await maxSoldiers()).toBe("3");
  });

  test("a clone needs its own consent, but no change of files", async () => {
    const project = await world.project({ init: true });
    await world.run("git", ["clone", "-q", project.path, "clone"]);
    const clone = world.folder("clone");
    expect((await clone.vx("init", "--json")).errorCode).toBe("confirmation_needed");
    expect(await clone.json("init", "--yes")).toMatchObject({ changes: [] });
  });

  test("takes commanders from the configuration, under either of its names", async () => {
    const project = await world.project({ files: { ".vx/config.yml": "commanders: [Pi, claude]\n" } });
    expect(await project.json("init", "--yes")).toMatchObject({ commanders: ["claude", "pi"] });
    expect(project.has(".vx/config.yaml")).toBe(false);
  });

  test("names the fault in a settings file, leaves it alone, does the rest, and finishes once it is fixed", async () => {
    const project = await world.project({ files: { ".claude/settings.json": '{\n  "model": opus\n}\n' } });

    const { code, json } = await project.vx("init", "--yes", "--commander", "claude", "--json");

    expect([code, json.error.code]).toEqual([1, "malformed_file"]);
    expect(json.error.message).toContain(".claude/settings.json: line 2, column 12: this is not valid JSON");
    expect(project.read(".claude/settings.json")).toBe('{\n  "model": opus\n}\n');
    project.write({ ".claude/settings.json": '{\n  "model": "opus"\n}\n' });
    await project.json("upgrade", "--yes");
    expect(Object.keys(JSON.parse(project.read(".claude/settings.json")).hooks)).toContain("Stop");
  });

  test("refuses what it cannot set up", async () => {
    const project = await world.project();
    const before = tree(project.path);
    const noHarness = world.folder("bare-bin").path;
    symlinkSync(process.execPath, join(noHarness, "node"));
    symlinkSync(join(world.bin, "vx"), join(noHarness, "vx"));

    expect((await world.vx("init", "--yes", "--json")).errorCode).toBe("not_a_repository");
    expect((await project.vx("init", "--yes", "--commander", "vim", "--json")).errorCode).toBe("unknown_harness");
    expect((await project.vx("init", "--yes", "--json", { env: { PATH: noHarness } })).errorCode).toBe("no_harness");
    expect((await project.vx("init", "--yes", "--json", { env: { HOME: project.path } })).errorCode).toBe(
      "home_repository",
    );
    expect((await project.vx("upgrade", "--yes", "--json")).errorCode).toBe("not_set_up");
    expect(tree(project.path)).toEqual(before);
  });

  test.skipIf(missing("tmux"))("asks on a terminal, and takes only a yes", async () => {
    const project = await world.project();
    const pane = await world.tmux.open("vx init; echo first $?; vx init; echo second $?; read _", {
      cwd: project.path,
    });

    await pane.shows("Go ahead? [y/N]");
    await pane.press("Enter");
    await pane.shows(/first 1[\s\S]*Go ahead\?/);
    expect(project.has("AGENTS.md")).toBe(false);
    await pane.press("y", "Enter");
    await pane.shows("second 0");
    expect(project.has("AGENTS.md")).toBe(true);
  });
});

test("vx upgrade shows how a block was edited, and keeps the edit", async () => {
  const project = await world.project({ init: true });
  const edited = project.read("AGENTS.md").replace("## vx\n", "## vx\nSpeak Spanish.\n");
  project.write({ "AGENTS.md": edited });

  const { code, stdout } = await project.vx("upgrade", "--yes");

  expect(code).toBe(0);
  expect(stdout).toMatch(/Kept the vx block in AGENTS.md.*\n {2}\+Speak Spanish\.\n/);
  expect(project.read("AGENTS.md")).toBe(edited);
});

test("vx uninstall refuses while work has not landed, and then leaves nothing", async () => {
  const project = await world.project({ files: { "AGENTS.md": "# Mine\r\nBe kind.", ".claude/settings.json": "{ }" } });
  chmodSync(join(project.path, "AGENTS.md"), 0o640);
  const before = tree(project.path);
  await project.json("init", "--yes", "--commander", "opencode", "--commander", "claude");
  const gate = hold();
  const mission = world.model.script([commit({ "b.txt": "b\n" }), gate, say("Added b.")]);
  const task = await project.json("dispatch", `Add b ${mission.marker}`);
  const scout = await project.json("dispatch", "--kind", "scout", `Look ${world.model.script().marker}`);
  const refusal = { error: { code: "unlanded", message: expect.stringContaining(task.id) } };

  await gate.reached;
  expect((await project.vx("uninstall", "--yes", "--json")).json).toMatchObject(refusal);
  expect((await world.folder(task.camp.path).vx("init", "--yes", "--json")).errorCode).toBe("soldier_refused");
  gate.release();
  await project.json("wait", task.id, scout.id);
  expect((await project.vx("uninstall", "--yes", "--json")).json).toMatchObject(refusal);
  expect(project.read("AGENTS.md")).toContain("BEGIN VX");

  await project.json("strike", task.id, "--discard");
  expect((await project.vx("uninstall", "--json")).errorCode).toBe("confirmation_needed");
  expect(await project.json("uninstall", "--yes")).toMatchObject({ strikes: [scout.id], applied: true });

  expect(tree(project.path)).toEqual(before);
  expect((await project.git("worktree", "list")).split("\n")).toHaveLength(1);
  expect(await project.git("branch", "--format=%(refname:short)")).toBe("main");
  expect(await project.git("for-each-ref", "refs/vx/rescue")).toContain(task.id);
  expect(project.has(".git/vx-project")).toBe(false);
  expect((await project.vx("uninstall")).stdout).toBe("vx is not set up here.\n");
});

test("vx uninstall refuses while a campaign is open, and leaves no wake or question behind", async () => {
  const own = await testWorld({ harnesses: ["opencode"] });
  const project = await own.project({ init: true });
  const { id } = await project.json("campaign", "start", "--todo", "-", {
    input: "- [ ] TASK-001: A\n  - Check: true\n",
  });
  await project.json("pending", "add", "Which colour?");

  expect((await project.vx("uninstall", "--yes", "--json")).json.error.message).toContain(`campaign ${id}`);
  await project.json("campaign", "abort", id, "--discard");
  await project.json("uninstall", "--yes");

  await own.vx("sentinel", "stop");
  expect((await own.vx("sentinel", "--json")).json).toMatchObject({ running: true, openTasks: 0, heldWakes: 0 });
  expect(await project.git("branch", "--format=%(refname:short)")).toBe("main");
});
