// Whatever the person does to their repository cannot break a task, or add to what it lands.
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { withQueue } from "../landing/with-queue.ts";
import { fileWorld, until } from "../support/index.ts";
import { newServices, sh } from "./services.ts";

const world = await fileWorld();
const PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now && git worktree prune";

/** The base's last commit adds `dropped`. */
async function open() {
  const services = withQueue(await newServices(world, { files: { a: "a\n" } }));
  await services.checkout.commit({ dropped: "dropped\n" }, "Add a mistake");
  const files = async (branch = "main") => (await services.checkout.git("ls-tree", "--name-only", branch)).split("\n");
  const expectLanded = async (task: Parameters<typeof services.land>[0], wanted: string[]) => {
    await task.opened.findBase();
    expect(await services.land(task, { checks: { test: "test -e work" } })).toMatchObject({ result: "landed" });
    expect(await files(task.camp.base)).toEqual(wanted);
    expect(await services.checkout.git("log", "--format=%s", task.camp.base, "--")).not.toContain("mistake");
    expect(await task.strike()).toBeNull();
    await services.checkout.git("fsck", "--full");
  };
  return Object.assign(services, { expectLanded });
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
    const services = await open();
    const task = await services.work({ work: "" });
    await sh(services.checkout, `${rewrite} && ${PRUNE}`);
    await task.prepareTurn();
    await sh(task.folder, update);

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    await services.expectLanded(task, ["a", "work"]);
  });

  test.each([
    ["merges it", MERGE, AMEND, "true"],
    ["rebases onto it", "git rebase -q main", AMEND, "true"],
    ["merges it, and rebases after an amend", MERGE, AMEND, "git rebase -q main"],
    ["merges it, and rebases after a reset", MERGE, RESET, "git rebase -q main"],
    ["merges it, goes on and rebases", `${MERGE} && echo > work && git commit -qam On`, RESET, "git rebase -q main"],
  ])("when it came after the start, and the soldier %s", async (_, takeIn, rewrite, update) => {
    const services = await open();
    await sh(services.checkout, RESET);
    const task = await services.work({ work: "" });
    await services.checkout.commit({ dropped: "again" }, "Add another mistake");
    await task.prepareTurn();
    await sh(task.folder, takeIn);
    await sh(services.checkout, `${rewrite} && ${PRUNE}`);
    await task.prepareTurn();
    await sh(task.folder, update);

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    await services.expectLanded(task, ["a", "work"]);
  });

  test.each([false, true])("when the task was queued (with the person's edits: %s)", async (withChanges) => {
    const services = await open();
    services.checkout.write({ a: "edited\n" });
    const queued = await services.dispatch({ withChanges });
    await sh(services.checkout, `${RESET} && ${PRUNE}`);
    const task = await services.work({ work: "" }, queued);

    expect([task.folder.has("dropped"), task.folder.read("a")]).toEqual([false, withChanges ? "edited\n" : "a\n"]);
    await services.expectLanded(task, ["a", "work"]);
    expect(services.checkout.read("a")).toBe("a\n");
  });

  test("when the person has also deleted all of vx's refs", async () => {
    const services = await open();
    const task = await services.work({ work: "" });
    await task.sync();
    const deleteRefs = "git for-each-ref --format='delete %(refname)' refs/vx refs/heads/vx | git update-ref --stdin";
    await sh(services.checkout, `${deleteRefs} && ${AMEND} && ${PRUNE}`);

    await task.folder.git("fsck", "--full");
    await services.expectLanded(task, ["a", "work"]);
  });
});

describe("a renamed base", () => {
  test.each(["trunk", "main/old"])("is followed to %s by a running task and a queued one", async (name) => {
    const services = await open();
    await sh(services.checkout, "git reset -q --hard HEAD^");
    const [running, queued] = [await services.work({ work: "" }), await services.dispatch()];
    await sh(services.checkout, "git branch -m main between && git branch -m between $0", name);
    await services.checkout.commit({ newer: "" });

    await running.prepareTurn();
    await running.folder.git("rebase", "-q", name);
    await services.expectLanded(running, ["a", "newer", "work"]);
    const later = await services.work({ later: "" }, queued);
    expect(later.camp.base).toBe(name);
    await services.expectLanded(later, ["a", "later", "newer", "work"]);
  });

  test("that cannot be found leaves a queued task its start", async () => {
    const services = await open();
    const queued = await services.dispatch();
    await sh(services.checkout, `git checkout -q --orphan new && git commit -qm New && git branch -D main && ${PRUNE}`);
    const task = await services.work({ work: "" }, queued);
    await task.prepareTurn();

    expect(await task.inspect()).toMatchObject({ changedPaths: ["work"] });
    expect(await services.land(task)).toMatchObject({ result: "refused", problem: { code: "unknown_base" } });
    expect(await services.checkout.git("rev-parse", await task.strike())).toBe(task.head);
  });
});

