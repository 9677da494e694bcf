import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { revertChange } from "../../src/delivery/landing/change.ts";
import { gitOf } from "../../src/project/context.ts";
import { newServices } from "../camp/services.ts";
import { fileWorld } from "../support/index.ts";
import { withQueue } from "./with-queue.ts";

const world = await fileWorld();
const newLine = async (options = {}) => withQueue(await newServices(world, options));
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
    const services = await newLine({ config });
    const tasks = await Promise.all(["a", "b", "c", "d"].map((name) => services.work({ [name]: name })));
    tasks[0].folder.write({ "bad-but-uncommitted": "" });

    expect(await Promise.all(tasks.map((task) => services.land(task)))).toMatchObject([LANDED, LANDED, LANDED, LANDED]);
    expect(await services.checkout.git("log", "--format=%s")).toBe("Write d\nWrite c\nWrite b\nWrite a\nStart");
    expect(trees()).toEqual([await services.checkout.git("rev-parse", "HEAD^{tree}")]);
    expect(await services.checkout.git("status", "--porcelain")).toBe("");
    expect(await services.checkout.git("rev-parse", "HEAD~3")).toBe(tasks[0].head);
  });

  test("a failing batch is bisected, and the good ones land", async () => {
    const { config, trees } = countingCheck();
    const services = await newLine({ config });
    const names = ["a", "b", "c", "d", "bad", "e", "f", "g"];
    const tasks = await Promise.all(names.map((name) => services.work({ [name]: name })));

    const outcomes = await Promise.all(tasks.map((task) => services.land(task)));
    expect(outcomes.map(({ result }) => result)).toEqual(
      names.map((name) => (name === "bad" ? "check_failed" : "landed")),
    );
    expect(outcomes[4]).toMatchObject({ check: { name: "test", ending: "exited with code 1", output: "bad" } });
    expect(services.checkout.has("bad")).toBe(false);
    expect(trees()).toHaveLength(5);
  });

  test("of two that conflict the first lands, unless it fails its checks", async () => {
    const services = await newLine(countingCheck());
    const tasks = [
      await services.work({ a: "1", bad: "" }),
      await services.work({ a: "2" }),
      await services.work({ a: "3" }),
    ];

    expect(await Promise.all(tasks.map((task) => services.land(task)))).toMatchObject([
      { result: "check_failed" },
      LANDED,
      { result: "conflict", files: ["a"] },
    ]);
    expect(services.checkout.read("a")).toBe("2");
    expect(await tasks[2].inspect()).toMatchObject({ head: tasks[2].head, dirtyPaths: [], unfinished: null });
  });

  test("offers bring their own checks along, and one that breaks a sibling's stays out", async () => {
    const { config, trees } = countingCheck();
    const services = await newLine({ config });
    const tasks = [await services.work({ a: "" }), await services.work({ b: "" }), await services.work({ c: "" })];
    const own = ["test -e a && test ! -e c", "test -e b", "test -e c"];

    expect(await Promise.all(tasks.map((task, at) => services.land(task, { checks: { own: own[at] } })))).toMatchObject(
      [
        { ...LANDED, checks: [{ name: "test" }, { name: "own", command: own[0] }] },
        { ...LANDED, checks: [{ name: "test" }, { name: "own", command: own[1] }] },
        { result: "check_failed", check: { command: own[0] } },
      ],
    );
    expect(trees()).toHaveLength(3);
  });

  test("a duplicate of work that fails is not taken for landed", async () => {
    const services = await newLine(countingCheck());
    const tasks = [await services.work({ bad: "" }), await services.work({ bad: "" })];
    const outcomes = await Promise.all(tasks.map((task) => services.land(task)));
    expect(outcomes).toMatchObject([{ result: "check_failed" }, { result: "check_failed" }]);
  });

  test("work lands only behind the work that it builds on", async () => {
    const services = await newLine();
    const first = await services.work({ a: "1\n" });
    const second = await services.work({ a: "2\n" }, { onTopOf: [first.head] });
    await services.checkout.commit({ other: "" }, "Other");
    const after = () => [first.taskId];

    expect(await services.land(second, { after })).toMatchObject(refused("follows_unlanded"));
    expect(await Promise.all([services.land(second, { after }), services.land(first)])).toMatchObject([LANDED, LANDED]);
    expect(await services.checkout.git("log", "--format=%s")).toBe("Write a\nWrite a\nOther\nStart");
    expect(services.checkout.read("a")).toBe("2\n");
  });
});

