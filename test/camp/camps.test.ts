import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasChanges } from "../../src/camp/start-point.ts";
import { fileWorld } from "../support/index.ts";
import { newServices, openServices } from "./services.ts";

const world = await fileWorld();
const code = (code: string) => ({ code });

describe("making a camp", () => {
  test("starts at the tip of the base, whatever the names and the script", async () => {
    const services = await newServices(world, { folder: "мой app's", branch: "trunk" });
    const tip = await services.checkout.commit({ "日本 語.txt": "a\n" });
    const { camp, folder, taskId } = await services.createCamp({ title: "Réparer 日本語 `x` ../y" });

    expect(camp).toMatchObject({ base: "trunk", baseCommit: tip, branch: `vx/${taskId}-reparer-x-y` });
    expect(await folder.git("branch", "--show-current")).toBe(camp.branch);
    expect(await folder.git("rev-parse", "--absolute-git-dir")).toBe(join(camp.path, ".git"));
    expect(folder.read("日本 語.txt")).toBe("a\n");
  });

  test("ten at once get camps and ports of their own", async () => {
    const services = await newServices(world);
    const tasks = await Promise.all(Array.from({ length: 10 }, () => services.createCamp()));

    expect(new Set(tasks.map(({ camp }) => camp.path)).size).toBe(10);
    expect(new Set(tasks.map(({ camp }) => Math.floor(camp.port / 10))).size).toBe(10);
    await Promise.all(tasks.map((task) => task.strike()));
    expect(await services.checkout.git("branch", "--list", "vx/*")).toBe("");
    expect(await services.summarize()).toMatchObject({ inUse: 0, spares: 0 });
    await services.camps.clear(services.context);
    expect(["camps/trash", "mirrors"].flatMap((name) => readdirSync(join(services.home, name)))).toEqual([]);
  });

  test("refuses a detached HEAD, an unknown base and an empty repository precisely", async () => {
    const services = await newServices(world);
    await services.checkout.git("switch", "-q", "--detach");
    await expect(services.createCamp()).rejects.toMatchObject(code("detached_head"));
    for (const base of ["nope", "--help", "ma*", "main~0", ""]) {
      await expect(services.createCamp({ base })).rejects.toMatchObject(code("unknown_base"));
    }
    expect((await services.createCamp({ base: "main" })).camp.base).toBe("main");

    const empty = world.folder("empty");
    await empty.git("init", "-q");
    await expect(openServices(world, empty).createCamp()).rejects.toMatchObject(code("no_commits"));
  });

  test("works beside a branch named vx and a tag named like the base", async () => {
    const services = await newServices(world);
    await services.checkout.git("branch", "vx");
    await services.checkout.git("tag", "main");
    const tip = await services.checkout.commit({ a: "a" });
    const { camp, taskId } = await services.createCamp();
    expect(camp).toMatchObject({ base: "main", baseCommit: tip, branch: `vx-${taskId}-do-it` });
  });

  test("a second camp for one task leaves one camp and one branch", async () => {
    const services = await newServices(world);
    const first = await services.createCamp();
    await first.sync();
    const restarted = openServices(world, services.checkout);
    const again = await restarted.createCamp({ taskId: first.taskId });
    await again.sync();
    expect(await services.checkout.git("branch", "--list", "vx/*", "--format=%(refname:short)")).toBe(
      again.camp.branch,
    );
    expect(await restarted.summarize()).toMatchObject({ inUse: 1 });
  });

  test("takes the person's edits along only when asked, and not as the task's work", async () => {
    const services = await newServices(world, { files: { a: "a\n" } });
    services.checkout.write({ a: "edited\n", new: "new\n" });
    await services.checkout.git("add", "a");
    const before = await services.checkout.git("status", "--porcelain");
    const [plain, task] = [await services.createCamp(), await services.createCamp({ withChanges: true })];

    expect(await hasChanges(services.context)).toBe(true);
    expect(plain.folder.read("a")).toBe("a\n");
    expect([task.folder.read("a"), task.folder.read("new")]).toEqual(["edited\n", "new\n"]);
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [], stat: { commits: 0 } });
    expect(await task.strike()).toBeNull();
    expect(await services.checkout.git("status", "--porcelain")).toBe(before);
  });

  test("starts on top of several tasks and the newer base, or names their conflict", async () => {
    const services = await newServices(world);
    const heads = [];
    for (const files of [{ a: "a" }, { b: "b" }, { a: "other" }]) {
      const earlier = await services.createCamp();
      heads.push(await earlier.folder.commit(files));
      await earlier.sync();
    }
    await services.checkout.commit({ c: "c" });
    const task = await services.createCamp({ onTopOf: heads.slice(0, 2) });

    expect(["a", "b", "c"].map((name) => task.folder.read(name))).toEqual(["a", "b", "c"]);
    expect(await task.inspect()).toMatchObject({ stat: { commits: 0 } });
    await expect(services.createCamp({ onTopOf: heads })).rejects.toMatchObject(code("after_conflict"));
  });
});

