import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fileWorld } from "../support/index.ts";
import { newField, openField } from "./services.ts";

const world = await fileWorld();
const code = (code: string) => ({ code });

describe("pitching", () => {
  test("starts at the tip of the base, whatever the names and the script", async () => {
    const field = await newField(world, { folder: "мой app's", branch: "trunk" });
    const tip = await field.checkout.commit({ "日本 語.txt": "a\n" });
    const { camp, folder, taskId } = await field.pitch({ title: "Réparer 日本語 `x` ../y" });

    expect(camp).toMatchObject({ base: "trunk", baseCommit: tip, branch: `vx/${taskId}-reparer-x-y` });
    expect(await folder.git("branch", "--show-current")).toBe(camp.branch);
    expect(await folder.git("rev-parse", "--absolute-git-dir")).toBe(camp.gitDir);
    expect(folder.read("日本 語.txt")).toBe("a\n");
  });

  test("ten at once get camps and ports of their own", async () => {
    const field = await newField(world);
    const tasks = await Promise.all(Array.from({ length: 10 }, () => field.pitch()));

    expect(new Set(tasks.map(({ camp }) => camp.path)).size).toBe(10);
    expect(new Set(tasks.map(({ camp }) => Math.floor(camp.port / 10))).size).toBe(10);
    await Promise.all(tasks.map((task) => task.strike()));
    expect(await field.checkout.git("branch", "--list", "vx/*")).toBe("");
    expect(await field.camps.pool(field.context.project)).toMatchObject({ inUse: 0, spares: 3 });
    await field.camps.clear(field.context);
    expect((await field.checkout.git("worktree", "list")).split("\n")).toHaveLength(1);
  });

  test("refuses a detached HEAD, an unknown base and an empty repository precisely", async () => {
    const field = await newField(world);
    await field.checkout.git("switch", "-q", "--detach");
    await expect(field.pitch()).rejects.toMatchObject(code("detached_head"));
    for (const base of ["nope", "--help", "ma*", "main~0", ""]) {
      await expect(field.pitch({ base })).rejects.toMatchObject(code("unknown_base"));
    }
    expect((await field.pitch({ base: "main" })).camp.base).toBe("main");

    const empty = world.folder("empty");
    await empty.git("init", "-q");
    await expect(openField(world, empty).pitch()).rejects.toMatchObject(code("no_commits"));
  });

  test("works beside a branch named vx and a tag named like the base", async () => {
    const field = await newField(world);
    await field.checkout.git("branch", "vx");
    await field.checkout.git("tag", "main");
    const tip = await field.checkout.commit({ a: "a" });
    const { camp, taskId } = await field.pitch();
    expect(camp).toMatchObject({ base: "main", baseCommit: tip, branch: `vx-${taskId}-do-it` });
  });

  test("a second pitch for one task leaves one camp and one branch", async () => {
    const field = await newField(world);
    const { taskId } = await field.pitch();
    const again = await openField(world, field.checkout).pitch({ taskId });
    expect(await field.checkout.git("branch", "--list", "vx/*", "--format=%(refname:short)")).toBe(again.camp.branch);
    expect((await field.checkout.git("worktree", "list")).split("\n")).toHaveLength(2);
  });

  test("takes the person's edits along only when asked, and not as the task's work", async () => {
    const field = await newField(world, { files: { a: "a\n" } });
    field.checkout.write({ a: "edited\n", new: "new\n" });
    await field.checkout.git("add", "a");
    const before = await field.checkout.git("status", "--porcelain");
    const [plain, task] = [await field.pitch(), await field.pitch({ withChanges: true })];

    expect(await field.camps.hasChanges(field.context)).toBe(true);
    expect(plain.folder.read("a")).toBe("a\n");
    expect([task.folder.read("a"), task.folder.read("new")]).toEqual(["edited\n", "new\n"]);
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [], stat: { commits: 0 } });
    expect(await task.strike()).toBeNull();
    expect(await field.checkout.git("status", "--porcelain")).toBe(before);
  });

  test("starts on top of several tasks and the newer base, or names their conflict", async () => {
    const field = await newField(world);
    const heads = [];
    for (const files of [{ a: "a" }, { b: "b" }, { a: "other" }]) {
      heads.push(await (await field.pitch()).folder.commit(files));
    }
    await field.checkout.commit({ c: "c" });
    const task = await field.pitch({ onTopOf: heads.slice(0, 2) });

    expect(["a", "b", "c"].map((name) => task.folder.read(name))).toEqual(["a", "b", "c"]);
    expect(await task.inspect()).toMatchObject({ stat: { commits: 0 } });
    await expect(field.pitch({ onTopOf: heads })).rejects.toMatchObject(code("after_conflict"));
  });
});