describe("checks", () => {
  test("a base that moves during the checks is checked again", async () => {
    const services = await newLine();
    const task = await services.work({ a: "a" });
    const meddle = `test -f moved || { cd '${services.checkout.path}' && touch moved bad && git add -A && git commit -qm M; }`;

    const outcome = await services.land(task, { checks: { test: `(${meddle}); ! ls bad` } });
    expect(outcome).toMatchObject({ result: "check_failed" });
    expect(services.checkout.has("a")).toBe(false);
  });

  test("one check's repairs do not help the next", async () => {
    const services = await newLine({ config: { checks: { format: "echo good > a", test: "grep good a" } } });
    const outcome = await services.land(await services.work({ a: "poor\n" }));
    expect(outcome).toMatchObject({ result: "check_failed", check: { name: "test" } });
  });

  test("nor do the set-up's", async () => {
    const services = await newLine({ config: { camp: { setup: "echo good > a" }, checks: { test: "grep good a" } } });
    expect(await services.land(await services.work({ a: "poor\n" }))).toMatchObject({ result: "check_failed" });
  });

  test("checks come from the checkout, and nothing lands while they cannot be read", async () => {
    const services = await newLine({ config: { checks: { test: "false" } } });
    const task = await services.work({ ".vx/config.yaml": "checks: {}\n" });
    expect(await services.land(task)).toMatchObject({ result: "check_failed" });
    services.checkout.write({ ".vx/config.yaml": "checks: [" });
    expect(await services.land(task)).toMatchObject(refused("invalid_config"));
  });

  test("work that breaks the set-up fails as a check would", async () => {
    const config = { camp: { setup: "! cat broken", setupInputs: ["broken"] }, checks: { test: "true" } };
    const services = await newLine({ config });
    expect(await services.land(await services.work({ broken: "no such package" }))).toMatchObject({
      result: "check_failed",
      check: { name: "camp.setup", output: expect.stringContaining("no such package") },
    });
  });

  test("an offer that is withdrawn during the checks stays out, and the others land", async () => {
    const services = await newLine(countingCheck());
    const tasks = [await services.work({ a: "a" }), await services.work({ b: "b" })];
    const confirm = () => Promise.reject(new Error("struck"));
    const outcomes = await Promise.all([services.land(tasks[0], { confirm }), services.land(tasks[1])]);
    expect(outcomes).toMatchObject([{ result: "refused" }, LANDED]);
    expect([services.checkout.has("a"), services.checkout.has("b")]).toEqual([false, true]);
  });
});

