import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { revertChange } from "../../src/delivery/landing/change.ts";
import { gitOf } from "../../src/project/context.ts";
import { newField } from "../camp/services.ts";
import { fileWorld } from "../support/index.ts";
import { withQueue } from "./with-queue.ts";

const world = await fileWorld();
const newLine = async (options = {}) => withQueue(await newField(world, options));
const refused = (code: string) => ({ result: "refused", problem: { code } });
const LANDED = { result: "landed" };

let logs = 0;
/** A check that fails on a file named bad…, and notes each tree that it is run on. */
function countingCheck() {
  const log = join(world.root, `checks-${++logs}`);
  const checks = { test: `git rev-parse HEAD^{tree} >> ${log}; ! ls bad*` };
  return { config: { checks }, trees: () => readFileSync(log, "utf8").trim().split("\n") };
}

describe("batches", () => {
  test("siblings land in order after one check of exactly the tree that lands", async () => {
    const { config, trees } = countingCheck();
    const line = await newLine({ config });
    const tasks = await Promise.all(["a", "b", "c", "d"].map((name) => line.work({ [name]: name })));
    tasks[0].folder.write({ "bad-but-uncommitted": "" });

    expect(await Promise.all(tasks.map((task) => line.land(task)))).toMatchObject([LANDED, LANDED, LANDED, LANDED]);
    expect(await line.checkout.git("log", "--format=%s")).toBe("Write d\nWrite c\nWrite b\nWrite a\nStart");
    expect(trees()).toEqual([await line.checkout.git("rev-parse", "HEAD^{tree}")]);
    expect(await line.checkout.git("status", "--porcelain")).toBe("");
    expect(await line.checkout.git("rev-parse", "HEAD~3")).toBe(tasks[0].head);
  });

  test("a failing batch is bisected, and the good ones land", async () => {
    const { config, trees } = countingCheck();
    const line = await newLine({ config });
    const names = ["a", "b", "c", "d", "bad", "e", "f", "g"];
    const tasks = await Promise.all(names.map((name) => line.work({ [name]: name })));

    const outcomes = await Promise.all(tasks.map((task) => line.land(task)));
    expect(outcomes.map(({ result }) => result)).toEqual(
      names.map((name) => (name === "bad" ? "check_failed" : "landed")),
    );
    expect(outcomes[4]).toMatchObject({ check: { name: "test", ending: "exited with code 1", output: "bad" } });
    expect(line.checkout.has("bad")).toBe(false);
    expect(trees()).toHaveLength(5);
  });

  test("of two that conflict the first lands, unless it fails its checks", async () => {
    const line = await newLine(countingCheck());
    const tasks = [await line.work({ a: "1", bad: "" }), await line.work({ a: "2" }), await line.work({ a: "3" })];

    expect(await Promise.all(tasks.map((task) => line.land(task)))).toMatchObject([
      { result: "check_failed" },
      LANDED,
      { result: "conflict", files: ["a"] },
    ]);
    expect(line.checkout.read("a")).toBe("2");
    expect(await tasks[2].inspect()).toMatchObject({ head: tasks[2].head, dirtyPaths: [], unfinished: null });
  });

  test("offers bring their own checks along, and one that breaks a sibling's stays out", async () => {
    const { config, trees } = countingCheck();
    const line = await newLine({ config });
    const tasks = [await line.work({ a: "" }), await line.work({ b: "" }), await line.work({ c: "" })];
    const own = ["test -e a && test ! -e c", "test -e b", "test -e c"];

    expect(await Promise.all(tasks.map((task, at) => line.land(task, { checks: { own: own[at] } })))).toMatchObject([
      { ...LANDED, checks: [{ name: "test" }, { name: "own", command: own[0] }] },
      { ...LANDED, checks: [{ name: "test" }, { name: "own", command: own[1] }] },
      { result: "check_failed", check: { command: own[0] } },
    ]);
    expect(trees()).toHaveLength(3);
  });

  test("a duplicate of work that fails is not taken for landed", async () => {
    const line = await newLine(countingCheck());
    const tasks = [await line.work({ bad: "" }), await line.work({ bad: "" })];
    const outcomes = await Promise.all(tasks.map((task) => line.land(task)));
    expect(outcomes).toMatchObject([{ result: "check_failed" }, { result: "check_failed" }]);
  });

  test("work lands only behind the work that it builds on", async () => {
    const line = await newLine();
    const first = await line.work({ a: "1\n" });
    const second = await line.work({ a: "2\n" }, { onTopOf: [first.head] });
    await line.checkout.commit({ other: "" }, "Other");
    const after = () => [first.taskId];

    expect(await line.land(second, { after })).toMatchObject(refused("follows_unlanded"));
    expect(await Promise.all([line.land(second, { after }), line.land(first)])).toMatchObject([LANDED, LANDED]);
    expect(await line.checkout.git("log", "--format=%s")).toBe("Write a\nWrite a\nOther\nStart");
    expect(line.checkout.read("a")).toBe("2\n");
  });
});

