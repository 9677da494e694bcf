import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileWorld, type Project, testWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project({ init: true });

async function expectRefusal(place: Project, args: string[], message: RegExp) {
  const [plain, json] = [await place.vx("dispatch", ...args), await place.vx("dispatch", "--json", ...args)];

  expect([plain.code, json.code]).toEqual([1, 1]);
  expect(json.json).toEqual({
    error: {
      code: expect.not.stringMatching(/unexpected/),
      message: expect.stringMatching(message),
      hint: expect.stringMatching(/\w/),
    },
  });
  expect(plain.stderr).toMatch(message);
  expect(plain.text).not.toMatch(/\n\s+at /);
  const records = join(place.world.vxHome, "tasks");
  expect(existsSync(records) ? readdirSync(records) : []).toEqual([]);
  if (!place.has(".git")) return;
  expect(await place.git("for-each-ref", "--format=%(refname)")).toMatch(/^(refs\/heads\/main)?$/);
  expect((await place.git("worktree", "list")).split("\n")).toHaveLength(1);
  expect((await place.json("status", "--all")).tasks).toEqual([]);
}

test("a dispatch outside a repository is refused", () => expectRefusal(world.folder("plain"), ["Work"], /repository/));

test("a dispatch in a repository with no commit is refused", async () => {
  const empty = world.folder("empty");
  await empty.git("init", "-q");
  await expectRefusal(empty, ["Work"], /commit/);
});

test("a dispatch with no harness installed is refused", async () => {
  await expectRefusal(await (await testWorld()).project(), ["Work"], /harness/);
});

test.each([
  ["an unknown model", ["--model", "mock/m9", "Work"], /mock\/m9/],
  ["an unknown variant", ["--model", "mock/m1#huge", "Work"], /huge/],
  ["an unknown flag", ["--fast", "Work"], /--fast/],
  ["an empty prompt", [" \n"], /prompt/],
  ["no prompt", [], /prompt/],
])("a dispatch with %s is refused", (_, args, message) => expectRefusal(project, args, message));

test("a dispatch relays why the OpenCode service will not start", async () => {
  const broken = await testWorld({ harnesses: ["opencode"] });
  broken.install("opencode", '[ "$1" = --version ] && echo 2.2.5 || { echo "Port 1 is taken" >&2; exit 1; }');
  await expectRefusal(await broken.project(), ["Work"], /Port 1 is taken/);
});