describe("the person's checkout", () => {
  test("uncommitted changes block only what overlaps them, and are never touched", async () => {
    const services = await newLine({ files: { edited: "1", staged: "1", ".gitignore": "ignored\n" } });
    const { checkout } = services;
    const tasks = [];
    for (const name of ["edited", "staged", "untracked", "folder/file", "ignored", "free"]) {
      tasks.push(await services.work({ [name]: "theirs", ...(name === "ignored" && { ".gitignore": "" }) }));
    }
    const mine = { edited: "mine", staged: "mine", untracked: "mine", folder: "mine", ignored: "mine" };
    checkout.write(mine);
    await checkout.git("add", "staged");
    for (const setting of ["merge.autoStash true", "merge.ff false", "branch.main.mergeOptions --squash"]) {
      await checkout.git("config", ...setting.split(" "));
    }
    const before = await checkout.git("status", "--porcelain");

    const outcomes = await Promise.all(tasks.map((task) => services.land(task)));
    expect(outcomes).toMatchObject([...Array(5).fill(refused("overlap")), LANDED]);
    expect(Object.keys(mine).map((name) => checkout.read(name))).toEqual(Object.values(mine));
    expect(await checkout.git("status", "--porcelain")).toBe(before);
    expect(await checkout.git("log", "--format=%s")).toBe("Write free\nStart");
  });

  test("so do those that git status does not show", async () => {
    const services = await newLine({ files: { assumed: "", skipped: "", same: "", ".gitignore": "/folder/\n" } });
    const changes = [{ assumed: "1" }, { skipped: "1" }, { folder: "1" }, { "file/a": "1" }, { same: "1" }];
    const tasks = await Promise.all(changes.map((files) => services.work(files)));
    await services.checkout.git("update-index", "--assume-unchanged", "assumed", "same");
    await services.checkout.git("update-index", "--skip-worktree", "skipped");
    services.checkout.write({
      ".git/info/exclude": "/file\n",
      assumed: "mine",
      skipped: "mine",
      "folder/a": "mine",
      file: "mine",
    });

    const outcomes = await Promise.all(tasks.map((task) => services.land(task)));
    expect(outcomes).toMatchObject([...Array(4).fill(refused("overlap")), LANDED]);
  });

  test("an edit begun during the checks is an overlap too", async () => {
    const services = await newLine({ files: { a: "1" } });
    const checks = { test: `printf mine > '${services.checkout.path}/a'` };
    expect(await services.land(await services.work({ a: "2" }), { checks })).toMatchObject(refused("overlap"));
    expect(services.checkout.read("a")).toBe("mine");
  });

  test("the base may be checked out in another worktree, or nowhere", async () => {
    const services = await newLine();
    const tasks = [await services.work({ a: "a" }), await services.work({ b: "b" })];
    await services.checkout.git("switch", "-qc", "mine");
    services.checkout.write({ a: "mine" });
    expect(await services.land(tasks[0])).toMatchObject(LANDED);

    await services.checkout.git("worktree", "add", "-q", `${services.checkout.path}-main`, "main");
    expect(await services.land(tasks[1])).toMatchObject(LANDED);
    const other = world.folder(`${services.checkout.path}-main`);
    expect([other.read("a"), other.read("b"), await other.git("status", "-s")]).toEqual(["a", "b", ""]);
    expect([services.checkout.read("a"), services.checkout.has("b")]).toEqual(["mine", false]);
  });

  test("a rebase or merge under way on the base, or a lock, stops the landing", async () => {
    const services = await newLine();
    const task = await services.work({ a: "a" });
    const tip = await services.checkout.commit({ b: "b" });
    await services.checkout.run("git", ["rebase", "-i", "HEAD^"], { env: { GIT_SEQUENCE_EDITOR: "echo break >" } });
    expect(await services.land(task)).toMatchObject(refused("base_busy"));
    await services.checkout.git("rebase", "--abort");

    services.checkout.write({ ".git/index.lock": "" });
    expect(await services.land(task)).toMatchObject({ problem: { message: expect.stringContaining("index.lock") } });
    expect(await services.checkout.git("rev-parse", "main")).toBe(tip);
    expect(await services.queue.journal.recover(services.context, task.taskId)).toBeUndefined();
    rmSync(join(services.checkout.path, ".git/index.lock"));
    expect(await services.land(task)).toMatchObject(LANDED);
    expect(await services.queue.journal.recover(services.context, task.taskId)).toMatchObject({ head: task.head });
  });

  test("the repository's post-merge hook runs, and its failure undoes nothing", async () => {
    const services = await newLine();
    services.checkout.write({ ".git/hooks/post-merge": "#!/bin/sh\ntouch hooked; exit 1\n" });
    chmodSync(join(services.checkout.path, ".git/hooks/post-merge"), 0o755);
    expect(await services.land(await services.work({ a: "a" }))).toMatchObject(LANDED);
    expect(services.checkout.has("hooked")).toBe(true);
  });
});