describe("checks", () => {
  test("a base that moves during the checks is checked again", async () => {
    const line = await newLine();
    const task = await line.work({ a: "a" });
    const meddle = `test -f moved || { cd '${line.checkout.path}' && touch moved bad && git add -A && git commit -qm M; }`;

    const outcome = await line.land(task, { checks: { test: `(${meddle}); ! ls bad` } });
    expect(outcome).toMatchObject({ result: "check_failed" });
    expect(line.checkout.has("a")).toBe(false);
  });

  test("one check's repairs do not help the next", async () => {
    const line = await newLine({ config: { checks: { format: "echo good > a", test: "grep good a" } } });
    const outcome = await line.land(await line.work({ a: "poor\n" }));
    expect(outcome).toMatchObject({ result: "check_failed", check: { name: "test" } });
  });

  test("nor do the set-up's", async () => {
    const line = await newLine({ config: { camp: { setup: "echo good > a" }, checks: { test: "grep good a" } } });
    expect(await line.land(await line.work({ a: "poor\n" }))).toMatchObject({ result: "check_failed" });
  });

  test("checks come from the checkout, and nothing lands while they cannot be read", async () => {
    const line = await newLine({ config: { checks: { test: "false" } } });
    const task = await line.work({ ".vx/config.yaml": "checks: {}\n" });
    expect(await line.land(task)).toMatchObject({ result: "check_failed" });
    line.checkout.write({ ".vx/config.yaml": "checks: [" });
    expect(await line.land(task)).toMatchObject(refused("invalid_config"));
  });

  test("work that breaks the set-up fails as a check would", async () => {
    const config = { camp: { setup: "! cat broken", setupInputs: ["broken"] }, checks: { test: "true" } };
    const line = await newLine({ config });
    expect(await line.land(await line.work({ broken: "no such package" }))).toMatchObject({
      result: "check_failed",
      check: { name: "camp.setup", output: expect.stringContaining("no such package") },
    });
  });

  test("an offer that is withdrawn during the checks stays out, and the others land", async () => {
    const line = await newLine(countingCheck());
    const tasks = [await line.work({ a: "a" }), await line.work({ b: "b" })];
    const confirm = () => Promise.reject(new Error("struck"));
    const outcomes = await Promise.all([line.land(tasks[0], { confirm }), line.land(tasks[1])]);
    expect(outcomes).toMatchObject([{ result: "refused" }, LANDED]);
    expect([line.checkout.has("a"), line.checkout.has("b")]).toEqual([false, true]);
  });
});

