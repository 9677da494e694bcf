// Whatever the person does to their repository cannot break a task, or add to what it lands.
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { withQueue } from "../landing/with-queue.ts";
import { fileWorld, until } from "../support/index.ts";
import { newField, sh } from "./services.ts";

const world = await fileWorld();
const PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now && git worktree prune";

/** The base's last commit adds `dropped`. */
async function open() {
  const line = withQueue(await newField(world, { files: { a: "a\n" } }));
  await line.checkout.commit({ dropped: "dropped\n" }, "Add a mistake");
  const files = async (branch = "main") => (await line.checkout.git("ls-tree", "--name-only", branch)).split("\n");
  const expectLanded = async (task: Parameters<typeof line.land>[0], wanted: string[]) => {
    await task.opened.findBase();
    expect(await line.land(task, { checks: { test: "test -e work" } })).toMatchObject({ result: "landed" });
    expect(await files(task.camp.base)).toEqual(wanted);
    expect(await line.checkout.git("log", "--format=%s", task.camp.base, "--")).not.toContain("mistake");
    expect(await task.strike()).toBeNull();
    await line.checkout.git("fsck", "--full");
  };
  return Object.assign(line, { expectLanded });
}

describe("a commit that the base has dropped does not come back", () => {
  const AMEND = "git rm -q dropped && git commit -q --amend --allow-empty -m Better";
  const RESET = "git reset -q --hard HEAD^";
  const MERGE = "git merge -q --no-edit main";
  const REBASE = "git commit -q --allow-empty -m Later && git rebase -q --onto HEAD~2 HEAD^";

  test.each([
    ["amended", AMEND, "true"],
    ["reset", RESET, "true"],
    ["rebased", REBASE, "true"],
    ["amended, and the soldier rebases", AMEND, "git rebase -q main"],
    ["reset, and the soldier rebases", RESET, "git rebase -q main"],
    ["rebased, and the soldier merges", REBASE, MERGE],
  ])("when it is %s", async (_, rewrite, update) => {
    const line = await open();
    const task = await line.work({ work: "" });
    await sh(line.checkout, `${rewrite} && ${PRUNE}`);
    await task.prepareTurn();
    await sh(task.folder, update);

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    await line.expectLanded(task, ["a", "work"]);
  });

  test.each([
    ["merges it", MERGE, AMEND, "true"],
    ["rebases onto it", "git rebase -q main", AMEND, "true"],
    ["merges it, and rebases after an amend", MERGE, AMEND, "git rebase -q main"],
    ["merges it, and rebases after a reset", MERGE, RESET, "git rebase -q main"],
    ["merges it, goes on and rebases", `${MERGE} && echo > work && git commit -qam On`, RESET, "git rebase -q main"],
  ])("when it came after the start, and the soldier %s", async (_, takeIn, rewrite, update) => {
    const line = await open();
    await sh(line.checkout, RESET);
    const task = await line.work({ work: "" });
    await line.checkout.commit({ dropped: "again" }, "Add another mistake");
    await task.prepareTurn();
    await sh(task.folder, takeIn);
    await sh(line.checkout, `${rewrite} && ${PRUNE}`);
    await task.prepareTurn();
    await sh(task.folder, update);

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    await line.expectLanded(task, ["a", "work"]);
  });

  test.each([false, true])("when the task was queued (with the person's edits: %s)", async (withChanges) => {
    const line = await open();
    line.checkout.write({ a: "edited\n" });
    const queued = await line.dispatch({ withChanges });
    await sh(line.checkout, `${RESET} && ${PRUNE}`);
    const task = await line.work({ work: "" }, queued);

    expect([task.folder.has("dropped"), task.folder.read("a")]).toEqual([false, withChanges ? "edited\n" : "a\n"]);
    await line.expectLanded(task, ["a", "work"]);
    expect(line.checkout.read("a")).toBe("a\n");
  });

  test("when the person has also deleted all of vx's refs", async () => {
    const line = await open();
    const task = await line.work({ work: "" });
    await task.sync();
    const deleteRefs = "git for-each-ref --format='delete %(refname)' refs/vx refs/heads/vx | git update-ref --stdin";
    await sh(line.checkout, `${deleteRefs} && ${AMEND} && ${PRUNE}`);

    await task.folder.git("fsck", "--full");
    await line.expectLanded(task, ["a", "work"]);
  });
});

