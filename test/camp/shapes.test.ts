import { chmodSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withQueue } from "../landing/with-queue.ts";
import { fileWorld, missing } from "../support/index.ts";
import type { Project } from "../support/project.ts";
import { openServices, sh } from "./services.ts";

const world = await fileWorld();
const FILES = { "top.txt": "top\n", "in/a": "a\n", "out/b": "b\n" };
const LOCAL = ["-c", "protocol.file.allow=always"];
const open = (checkout: Project) => withQueue(openServices(world, checkout, join(world.root, `state-${++homes}`)));
let homes = 0;

/** Two siblings are checked, land and are struck, and a third task starts on their work. */
async function goRound(checkout: Project) {
  const services = open(checkout);
  const tasks = [await services.work({ "in/1": "1" }), await services.work({ "in/2": "2" })];
  const outcomes = await Promise.all(tasks.map((task) => services.land(task, { checks: { test: "test -f in/1" } })));
  expect(outcomes).toMatchObject(Array(2).fill({ result: "landed", checks: [{ name: "test", ok: true }] }));
  for (const task of tasks) expect(await task.strike()).toBeNull();
  expect([checkout.read("in/1"), checkout.read("in/2"), await checkout.git("status", "-s")]).toEqual(["1", "2", ""]);
  const next = await services.createCamp();
  expect(await next.inspect()).toMatchObject({ dirtyPaths: [], head: await checkout.git("rev-parse", "HEAD") });
  return { services, next };
}

async function cloned(name: string, ...flags: string[]) {
  const origin = await world.project({ files: FILES });
  await origin.commit({ "top.txt": "top\nsecond\n" });
  await origin.git("config", "uploadpack.allowFilter", "true");
  await origin.git("clone", "-q", ...flags, `file://${origin.path}`, join(world.root, name));
  return world.folder(name);
}

test("a shallow clone", async () => {
  const checkout = await cloned("shallow", "--depth=1");
  await goRound(checkout);
  expect(await checkout.git("rev-list", "--count", "HEAD")).toBe("3");
});

test("a shallow clone whose history is cut again while a task is open", async () => {
  const checkout = await cloned("cut", "--depth=1");
  const origin = world.folder((await checkout.git("remote", "get-url", "origin")).replace("file://", ""));
  const services = open(checkout);
  const task = await services.work({ work: "" });
  for (const text of ["third", "fourth"]) await origin.commit({ "out/b": text });
  await sh(checkout, "git fetch -q --depth=1 && git reset -q --hard origin/main");
  await task.prepareTurn();

  expect(await task.folder.git("rev-list", "--count", "main")).toBe("1");
  expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
  expect(await services.land(task)).toMatchObject({ result: "landed" });
  expect(await task.strike()).toBeNull();
});

test.each(["blob:none", "tree:0"])("a partial clone (%s) has its history in a camp", async (filter) => {
  const checkout = await cloned(filter.replace(":", "-"), `--filter=${filter}`);
  const origin = world.folder((await checkout.git("remote", "get-url", "origin")).replace("file://", ""));
  const services = open(checkout);
  const first = await services.work({ first: "" });
  expect(await first.folder.git("blame", "top.txt")).toMatch(/^\^.* top\n.* second$/);
  expect(await first.folder.git("log", "-p")).toContain("+second");
  await first.folder.git("gc", "-q", "--prune=now");

  // The mirror exists by now, and must get these commits without their older files.
  for (const text of ["third", "fourth"]) await origin.commit({ "out/b": text });
  await checkout.git("pull", "-q");
  await first.prepareTurn();
  await first.folder.git("rebase", "-q", "main");
  expect(await first.folder.git("log", "-p")).toContain("+third");
  expect(await services.land(first)).toMatchObject({ result: "landed" });
  expect(await first.strike()).toBeNull();

  // What the checkout has needs no remote.
  await origin.commit({ "out/b": "fifth" });
  await checkout.git("pull", "-q", "--rebase");
  await sh(origin, "mv .git .gone");
  const next = await services.work({ next: "" });
  expect(next.folder.read("out/b")).toBe("fifth");
  expect(await services.land(next, { checks: { test: "true" } })).toMatchObject({ result: "landed" });
  expect(await next.strike()).toBeNull();
});