describe("inspecting", () => {
  test("counts the task's own commits, also once it has taken in a newer base", async () => {
    const field = await newField(world, { files: { a: "1\n2\n" } });
    const task = await field.pitch();
    const head = await task.folder.commit({ a: "1\n3\n4\n", ":odd\tname": "x\n" });
    expect(await task.inspect()).toEqual({
      exists: true,
      head,
      dirtyPaths: [],
      unfinished: null,
      changedPaths: [":odd\tname", "a"],
      stat: { commits: 1, files: 2, insertions: 3, deletions: 1 },
    });

    await task.folder.commit({ a: "1\n2\n" });
    await field.checkout.commit({ theirs: "x\n" });
    await task.folder.git("merge", "-q", "--no-edit", "main");
    expect(await task.inspect()).toMatchObject({ changedPaths: [":odd\tname"], stat: { commits: 3 } });
    await task.folder.git("rebase", "-q", "main");
    expect(await task.inspect()).toMatchObject({ changedPaths: [":odd\tname"], stat: { commits: 2 } });

    task.folder.write({ "new dir/b": "draft\n" });
    await task.folder.git("config", "status.showUntrackedFiles", "no");
    expect(await task.inspect()).toMatchObject({ dirtyPaths: ["new dir/b"] });
    const diff = await field.camps.diff(field.context, task.camp);
    expect(diff).toContain("+draft");
    expect(diff).not.toContain("theirs");
  });

  test("sees a rebase under way and a HEAD off the branch, and needs no lock", async () => {
    const field = await newField(world, { files: { a: "a\n" } });
    const task = await field.pitch();
    await task.folder.commit({ a: "ours\n" });
    await field.checkout.commit({ a: "theirs\n" });
    await task.folder.run("git", ["rebase", "main"]);
    expect(await task.inspect()).toMatchObject({ unfinished: "a rebase is under way", dirtyPaths: ["a"] });

    await task.folder.git("rebase", "--abort");
    await task.folder.git("switch", "-qc", "elsewhere");
    world.folder(task.camp.gitDir).write({ "index.lock": "" });
    expect(await task.inspect()).toMatchObject({ unfinished: expect.stringContaining("not on the task's branch") });
  });
});