describe("the person's checkout", () => {
  test("uncommitted changes block only what overlaps them, and are never touched", async () => {
    const line = await newLine({ files: { edited: "1", staged: "1", ".gitignore": "ignored\n" } });
    const { checkout } = line;
    const tasks = [];
    for (const name of ["edited", "staged", "untracked", "folder/file", "ignored", "free"]) {
      tasks.push(await line.work({ [name]: "theirs", ...(name === "ignored" && { ".gitignore": "" }) }));
    }
    const mine = { edited: "mine", staged: "mine", untracked: "mine", folder: "mine", ignored: "mine" };
    checkout.write(mine);
    await checkout.git("add", "staged");
    for (const setting of ["merge.autoStash true", "merge.ff false", "branch.main.mergeOptions --squash"]) {
      await checkout.git("config", ...setting.split(" "));
    }
    const before = await checkout.git("status", "--porcelain");

    const outcomes = await Promise.all(tasks.map((task) => line.land(task)));
    expect(outcomes).toMatchObject([...Array(5).fill(refused("overlap")), LANDED]);
    expect(Object.keys(mine).map((name) => checkout.read(name))).toEqual(Object.values(mine));
    expect(await checkout.git("status", "--porcelain")).toBe(before);
    expect(await checkout.git("log", "--format=%s")).toBe("Write free\nStart");
  });

  test("so do those that git status does not show", async () => {
    const line = await newLine({ files: { assumed: "", skipped: "", same: "", ".gitignore": "/folder/\n" } });
    const changes = [{ assumed: "1" }, { skipped: "1" }, { folder: "1" }, { "file/a": "1" }, { same: "1" }];
    const tasks = await Promise.all(changes.map((files) => line.work(files)));
    await line.checkout.git("update-index", "--assume-unchanged", "assumed", "same");
    await line.checkout.git("update-index", "--skip-worktree", "skipped");
    line.checkout.write({
      ".git/info/exclude": "/file\n",
      assumed: "mine",
      skipped: "mine",
      "folder/a": "mine",
      file: "mine",
    });

    const outcomes = await Promise.all(tasks.map((task) => line.land(task)));
    expect(outcomes).toMatchObject([...Array(4).fill(refused("overlap")), LANDED]);
  });

  test("an edit begun during the checks is an overlap too", async () => {
    const line = await newLine({ files: { a: "1" } });
    const checks = { test: `printf mine > '${line.checkout.path}/a'` };
    expect(await line.land(await line.work({ a: "2" }), { checks })).toMatchObject(refused("overlap"));
    expect(line.checkout.read("a")).toBe("mine");
  });

  test("the base may be checked out in another worktree, or nowhere", async () => {
    const line = await newLine();
    const tasks = [await line.work({ a: "a" }), await line.work({ b: "b" })];
    await line.checkout.git("switch", "-qc", "mine");
    line.checkout.write({ a: "mine" });
    expect(await line.land(tasks[0])).toMatchObject(LANDED);

    await line.checkout.git("worktree", "add", "-q", `${line.checkout.path}-main`, "main");
    expect(await line.land(tasks[1])).toMatchObject(LANDED);
    const other = world.folder(`${line.checkout.path}-main`);
    expect([other.read("a"), other.read("b"), await other.git("status", "-s")]).toEqual(["a", "b", ""]);
    expect([line.checkout.read("a"), line.checkout.has("b")]).toEqual(["mine", false]);
  });

  test("a rebase or merge under way on the base, or a lock, stops the landing", async () => {
    const line = await newLine();
    const task = await line.work({ a: "a" });
    const tip = await line.checkout.commit({ b: "b" });
    await line.checkout.run("git", ["rebase", "-i", "HEAD^"], { env: { GIT_SEQUENCE_EDITOR: "echo break >" } });
    expect(await line.land(task)).toMatchObject(refused("base_busy"));
    await line.checkout.git("rebase", "--abort");

    line.checkout.write({ ".git/index.lock": "" });
    expect(await line.land(task)).toMatchObject({ problem: { message: expect.stringContaining("index.lock") } });
    expect(await line.checkout.git("rev-parse", "main")).toBe(tip);
    expect(await line.queue.journal.recover(line.context, task.taskId)).toBeUndefined();
    rmSync(join(line.checkout.path, ".git/index.lock"));
    expect(await line.land(task)).toMatchObject(LANDED);
    expect(await line.queue.journal.recover(line.context, task.taskId)).toMatchObject({ head: task.head });
  });

  test("the repository's post-merge hook runs, and its failure undoes nothing", async () => {
    const line = await newLine();
    line.checkout.write({ ".git/hooks/post-merge": "#!/bin/sh\ntouch hooked; exit 1\n" });
    chmodSync(join(line.checkout.path, ".git/hooks/post-merge"), 0o755);
    expect(await line.land(await line.work({ a: "a" }))).toMatchObject(LANDED);
    expect(line.checkout.has("hooked")).toBe(true);
  });
});