test.each(["blob:none", "tree:0"])("a partial clone (%s) fetches another base's files itself", async (filter) => {
  const checkout = await cloned(`older-${filter.replace(":", "-")}`, `--filter=${filter}`);
  const origin = world.folder((await checkout.git("remote", "get-url", "origin")).replace("file://", ""));
  await sh(origin, "git switch -qc other");
  await origin.commit({ "in/deep/er/file": "other" });
  await checkout.git("fetch", "-q", "origin", "other:other");
  const services = open(checkout);
  await services.createCamp();

  const { folder } = await services.createCamp({ base: "other" });
  expect(folder.read("in/deep/er/file")).toBe("other");
  expect(await folder.git("count-objects", "-v")).toMatch(/^count: 0\n.*\npacks: 0\n/s);
});

test("tags of every kind, notes and replaced commits", async () => {
  const checkout = await world.project({ files: FILES });
  await sh(checkout, "git tag -am One v1 && git notes add -m Note");
  const { services } = await goRound(checkout);
  await sh(checkout, "git tag -am Key key $(echo key | git hash-object -w --stdin) && git tag tree HEAD:in");
  await sh(checkout, "git tag -am Two v2 && git replace --graft HEAD^");
  const task = await services.work({ work: "" });

  expect(await task.folder.git("describe")).toMatch(/^v2-1-/);
  expect(await task.folder.git("notes", "show", "v1^{}")).toBe("Note");
  expect(await services.land(task)).toMatchObject({ result: "landed" });
  expect(await task.strike()).toBeNull();
});

test("a clone that borrows another's objects", async () => {
  const origin = await world.project({ files: FILES });
  await origin.git("clone", "-q", "--shared", origin.path, join(world.root, "borrower"));
  await goRound(world.folder("borrower"));
});

test("reftable", async ({ skip }) => {
  const checkout = world.folder("reftable");
  skip((await checkout.run("git", ["init", "-q", "--ref-format=reftable"])).code !== 0, "It needs git 2.45.");
  await checkout.commit(FILES);
  await goRound(checkout);
});

test("a file stored with CRLF under `eol=lf` is nobody's work", async () => {
  const checkout = await world.project({ files: { ...FILES, "dos file.txt": "a\r\nb\r\n" } });
  await sh(
    checkout,
    "echo '*.txt text eol=lf' > .gitattributes && git add .gitattributes && git commit -qm Attributes",
  );
  const services = open(checkout);
  await services.createCamp({ spares: true });
  await services.makeSpares();
  const tasks = [await services.createCamp(), await services.createCamp({ withChanges: true })];
  for (const [index, task] of tasks.entries()) {
    // git looks at a file again once its time has changed.
    for (const { path } of [checkout, task.folder]) utimesSync(join(path, "dos file.txt"), index + 1, index + 1);
    await task.folder.commit({ [`in/${index}`]: "" });
    await task.prepareTurn();
    await task.folder.git("rebase", "-q", "main");
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [], changedPaths: [`in/${index}`] });
    expect(await services.land(task, { checks: { test: "true" } })).toMatchObject({ result: "landed" });
    await task.strike();
  }
  expect(await checkout.git("for-each-ref", "refs/vx/rescue")).toBe("");
});

test.skipIf(missing("git-crypt"))(
  "git-crypt's files are plain in a camp, and encrypted in all that leaves it",
  async () => {
    const checkout = await world.project({ files: FILES });
    await checkout.git("crypt", "init");
    await checkout.commit({ ".gitattributes": "*.key filter=git-crypt diff=git-crypt\n", "old.key": "plain old" });
    const services = open(checkout);
    const task = await services.work({ "new.key": "plain new" });
    expect(task.folder.read("old.key")).toBe("plain old");
    await checkout.commit({ other: "" });
    const checks = { test: "grep plain new.key" };
    expect(await services.land(task, { checks })).toMatchObject({ result: "landed" });
    task.folder.write({ "draft.key": "plain draft" });
    const ref = await task.strike();

    expect(checkout.read("new.key")).toBe("plain new");
    for (const blob of ["main:new.key", `${ref}:draft.key`]) {
      expect(await checkout.git("cat-file", "blob", blob)).toMatch(/^\0GITCRYPT/);
    }
  },
);