describe("striking", () => {
  const forms = {
    "an untracked file": "echo precious > new",
    "an edit": "echo precious > a",
    "a staged edit that was then changed again": "echo precious > a && git add a && echo later > a",
    "an edit hidden from status": "git update-index --assume-unchanged a && echo precious > a",
    "an edit to a skipped file": "git update-index --skip-worktree a && echo precious > a",
    "a commit": "echo precious > a && git commit -qam x",
    "a commit that was reverted": "echo precious > a && git commit -qam x && git revert --no-edit HEAD",
    "a commit off the branch": "git switch -q --detach && echo precious > a && git commit -qam x",
    "a commit that HEAD has left": "echo precious > a && git commit -qam x && git switch -q --detach HEAD^",
    "a repository with no commit": "git init -q inner && echo precious > inner/x",
    "a repository's history": "git init -q in && cd in && echo precious > x && git add x && git commit -qm x && rm x",
    "a repository in the camp's place":
      "rm .git && git init -q && echo precious > x && git add x && git commit -qm x && rm x",
    "an edit in a worktree in an ignored folder":
      "echo /sub/ >> $(git rev-parse --git-path info/exclude) && git worktree add -q sub/x && echo precious > sub/x/a",
    "an edit set aside by a rebase":
      "echo b > b && git add b && git commit -qm b && echo precious > a && GIT_SEQUENCE_EDITOR='echo break >' git rebase -q --autostash -i HEAD^",
  };
  test.each(Object.entries(forms))("%s counts as work, is rescued, and is gone from the next task", async (_, work) => {
    const field = await newField(world, { files: { a: "a\n" } });
    const task = await field.pitch();
    expect((await task.folder.run("sh", ["-c", work])).code).toBe(0);

    await expect(task.assertLanded()).rejects.toMatchObject({ code: expect.stringMatching(/camp_dirty|unlanded/) });
    const ref = await task.strike();
    expect(ref).toBe(`refs/vx/rescue/${task.taskId}`);
    expect(await field.checkout.git("log", "-p", "-m", ref)).toContain("+precious");

    const next = await field.pitch();
    expect(next.camp.path).toBe(task.camp.path);
    expect((await next.folder.run("grep", ["-r", "precious", "."])).stdout).toBe("");
    expect(await next.inspect()).toMatchObject({ dirtyPaths: [], unfinished: null, stat: { commits: 0 } });
    next.folder.write({ mine: "mine" });
    await task.strike();
    expect(next.folder.read("mine")).toBe("mine");
  });

  test.each([
    ["merged", "git merge -q --no-edit $0"],
    ["squashed", "git merge -q --squash $0 && git commit -qm squash"],
    ["squashed and changed again", "git merge -q --squash $0 && git commit -qm s && echo 3 > a && git commit -qam 3"],
    ["picked and changed again", "git cherry-pick ..$0 && echo 3 > a && git commit -qam 3"],
  ])("work that was %s counts as landed", async (_, landing) => {
    const field = await newField(world);
    const task = await field.pitch();
    await task.folder.commit({ a: "1\n" });
    await task.folder.commit({ a: "2\n" });
    await field.checkout.commit({ other: "x" });
    expect((await field.checkout.run("sh", ["-c", landing, task.camp.branch])).code).toBe(0);

    await task.assertLanded();
    expect(await task.strike()).toBeNull();
    expect(await field.checkout.git("for-each-ref", "refs/vx", "refs/heads/vx")).toBe("");
  });

  test("a fresh start never overwrites an earlier rescue", async () => {
    const field = await newField(world);
    const refs = [];
    for (const text of ["first", "second"]) {
      const task = await field.pitch({ taskId: "same" });
      task.folder.write({ a: text });
      refs.push(await task.strike());
    }
    expect(await Promise.all(refs.map((ref) => field.checkout.git("show", `${ref}:a`)))).toEqual(["first", "second"]);
  });

  test("work done in a camp after it was struck is rescued before the next task", async () => {
    const field = await newField(world);
    const task = await field.pitch();
    await task.strike();
    task.folder.write({ late: "late" });

    expect((await field.pitch()).folder.has("late")).toBe(false);
    const ref = await field.checkout.git("for-each-ref", "--format=%(refname)", "refs/vx/rescue");
    expect(await field.checkout.git("show", `${ref}:late`)).toBe("late");
  });
});

describe("damage", () => {
  test("a camp that was deleted by hand is made again from its branch", async () => {
    const field = await newField(world);
    const task = await field.pitch();
    const head = await task.folder.commit({ a: "a" });
    rmSync(task.camp.path, { recursive: true });

    expect(await task.inspect()).toEqual({ exists: false });
    await expect(task.assertLanded()).rejects.toMatchObject(code("unlanded"));
    expect(await field.camps.restore(field.context, task.taskId, task.camp)).toEqual(task.camp);
    expect(await task.inspect()).toMatchObject({ head, dirtyPaths: [], unfinished: null });

    rmSync(task.camp.path, { recursive: true });
    expect(await field.checkout.git("rev-parse", await task.strike())).toBe(head);
    expect(await field.checkout.git("branch", "--list", "vx/*")).toBe("");
  });

  test("files outlast the loss of git's record of the camp, and of vx's", async () => {
    const field = await newField(world);
    const task = await field.pitch();
    task.folder.write({ draft: "draft" });
    rmSync(task.camp.gitDir, { recursive: true });
    rmSync(join(field.home, "pool"), { recursive: true });

    const { camps, context } = openField(world, field.checkout);
    expect(camps.orphans(context.project.id, [])).toEqual([task.camp.path]);
    expect(await camps.inspect(context, task.camp)).toMatchObject({ dirtyPaths: ["draft"], unfinished: null });
    const { rescueRef } = await camps.strike(context, task.taskId, task.camp);
    expect(await field.checkout.git("show", `${rescueRef}:draft`)).toBe("draft");
  });

  test("camps follow a project that has moved", async () => {
    const field = await newField(world);
    const task = await field.pitch();
    const moved = `${field.checkout.path} moved`;
    renameSync(field.checkout.path, moved);
    await expect(task.inspect()).rejects.toMatchObject(code("checkout_missing"));
    expect(existsSync(field.checkout.path)).toBe(false);

    field.projects.at(moved);
    await task.folder.commit({ a: "a" });
    expect(await task.inspect()).toMatchObject({ stat: { commits: 1 } });
    expect(await world.folder(moved).git("show", `${await task.strike()}:a`)).toBe("a");
  });
});