describe("a renamed base", () => {
  test.each(["trunk", "main/old"])("is followed to %s by a running task and a queued one", async (name) => {
    const line = await open();
    await sh(line.checkout, "git reset -q --hard HEAD^");
    const [running, queued] = [await line.work({ work: "" }), await line.dispatch()];
    await sh(line.checkout, "git branch -m main between && git branch -m between $0", name);
    await line.checkout.commit({ newer: "" });

    await running.prepareTurn();
    await running.folder.git("rebase", "-q", name);
    await line.expectLanded(running, ["a", "newer", "work"]);
    const later = await line.work({ later: "" }, queued);
    expect(later.camp.base).toBe(name);
    await line.expectLanded(later, ["a", "later", "newer", "work"]);
  });

  test("that cannot be found leaves a queued task its start", async () => {
    const line = await open();
    const queued = await line.dispatch();
    await sh(line.checkout, `git checkout -q --orphan new && git commit -qm New && git branch -D main && ${PRUNE}`);
    const task = await line.work({ work: "" }, queued);
    await task.prepareTurn();

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    expect(await line.land(task)).toMatchObject({ result: "refused", problem: { code: "unknown_base" } });
    expect(await line.checkout.git("rev-parse", await task.strike())).toBe(task.head);
  });
});

describe("the task's branch in the person's repository", () => {
  async function withBranch() {
    const line = await open();
    await sh(line.checkout, "git reset -q --hard HEAD^");
    const task = await line.work({ work: "" });
    await task.sync();
    const { branch } = task.camp;
    const commitThere = (name: string) =>
      sh(
        line.checkout,
        "git switch -q $0 && echo > $1 && git add $1 && git commit -qm $1 && git switch -q main",
        branch,
        name,
      );
    return { line, task, branch, commitThere, tip: () => line.checkout.git("rev-parse", branch) };
  }

  test("follows a soldier that rewrites its commits, and is made again if it is deleted", async () => {
    const { line, task, branch, tip } = await withBranch();
    await task.folder.git("commit", "-q", "--amend", "-m", "Reworded");
    await task.sync();
    expect(await tip()).toBe(await task.folder.git("rev-parse", "HEAD"));

    await sh(line.checkout, `git branch -D $0 && ${PRUNE}`, branch);
    await task.sync();
    expect(await tip()).toBe(await task.folder.git("rev-parse", "HEAD"));
    await line.expectLanded(task, ["a", "work"]);
  });

  test("is not moved or deleted while it is checked out", async () => {
    const { line, task, branch, tip } = await withBranch();
    await line.checkout.git("switch", "-q", branch);
    const newer = await task.folder.commit({ more: "" });
    await task.sync();
    expect([await tip(), task.opened.branchProblem?.code]).toEqual([task.head, "branch_behind"]);

    expect(await line.checkout.git("rev-parse", await task.strike())).toBe(newer);
    expect([await tip(), await line.checkout.git("status", "-s")]).toEqual([task.head, ""]);
  });

  test("passes the person's commits on to the camp", async () => {
    const { line, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.prepareTurn();
    expect(task.folder.has("theirs")).toBe(true);
    await commitThere("too");
    await line.expectLanded(task, ["a", "theirs", "too", "work"]);
  });

  test("keeps the person's commits when the soldier has others, until those are merged", async () => {
    const { line, task, commitThere, tip } = await withBranch();
    await commitThere("theirs");
    const theirs = await tip();
    await task.folder.commit({ more: "" });

    expect(await line.land(task)).toMatchObject({ result: "refused", problem: { code: "branch_diverged" } });
    expect(await tip()).toBe(theirs);
    await task.folder.git("merge", "-q", "--no-edit", theirs);
    await line.expectLanded(task, ["a", "more", "theirs", "work"]);
  });

  test.each([
    ["keeps", "true", false],
    ["takes back", "git reset -q --hard ORIG_HEAD", true],
  ])("loses no commit if the person merges it by hand, and %s that merge", async (_, undo, isRescued) => {
    const { line, task, branch } = await withBranch();
    await line.checkout.git("merge", "-q", branch);
    await task.prepareTurn();
    const head = await task.folder.commit({ more: "" });
    await sh(line.checkout, undo);
    expect(await line.land(task)).toMatchObject({ result: "landed" });

    const ref = await task.strike({ landedHead: head });
    expect(ref && (await line.checkout.git("rev-parse", ref))).toBe(isRescued ? task.head : null);
  });

  test("does not make a strike wait while a deleted camp is set up for the person's commits", async () => {
    const { line, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.sync();
    rmSync(task.camp.path, { recursive: true });
    line.checkout.write({ ".vx/config.yaml": "camp: { setup: 'touch started; sleep 600' }" });
    const diff = task.opened.diff().catch((error) => error.code);
    await until(() => task.folder.has("started"));

    expect(await line.checkout.git("log", "--format=%s", await task.strike())).toContain("theirs");
    expect(await diff).toBe("camp_missing");
  });

  test("has the person's commits rescued with the soldier's", async () => {
    const { line, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.folder.commit({ more: "" }, "more");
    expect(await line.checkout.git("log", "--format=%s", await task.strike())).toMatch(/^(?=.*theirs)(?=.*more)/s);
  });
});