test("a separate git folder", async () => {
  await goRound(await cloned("separate", `--separate-git-dir=${world.root}/separate.git`));
});

test("a worktree of another checkout, and of a bare repository", async () => {
  for (const main of [await cloned("main"), await cloned("bare.git", "--bare")]) {
    await main.git("worktree", "add", "-qb", "feature/x", `${main.path}-linked`);
    await goRound(world.folder(`${main.path}-linked`));
    expect(await main.git("rev-list", "--count", "main")).toBe("2");
  }
});

test("`core.worktree` does not make git in a camp act on the checkout's files", async () => {
  const checkout = await world.project({ files: FILES });
  await checkout.git("config", "core.worktree", checkout.path);
  await checkout.git("config", "extensions.worktreeConfig", "true");
  const { next } = await goRound(checkout);
  checkout.write({ "top.txt": "mine" });
  await next.folder.git("reset", "--hard");
  expect(checkout.read("top.txt")).toBe("mine");
});

test("SHA-256 object names", async () => {
  const checkout = world.folder("sha256");
  await checkout.git("init", "-q", "--object-format=sha256");
  await checkout.commit(FILES);
  await goRound(checkout);
});

test("a sparse checkout has sparse camps, which follow it", async () => {
  const checkout = await world.project({ files: FILES });
  await checkout.git("sparse-checkout", "set", "in");
  const { services, next } = await goRound(checkout);
  expect(next.folder.has("out/b")).toBe(false);

  next.folder.write({ "out/new": "outside the cone" });
  const ref = await next.strike();
  expect(await checkout.git("ls-tree", "-r", "--name-only", ref, "out")).toBe("out/b\nout/new");
  await checkout.git("sparse-checkout", "disable");
  expect((await services.createCamp()).folder.has("out/b")).toBe(true);
});

