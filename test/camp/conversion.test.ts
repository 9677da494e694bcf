// Camps of 0.1.0 are git worktrees. test/e2e/upgrade.test.ts has the real release make them.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withQueue } from "../landing/with-queue.ts";
import { fileWorld } from "../support/index.ts";
import type { Project } from "../support/project.ts";
import { openServices, sh } from "./services.ts";

const world = await fileWorld();
const FILES = { a: "a\n", "in/b": "b\n", "out/c": "c\n" };
const LOCAL = "git -c protocol.file.allow=always";

async function inWorktree(checkout: Project) {
  const services = withQueue(openServices(world, checkout));
  const task = await services.createCamp();
  rmSync(task.camp.path, { recursive: true });
  await checkout.git("worktree", "add", "-q", "-b", task.camp.branch, task.camp.path);
  return { services, task };
}

async function expectConverted(checkout: Project, camp: Project) {
  expect(await camp.git("rev-parse", "--git-common-dir")).toBe(".git");
  expect((await checkout.git("worktree", "list")).split("\n")).toHaveLength(1);
  await sh(checkout, "git reflog expire --expire=now --all && git gc -q --prune=now");
}

test.each([
  ["a rebase", "! git rebase main", "GIT_EDITOR=true git rebase --continue"],
  [
    "a rebase with an autostash",
    "echo x > in/b; ! git rebase --autostash main",
    "GIT_EDITOR=true git rebase --continue; git commit -qam x",
  ],
  ["a merge", "! git merge main", "git commit -q --no-edit"],
])("%s that is under way can be finished", async (_, begin, finish) => {
  const checkout = await world.project({ files: FILES });
  const { services, task } = await inWorktree(checkout);
  await task.folder.commit({ a: "ours\n" });
  await checkout.commit({ a: "theirs\n" });
  await sh(task.folder, begin);
  await task.prepareTurn();
  await expectConverted(checkout, task.folder);

  await sh(task.folder, `echo both > a; git add a; ${finish}`);
  expect(await services.land(task)).toMatchObject({ result: "landed" });
  expect([checkout.read("a"), await task.strike()]).toEqual(["both\n", null]);
});

test("a detached HEAD, a sparse checkout and files that are staged or marked to be added stay as they are", async () => {
  const checkout = await world.project({ files: FILES });
  await checkout.git("sparse-checkout", "set", "in");
  const { task } = await inWorktree(checkout);
  await sh(task.folder, "git switch -q --detach; echo 1 > one; git add one; git commit -qm One");
  await sh(task.folder, "echo 2 > two; git add -N two; echo 3 > three; git add three; echo 4 > three");
  const state = "git status --porcelain=v2 --branch; git show :three; git sparse-checkout list";
  const before = await sh(task.folder, state);
  await task.prepareTurn();
  await expectConverted(checkout, task.folder);

  expect(await sh(task.folder, state)).toBe(before);
  expect(await checkout.git("diff", "--name-only", "main", await task.strike())).toBe("one\nthree\ntwo");
});

test("a sparse checkout that the soldier chose stays sparse", async () => {
  const checkout = await world.project({ files: FILES });
  const { task } = await inWorktree(checkout);
  await task.folder.git("sparse-checkout", "set", "in");
  await task.prepareTurn();

  expect(await task.folder.git("sparse-checkout", "list")).toBe("in");
  await task.assertLanded();
});

test("submodules that the soldier initialised keep their work", async () => {
  const [deep, library] = [await world.project({ files: { d: "d" } }), await world.project({ files: { l: "l" } })];
  const checkout = await world.project({ files: FILES });
  await sh(library, `${LOCAL} submodule add -q $0 deep && git commit -qm Deep`, deep.path);
  await sh(checkout, `${LOCAL} submodule add -q $0 'vendor/my lib' && git commit -qm Library`, library.path);
  const { task } = await inWorktree(checkout);
  await sh(task.folder, `${LOCAL} submodule update -q --init --recursive`);
  const inner = world.folder(join(task.camp.path, "vendor/my lib/deep"));
  const commit = await inner.commit({ d: "precious" });
  await task.prepareTurn();
  await expectConverted(checkout, task.folder);

  expect(await inner.git("rev-parse", "HEAD", "--show-toplevel")).toBe(`${commit}\n${inner.path}`);
  expect(await task.inspect()).toMatchObject({ dirtyPaths: ["vendor/my lib"] });
  expect(await checkout.git("show", `${await task.strike()}:vendor/my lib/deep/d`)).toBe("precious");
});

test("it gets the harness settings that a worktree read from the checkout", async () => {
  const checkout = await world.project({ files: { ...FILES, ".gitignore": "AGENTS.md\n" } });
  const { task } = await inWorktree(checkout);
  checkout.write({ ".claude/settings.local.json": "{}", "AGENTS.md": "theirs", "CLAUDE.md": "not ignored" });
  task.folder.write({ "AGENTS.md": "ours" });
  await task.prepareTurn();

  expect([task.folder.read(".claude/settings.local.json"), task.folder.read("AGENTS.md")]).toEqual(["{}", "ours"]);
  expect(await task.inspect()).toMatchObject({ dirtyPaths: [], ignoredFiles: ["AGENTS.md"] });
});

test("a commit that the task has made in a submodule lands, and outlasts the camp", async () => {
  const [library, checkout] = [await world.project({ files: { l: "l" } }), await world.project({ files: FILES })];
  await sh(checkout, `${LOCAL} submodule add -q $0 lib && git commit -qm Library`, library.path);
  const { services, task } = await inWorktree(checkout);
  await task.folder.git("clone", "-q", join(checkout.path, "lib"), "lib");
  await world.folder(join(task.camp.path, "lib")).commit({ l: "newer" });
  const head = await task.folder.commit();

  expect(await services.land(task, { checks: { test: "grep newer lib/l" } })).toMatchObject({ result: "landed" });
  expect(await task.strike({ landedHead: head })).toBeNull();
  await checkout.git("submodule", "update", "-q", "--no-fetch");
  expect(checkout.read("lib/l")).toBe("newer");
});