describe("inspecting", () => {
  test("counts the task's own commits, also once it has taken in a newer base", async () => {
    const services = await newServices(world, { files: { a: "1\n2\n" } });
    const task = await services.createCamp();
    const head = await task.folder.commit({ a: "1\n3\n4\n", ":odd\tname": "x\n" });
    expect(await task.inspect()).toEqual({
      exists: true,
      head,
      dirtyPaths: [],
      ignoredFiles: [],
      unfinished: null,
      changedPaths: [":odd\tname", "a"],
      stat: { commits: 1, files: 2, insertions: 3, deletions: 1 },
    });

    await task.folder.commit({ a: "1\n2\n" });
    await services.checkout.commit({ theirs: "x\n" });
    await task.prepareTurn();
    await task.folder.git("merge", "-q", "--no-edit", "main");
    expect(await task.inspect()).toMatchObject({ changedPaths: [":odd\tname"], stat: { commits: 3 } });
    await task.folder.git("rebase", "-q", "main");
    expect(await task.inspect()).toMatchObject({ changedPaths: [":odd\tname"], stat: { commits: 2 } });

    task.folder.write({ "new dir/b": "draft\n" });
    await task.folder.git("config", "status.showUntrackedFiles", "no");
    expect(await task.inspect()).toMatchObject({ dirtyPaths: ["new dir/b"] });
    const diff = await task.opened.diff();
    expect(diff).toContain("+draft");
    expect(diff).not.toContain("theirs");
  });

  test("sees a rebase under way and a HEAD off the branch, and needs no lock", async () => {
    const services = await newServices(world, { files: { a: "a\n" } });
    const task = await services.createCamp();
    await task.folder.commit({ a: "ours\n" });
    await services.checkout.commit({ a: "theirs\n" });
    await task.prepareTurn();
    await task.folder.run("git", ["rebase", "main"]);
    expect(await task.inspect()).toMatchObject({ unfinished: "a rebase is under way", dirtyPaths: ["a"] });

    await task.folder.git("rebase", "--abort");
    await task.folder.git("switch", "-qc", "elsewhere");
    task.folder.write({ ".git/index.lock": "" });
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
    "a commit on a side branch": "git switch -qc side && echo precious > a && git commit -qam x && git switch -q -",
    "a commit under a tag": "echo precious > a && git commit -qam x && git tag kept && git reset -q --hard HEAD^",
    "an older stash": "echo precious > a && git stash -q && echo other > a && git stash -q",
    "a stashed new file": "echo precious > new && git stash -qu",
    "a repository with no commit": "git init -q inner && echo precious > inner/x",
    "a repository's history": "git init -q in && cd in && echo precious > x && git add x && git commit -qm x && rm x",
    "a repository in the camp's place":
      "rm -rf .git && git init -q && echo precious > x && git add x && git commit -qm x && rm x",
    "an edit in a worktree in an ignored folder":
      "echo /sub/ >> $(git rev-parse --git-path info/exclude) && git worktree add -q sub/x && echo precious > sub/x/a",
    "an edit set aside by a rebase":
      "echo b > b && git add b && git commit -qm b && echo precious > a && GIT_SEQUENCE_EDITOR='echo break >' git rebase -q --autostash -i HEAD^",
  };
  test.each(Object.entries(forms))("%s counts as work and is rescued", async (_, work) => {
    const services = await newServices(world, { files: { a: "a\n" } });
    const task = await services.createCamp();
    expect((await task.folder.run("sh", ["-c", work])).code).toBe(0);

    await expect(task.assertLanded()).rejects.toMatchObject({ code: expect.stringMatching(/camp_dirty|unlanded/) });
    const ref = await task.strike();
    expect(ref).toBe(`refs/vx/rescue/${task.taskId}`);
    expect(await services.checkout.git("log", "-p", "-m", ref)).toContain("+precious");
    expect(existsSync(task.camp.path)).toBe(false);
    expect(await task.strike()).toBe(ref);
  });

  test.each([
    ["merged", "git merge -q --no-edit $0"],
    ["squashed", "git merge -q --squash $0 && git commit -qm squash"],
    ["squashed and changed again", "git merge -q --squash $0 && git commit -qm s && echo 3 > a && git commit -qam 3"],
    ["picked and changed again", "git cherry-pick ..$0 && echo 3 > a && git commit -qam 3"],
  ])("work that was %s counts as landed", async (_, landing) => {
    const services = await newServices(world);
    const task = await services.createCamp();
    await task.folder.commit({ a: "1\n" });
    await task.folder.commit({ a: "2\n" });
    await services.checkout.commit({ other: "x" });
    await task.sync();
    expect((await services.checkout.run("sh", ["-c", landing, task.camp.branch])).code).toBe(0);

    await task.assertLanded();
    expect(await task.strike()).toBeNull();
    expect(await services.checkout.git("for-each-ref", "refs/vx", "refs/heads/vx")).toBe("");
  });

  test("a fresh start never overwrites an earlier rescue", async () => {
    const services = await newServices(world);
    const refs = [];
    for (const text of ["first", "second"]) {
      const task = await services.createCamp({ taskId: "same" });
      task.folder.write({ a: text });
      refs.push(await task.strike());
    }
    expect(await Promise.all(refs.map((ref) => services.checkout.git("show", `${ref}:a`)))).toEqual([
      "first",
      "second",
    ]);
  });

  test("work done in a spare is rescued, and no task gets that spare", async () => {
    const services = await newServices(world);
    await services.createCamp({ spares: true });
    const [spare] = await services.makeSpares();
    spare.write({ late: "late" });

    expect((await services.createCamp()).folder.has("late")).toBe(false);
    await services.camps.strikeStrays(services.context);
    expect([existsSync(spare.path), services.problems]).toEqual([false, []]);
    const ref = await services.checkout.git("for-each-ref", "--format=%(refname)", "refs/vx/rescue");
    expect(await services.checkout.git("show", `${ref}:late`)).toBe("late");
  });
});

describe("damage", () => {
  test("a camp that was deleted by hand is made again from its branch", async () => {
    const services = await newServices(world);
    const task = await services.createCamp();
    const head = await task.folder.commit({ a: "a" });
    await task.sync();
    rmSync(task.camp.path, { recursive: true });

    expect(await task.inspect()).toEqual({ exists: false });
    await expect(task.assertLanded()).rejects.toMatchObject(code("unlanded"));
    expect(await task.prepareTurn()).toEqual({ wasRepaired: true });
    expect(await task.inspect()).toMatchObject({ head, dirtyPaths: [], unfinished: null });

    rmSync(task.camp.path, { recursive: true });
    expect(await services.checkout.git("rev-parse", await task.strike())).toBe(head);
    expect(await services.checkout.git("branch", "--list", "vx/*")).toBe("");
  });

  test("files outlast the loss of the camp's git folder, and of vx's record of it", async () => {
    const services = await newServices(world);
    const task = await services.createCamp();
    task.folder.write({ draft: "draft" });
    rmSync(join(task.camp.path, ".git"), { recursive: true });
    rmSync(join(services.home, "pool"), { recursive: true });

    const restarted = openServices(world, services.checkout);
    expect(await restarted.camps.orphans(services.context.project.id, [])).toEqual([task.camp.path]);
    const again = restarted.open(task.taskId, task.camp);
    expect(await again.inspect()).toMatchObject({ dirtyPaths: ["draft"], unfinished: null });
    const rescueRef = await again.strike();
    expect(await services.checkout.git("show", `${rescueRef}:draft`)).toBe("draft");
  });

  test("camps follow a project that has moved", async () => {
    const services = await newServices(world);
    const task = await services.createCamp();
    const moved = `${services.checkout.path} moved`;
    renameSync(services.checkout.path, moved);
    await task.folder.commit({ a: "a" });
    expect(await task.inspect()).toMatchObject({ stat: { commits: 1 } });
    await expect(task.sync()).rejects.toMatchObject(code("checkout_missing"));
    expect(existsSync(services.checkout.path)).toBe(false);

    services.projects.at(moved);
    await task.prepareTurn();
    expect((await services.createCamp()).folder.has("README.md")).toBe(true);
    expect(await world.folder(moved).git("show", `${await task.strike()}:a`)).toBe("a");
  });
});