test("hooks run for a camp's checkout and a soldier's commits, and a failing one is named", async () => {
  const checkout = await world.project({ files: FILES });
  const hook = (name: string, script: string) => {
    checkout.write({ [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(checkout.path, ".git/hooks", name), 0o755);
  };
  hook("post-checkout", "test -e from-hook || echo x > from-hook");
  hook("pre-commit", "exit 1");
  const services = open(checkout);
  const task = await services.createCamp();
  expect(task.folder.has("from-hook")).toBe(true);
  expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
  task.folder.write({ a: "a" });
  await expect(task.folder.commit()).rejects.toThrow();
  expect(await checkout.git("show", `${await task.strike()}:a`)).toBe("a");
  expect(await (await services.createCamp()).inspect()).toMatchObject({ dirtyPaths: [] });

  hook("post-checkout", "echo the hook says no >&2; exit 2");
  await expect(services.createCamp()).rejects.toMatchObject({ message: expect.stringContaining("the hook says no") });
  expect(await services.summarize()).toMatchObject({ inUse: 1, spares: 0 });
});

test.skipIf(missing("git-lfs"))(
  "LFS files are whole in camps and land whole; without git-lfs no camp is made",
  async () => {
    const checkout = await world.project({ files: FILES });
    await checkout.git("lfs", "install", "--local");
    await checkout.git("lfs", "track", "*.bin");
    await checkout.commit({ "big.bin": "big content" });
    const services = open(checkout);
    const task = await services.work({ "new.bin": "new content" });
    expect(task.folder.read("big.bin")).toBe("big content");
    await checkout.commit({ other: "" });
    expect(await services.land(task, { checks: { test: "grep content new.bin" } })).toMatchObject({
      result: "landed",
    });
    expect(checkout.read("new.bin")).toBe("new content");
    expect(await checkout.git("show", "HEAD:new.bin")).toContain("git-lfs");

    await services.camps.clear(services.context);
    await checkout.git("config", "filter.lfs.process", "absent/git-lfs filter-process");
    await expect(services.createCamp()).rejects.toMatchObject({ hint: expect.stringContaining("Install git-lfs") });
    expect(await services.summarize()).toMatchObject({ inUse: 1, spares: 0 });
  },
);

describe("submodules", () => {
  async function withSubmodules() {
    const [deep, library] = [await world.project({ files: { d: "d" } }), await world.project({ files: { l: "l" } })];
    await library.git(...LOCAL, "submodule", "add", "-q", deep.path, "deep");
    await library.commit();
    const checkout = await world.project({ files: FILES });
    await checkout.git(...LOCAL, "submodule", "add", "-q", library.path, "vendor/my lib");
    await checkout.git(...LOCAL, "submodule", "update", "-q", "--init", "--recursive");
    await checkout.commit();
    return { checkout, library: world.folder(join(checkout.path, "vendor/my lib")) };
  }

  test("are checked out in each camp, at any depth, and a submodule can be the project itself", async () => {
    const { checkout, library } = await withSubmodules();
    const { next } = await goRound(checkout);
    expect(next.folder.read("vendor/my lib/deep/d")).toBe("d");
    await goRound(library);
  });

  test.each([
    ["an untracked file", "echo precious > deep/new"],
    ["a commit", "echo precious > l && git commit -qam x"],
    ["a commit on a side branch", "git switch -qc side && echo precious > l && git commit -qam x && git checkout -q -"],
    [
      "a commit after a recursive reset",
      "git -C ../.. reset -q --hard --recurse-submodules && echo precious > l && git commit -qam x",
    ],
    ["a stash", "echo precious > l && git stash -q && echo other > l && git stash -q"],
  ])("%s inside one counts and is rescued", async (_, work) => {
    const { checkout, library } = await withSubmodules();
    await checkout.git("config", "submodule.vendor/my lib.ignore", "all");
    const services = open(checkout);
    const task = await services.createCamp();
    expect((await task.folder.run("sh", ["-c", `cd 'vendor/my lib' && ${work}`])).code).toBe(0);

    await expect(task.assertLanded()).rejects.toMatchObject({ code: "camp_dirty" });
    const ref = await task.strike();
    expect(await library.git("log", "-p", "-m", ref)).toContain("+precious");
    if (!/side|stash/.test(work)) expect(await checkout.git("log", "-p", "-m", ref)).toContain("+precious");
    expect(await checkout.git("status", "-s", "--ignore-submodules=none")).toBe("");
    const next = await services.createCamp();
    expect((await next.folder.run("grep", ["-r", "precious", "."])).stdout).toBe("");
    await next.assertLanded();
  });

  test("a commit inside one is checked, lands and outlasts the camp", async () => {
    const { checkout, library } = await withSubmodules();
    const services = open(checkout);
    const task = await services.createCamp();
    await world.folder(join(task.camp.path, "vendor/my lib")).commit({ l: "newer" });
    const head = await task.folder.commit();
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [], changedPaths: ["vendor/my lib"] });

    const checks = { test: "grep newer 'vendor/my lib/l'" };
    expect(await services.land(task, { checks })).toMatchObject({ result: "landed" });
    expect(await task.strike({ landedHead: head })).toBeNull();
    await services.camps.clear(services.context);
    await library.git("gc", "-q", "--prune=now");
    await checkout.git("submodule", "update", "-q", "--no-fetch");
    expect(library.read("l")).toBe("newer");
  });

  test("a task can take in a base that moves one, and goes on if that commit is nowhere to be had", async () => {
    const { checkout, library } = await withSubmodules();
    const services = open(checkout);
    const task = await services.work({ work: "" });
    await library.commit({ l: "newer" });
    await checkout.commit();
    await task.prepareTurn();
    await sh(task.folder, "git rebase -q main && git submodule update -q --no-fetch");
    expect(task.folder.read("vendor/my lib/l")).toBe("newer");

    await checkout.git("update-index", "--cacheinfo", `160000,${"1".repeat(40)},vendor/my lib`);
    await checkout.git("commit", "-qm", "Point at nothing");
    await task.prepareTurn();
    await expect(services.createCamp()).rejects.toMatchObject({ code: "submodule_missing" });
    expect(await services.land(task)).toMatchObject({ result: "landed" });
    expect(await task.strike()).toBeNull();
  });

  test("--with-changes refuses edits inside one", async () => {
    const { checkout, library } = await withSubmodules();
    library.write({ l: "edited" });
    await expect(open(checkout).createCamp({ withChanges: true })).rejects.toMatchObject({ code: "submodule_dirty" });
  });
});
