import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileWorld, testWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });

async function expectRefusal(project, words, message) {
  const result = await project.vx("dispatch", ...words, "--json");

  expect(result.code).toBe(1);
  expect(result.json).toEqual({
    error: { code: expect.any(String), message: expect.stringMatching(message), hint: expect.stringMatching(/\w/) },
  });
  const tasks = join(project.world.vxHome, "tasks");
  expect(existsSync(tasks) ? readdirSync(tasks) : []).toEqual([]);
  if (!project.has(".git")) return;
  expect(await project.git("branch", "--list", "vx/*")).toBe("");
  expect((await project.git("worktree", "list")).split("\n")).toHaveLength(1);
}

test("dispatch outside a repository", () => expectRefusal(world.folder("plain"), ["Do it"], /not in a git repository/));

test("dispatch with no commit yet", async () => {
  const project = world.folder("empty");
  await project.git("init", "-q");
  await expectRefusal(project, ["Do it"], /no commit/i);
});

test("dispatch with no harness", async () => {
  await expectRefusal(await (await testWorld()).project(), ["Do it"], /harness/i);
});

const project = await world.project();

test.each([
  [["Do it", "--model", "mock/nothing"], /mock\/nothing/],
  [["Do it", "--harness", "emacs"], /emacs/],
  [["Do it", "--frobnicate"], /Unknown option '--frobnicate'/],
  [["Do it", "--kind", "quest"], /mission, scout/],
  [["Do it", "--budget", "lots"], /US dollars/],
  [["Do it", "--base", "nowhere"], /nowhere/],
  [["Do it", "--after", "zzz"], /no task "zzz"/],
  [["Do it", "--attach", "missing.png"], /missing\.png/],
  [["Do it", "--pane"], /herdr or tmux/],
  [[" \n"], /prompt is empty/],
  [[], /prompt is empty/],
  [["--file", "missing.md"], /Cannot read missing\.md/],
  [["--file", "/dev/zero"], /more than 1 MB/],
  [["-", { input: Buffer.from("Do it", "utf16le") }], /not UTF-8/],
])("dispatch %j", (words, message) => expectRefusal(project, words, message));

test("an error is plain text on standard error, with the next step", async () => {
  expect(await project.vx("stauts")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: "error: Unknown command 'stauts'. (Did you mean status?)\nSee `vx --help`.\n",
  });
});