describe("the task's branch in the person's repository", () => {
  async function withBranch() {
    const services = await open();
    await sh(services.checkout, "git reset -q --hard HEAD^");
    const task = await services.work({ work: "" });
    await task.sync();
    const { branch } = task.camp;
    const commitThere = (name: string) =>
      sh(
        services.checkout,
        "git switch -q $0 && echo > $1 && git add $1 && git commit -qm $1 && git switch -q main",
        branch,
        name,
      );
    return { services, task, branch, commitThere, tip: () => services.checkout.git("rev-parse", branch) };
  }

  test("follows a soldier that rewrites its commits, and is made again if it is deleted", async () => {
    const { services, task, branch, tip } = await withBranch();
    await task.folder.git("commit", "-q", "--amend", "-m", "Reworded");
    await task.sync();
    expect(await tip()).toBe(await task.folder.git("rev-parse", "HEAD"));

    await sh(services.checkout, `git branch -D $0 && ${PRUNE}`, branch);
    await task.sync();
    expect(await tip()).toBe(await task.folder.git("rev-parse", "HEAD"));
    await services.expectLanded(task, ["a", "work"]);
  });

  test("is not moved or deleted while it is checked out", async () => {
    const { services, task, branch, tip } = await withBranch();
    await services.checkout.git("switch", "-q", branch);
    const newer = await task.folder.commit({ more: "" });
    await task.sync();
    expect([await tip(), task.opened.branchProblem?.code]).toEqual([task.head, "branch_behind"]);

    expect(await services.checkout.git("rev-parse", await task.strike())).toBe(newer);
    expect([await tip(), await services.checkout.git("status", "-s")]).toEqual([task.head, ""]);
  });

  test("passes the person's commits on to the camp", async () => {
    const { services, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.prepareTurn();
    expect(task.folder.has("theirs")).toBe(true);
    await commitThere("too");
    await services.expectLanded(task, ["a", "theirs", "too", "work"]);
  });

  test("keeps the person's commits when the soldier has others, until those are merged", async () => {
    const { services, task, commitThere, tip } = await withBranch();
    await commitThere("theirs");
    const theirs = await tip();
    await task.folder.commit({ more: "" });

    expect(await services.land(task)).toMatchObject({ result: "refused", problem: { code: "branch_diverged" } });
    expect(await tip()).toBe(theirs);
    await task.folder.git("merge", "-q", "--no-edit", theirs);
    await services.expectLanded(task, ["a", "more", "theirs", "work"]);
  });

  test.each([
    ["keeps", "true", false],
    ["takes back", "git reset -q --hard ORIG_HEAD", true],
  ])("loses no commit if the person merges it by hand, and %s that merge", async (_, undo, isRescued) => {
    const { services, task, branch } = await withBranch();
    await services.checkout.git("merge", "-q", branch);
    await task.prepareTurn();
    const head = await task.folder.commit({ more: "" });
    await sh(services.checkout, undo);
    expect(await services.land(task)).toMatchObject({ result: "landed" });

    const ref = await task.strike({ landedHead: head });
    expect(ref && (await services.checkout.git("rev-parse", ref))).toBe(isRescued ? task.head : null);
  });

  test("does not make a strike wait while a deleted camp is set up for the person's commits", async () => {
    const { services, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.sync();
    rmSync(task.camp.path, { recursive: true });
    services.checkout.write({ ".vx/config.yaml": "camp: { setup: 'touch started; sleep 600' }" });
    const diff = task.opened.diff().catch((error) => error.code);
    await until(() => task.folder.has("started"));

    expect(await services.checkout.git("log", "--format=%s", await task.strike())).toContain("theirs");
    expect(await diff).toBe("camp_missing");
  });

  test("has the person's commits rescued with the soldier's", async () => {
    const { services, task, commitThere } = await withBranch();
    await commitThere("theirs");
    await task.folder.commit({ more: "" }, "more");
    expect(await services.checkout.git("log", "--format=%s", await task.strike())).toMatch(/^(?=.*theirs)(?=.*more)/s);
  });
});