describe("on top of the person's edits", () => {
  test.each(["true", "git rebase -q main", "git merge -q --no-edit main"])("they never land (%s)", async (update) => {
    const services = await newLine({ files: { a: "1\n" } });
    services.checkout.write({ a: "mine\n" });
    const task = await services.work({ b: "b" }, { withChanges: true });
    await services.checkout.git("commit", "-q", "--allow-empty", "-m", "Other");
    await task.prepareTurn();
    expect((await task.folder.run("sh", ["-c", update])).code).toBe(0);

    expect(await services.land(task)).toMatchObject(LANDED);
    expect(await services.checkout.git("show", "--name-only", "--format=%s")).toBe("Write b\n\nb");
    expect(await services.checkout.git("status", "--porcelain")).toBe(" M a");
  });

  test("work on the same file waits until the person has committed", async () => {
    const services = await newLine();
    services.checkout.write({ draft: "mine\n" });
    const task = await services.work({ draft: "mine\nand theirs\n" }, { withChanges: true });
    expect(await services.land(task)).toMatchObject(refused("overlap"));
    await services.checkout.commit();
    expect(await services.land(task)).toMatchObject(LANDED);
    expect(services.checkout.read("draft")).toBe("mine\nand theirs\n");
  });

  test("work that was amended into them is not dropped", async () => {
    const services = await newLine();
    services.checkout.write({ draft: "mine\n" });
    const task = await services.createCamp({ withChanges: true });
    await task.folder.run("sh", ["-c", "echo b > b && git add b && git commit -q --amend --no-edit"]);
    expect(await services.land(task)).toMatchObject(refused("changes_mixed"));
  });
});

describe("commits", () => {
  test("keep their author, date and message, follow renames, and are signed if the person signs", async () => {
    const text = "one\ntwo\nthree\nfour\nfive\n";
    const services = await newLine({ files: { old: text } });
    const task = await services.createCamp();
    task.folder.write({ old: `${text}six\n` });
    await task.folder.git(
      "commit",
      "-qam",
      "Füge 六 hinzu\n\n# Why\nbecause",
      "--author=Ada <a@b.c>",
      "--date=@86400 +0530",
    );
    await services.checkout.git("mv", "old", "new");
    await services.checkout.commit();
    world.install("signer", "cat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; echo 'a signature'");
    await services.checkout.git("config", "gpg.program", "signer");
    await services.checkout.git("config", "commit.gpgSign", "true");

    expect(await services.land(task)).toMatchObject(LANDED);
    const show = ["log", "-1", "--format=%an %ae %ai %B"];
    expect(await services.checkout.git(...show)).toBe(await task.folder.git(...show));
    expect(await services.checkout.git("cat-file", "commit", "HEAD")).toContain("gpgsig a signature");
    expect(services.checkout.read("new")).toBe(`${text}six\n`);
  });

  test("a conflict that the soldier resolved by merging lands, even after the base has moved on", async () => {
    const services = await newLine();
    const task = await services.work({ a: "ours\n" });
    await services.checkout.commit({ a: "theirs\n" });
    await task.prepareTurn();
    await task.folder.run("git", ["merge", "main"]);
    await task.folder.commit({ a: "both\n" }, "Merge main");
    await services.checkout.commit({ b: "b" });

    expect(await services.land(task)).toMatchObject(LANDED);
    expect([services.checkout.read("a"), services.checkout.read("b")]).toEqual(["both\n", "b"]);
  });

  test("work that the base has already changes nothing and is not checked", async () => {
    const services = await newLine({ config: { checks: { test: "false" } } });
    const task = await services.work({ a: "1" });
    await task.folder.commit({ a: "2" });
    const tip = await services.checkout.commit({ a: "2" });
    expect(await services.land(task)).toEqual({ ...LANDED, landed: { base: "main", from: tip, to: tip }, checks: [] });
  });

  test("a revert takes back one landing and leaves the later ones", async () => {
    const services = await newLine();
    const tasks = [await services.work({ a: "a" }), await services.work({ b: "b" })];
    await tasks[0].folder.commit({ c: "c" });
    const [{ landed }] = await Promise.all(tasks.map((task) => services.land(task)));

    const read = async () => revertChange(gitOf(services.context), landed, "Revert\n");
    expect(await services.land(tasks[0], { read })).toMatchObject(LANDED);
    expect(await services.checkout.git("ls-files")).toBe("README.md\nb");
    expect(await services.checkout.git("rev-list", "--count", "HEAD")).toBe("5");
  });
});