describe("on top of the person's edits", () => {
  test.each(["true", "git rebase -q main", "git merge -q --no-edit main"])("they never land (%s)", async (update) => {
    const line = await newLine({ files: { a: "1\n" } });
    line.checkout.write({ a: "mine\n" });
    const task = await line.work({ b: "b" }, { withChanges: true });
    await line.checkout.git("commit", "-q", "--allow-empty", "-m", "Other");
    await task.prepareTurn();
    expect((await task.folder.run("sh", ["-c", update])).code).toBe(0);

    expect(await line.land(task)).toMatchObject(LANDED);
    expect(await line.checkout.git("show", "--name-only", "--format=%s")).toBe("Write b\n\nb");
    expect(await line.checkout.git("status", "--porcelain")).toBe(" M a");
  });

  test("work on the same file waits until the person has committed", async () => {
    const line = await newLine();
    line.checkout.write({ draft: "mine\n" });
    const task = await line.work({ draft: "mine\nand theirs\n" }, { withChanges: true });
    expect(await line.land(task)).toMatchObject(refused("overlap"));
    await line.checkout.commit();
    expect(await line.land(task)).toMatchObject(LANDED);
    expect(line.checkout.read("draft")).toBe("mine\nand theirs\n");
  });

  test("work that was amended into them is not dropped", async () => {
    const line = await newLine();
    line.checkout.write({ draft: "mine\n" });
    const task = await line.pitch({ withChanges: true });
    await task.folder.run("sh", ["-c", "echo b > b && git add b && git commit -q --amend --no-edit"]);
    expect(await line.land(task)).toMatchObject(refused("changes_mixed"));
  });
});

describe("commits", () => {
  test("keep their author, date and message, follow renames, and are signed if the person signs", async () => {
    const text = "one\ntwo\nthree\nfour\nfive\n";
    const line = await newLine({ files: { old: text } });
    const task = await line.pitch();
    task.folder.write({ old: `${text}six\n` });
    await task.folder.git(
      "commit",
      "-qam",
      "Füge 六 hinzu\n\n# Why\nbecause",
      "--author=Ada <a@b.c>",
      "--date=@86400 +0530",
    );
    await line.checkout.git("mv", "old", "new");
    await line.checkout.commit();
    world.install("signer", "cat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo 'a signature'");
    await line.checkout.git("config", "gpg.program", "signer");
    await line.checkout.git("config", "commit.gpgSign", "true");

    expect(await line.land(task)).toMatchObject(LANDED);
    const show = ["log", "-1", "--format=%an %ae %ai %B"];
    expect(await line.checkout.git(...show)).toBe(await task.folder.git(...show));
    expect(await line.checkout.git("cat-file", "commit", "HEAD")).toContain("gpgsig a signature");
    expect(line.checkout.read("new")).toBe(`${text}six\n`);
  });

  test("a conflict that the soldier resolved by merging lands, even after the base has moved on", async () => {
    const line = await newLine();
    const task = await line.work({ a: "ours\n" });
    await line.checkout.commit({ a: "theirs\n" });
    await task.prepareTurn();
    await task.folder.run("git", ["merge", "main"]);
    await task.folder.commit({ a: "both\n" }, "Merge main");
    await line.checkout.commit({ b: "b" });

    expect(await line.land(task)).toMatchObject(LANDED);
    expect([line.checkout.read("a"), line.checkout.read("b")]).toEqual(["both\n", "b"]);
  });

  test("work that the base has already changes nothing and is not checked", async () => {
    const line = await newLine({ config: { checks: { test: "false" } } });
    const task = await line.work({ a: "1" });
    await task.folder.commit({ a: "2" });
    const tip = await line.checkout.commit({ a: "2" });
    expect(await line.land(task)).toEqual({ ...LANDED, landed: { base: "main", from: tip, to: tip }, checks: [] });
  });

  test("a revert takes back one landing and leaves the later ones", async () => {
    const line = await newLine();
    const tasks = [await line.work({ a: "a" }), await line.work({ b: "b" })];
    await tasks[0].folder.commit({ c: "c" });
    const [{ landed }] = await Promise.all(tasks.map((task) => line.land(task)));

    const read = async () => revertChange(gitOf(line.context), landed, "Revert\n");
    expect(await line.land(tasks[0], { read })).toMatchObject(LANDED);
    expect(await line.checkout.git("ls-files")).toBe("README.md\nb");
    expect(await line.checkout.git("rev-list", "--count", "HEAD")).toBe("5");
  });
});
