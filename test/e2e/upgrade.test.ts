import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scriptItem, settled, startTodo, todoOf } from "../support/campaign.ts";
import { openCommander } from "../support/commander.ts";
import { GitHubStandIn } from "../support/github.ts";
import { commit, hold, missing, say, shell, testWorld, until } from "../support/index.ts";
import { installRelease } from "../support/release.ts";

const review = JSON.stringify({ findings: [], filesRead: ["shipped.txt"], risk: "low", title: "Ship", summary: "A." });

/** The release is built later than today's vx, so its sentinel answers until it notices that it was replaced. */
async function upgrade(release, project) {
  release.upgrade();
  await until(async () => "delivery" in (await project.json("status")).tasks[0]);
}

describe.skipIf(missing("gh"))("an upgrade from the real 0.1.0", () => {
  test("finishes and lands every task that was open", { timeout: 400_000 }, async () => {
    const world = await testWorld({ harnesses: ["opencode", "claude", "codex"] });
    const release = installRelease(world, "0.1.0");
    const github = await new GitHubStandIn(world).start();
    await world.opencode.start();
    const project = await world.project({
      init: true,
      files: { "README.md": "# Example\n", ".gitignore": "cache/\n" },
      config: {
        harness: "opencode",
        maxSoldiers: 4,
        checks: { test: "test -e README.md" },
        permissions: { shell: { "touch asked*": "ask" } },
      },
    });
    await github.host(project);
    const commander = await openCommander(project);
    const dispatch = (steps, ...flags) => project.json("dispatch", world.model.script(steps).marker, ...flags);
    const adds = (name) => [commit({ [`${name}.txt`]: `${name}\n` }), say(`Added ${name}.`)];
    const status = (task) => project.json("status", task.id);

    const done = await dispatch(adds("done"), "--wait");
    const blocked = await dispatch([say("needs-decision: Which?\n- this\n- that"), ...adds("blocked")]);
    await project.json("wait", blocked.id);
    const asking = await dispatch([shell("touch asked.txt"), commit({}, "Ask"), say("Asked.")], "--harness", "claude");
    await project.json("wait", asking.id);
    const shipped = await dispatch([...adds("shipped"), say(review)], "--wait");
    const { url, head } = await project.json("ship", shipped.id);

    const edits = "echo s > staged.txt; git add staged.txt; echo n > new.txt; echo e >> README.md";
    const seesEdits = world.model.script([shell(`${edits}; mkdir cache; echo c > cache/c; sleep 7000`)]);
    const stopped = await project.json("dispatch", seesEdits.marker);
    await until(() => world.folder(stopped.camp.path).has("cache/c"));
    await project.json("stop", stopped.id);

    // Each has one commit and one edit, and is in the middle of its turn.
    const gates = [hold(), hold(), hold(), hold()];
    const midTurn = (name, gate) => [commit({ [`${name}-1.txt`]: "1\n" }), shell(`echo 2 > ${name}-2.txt`), gate];
    const finish = [shell("git add -A && git commit -qm Second"), say("Finished.")];
    const running = [
      await commander.dispatch(world.model.script([...midTurn("opencode", gates[0]), ...finish]).marker),
      await dispatch([...midTurn("claude", gates[1]), ...finish], "--harness", "claude"),
      // Codex drops its open request when it is prompted, and with it one step.
      await dispatch([...midTurn("codex", gates[2]), finish[0], ...finish], "--harness", "codex"),
    ];
    const items = [
      scriptItem(world, 1),
      scriptItem(world, 2, { after: [1], engineer: [gates[3], ...adds("2")] }),
      scriptItem(world, 3, { after: [2] }),
    ];
    const campaign = await startTodo(project, todoOf(...items));
    await Promise.all(gates.map((gate) => gate.reached));
    const queued = await dispatch(adds("queued"));
    const following = await dispatch(
      [shell("cat claude-2.txt > seen.txt"), ...adds("after")],
      "--after",
      running[1].id,
    );

    const before = (await project.json("status", "--all")).tasks;
    const record = (task) => JSON.parse(readFileSync(join(world.vxHome, "tasks", `${task.id}.json`), "utf8"));
    expect(record(done).format).toBe(1);
    expect(await Promise.all([done, blocked, asking, shipped, stopped, queued, following].map(status))).toMatchObject(
      ["done", "blocked", "blocked", "shipped", "interrupted", "queued", "queued"].map((word) => ({ status: word })),
    );
    expect(await project.git("worktree", "list")).toContain(done.camp.path);

    await upgrade(release, project);

    const now = await project.json("status", "--all");
    expect(now.warnings).toEqual([]);
    // Every field that 0.1.0 gave is still there.
    const lasting = ({ activity: _activity, usage: _usage, ...fields }) => fields;
    expect(now.tasks).toMatchObject(before.map(lasting));
    expect((await project.vx("diff", done.id)).stdout).toContain("+done");

    await project.json("prompt", running[2].id, "Is that all?");
    for (const gate of gates) gate.release();
    await project.json("decide", asking.id, "allow");
    await commander.woken(running[0].id, "is done");
    await project.json("decide", blocked.id, "this");
    seesEdits.add(shell("git status --porcelain --ignored; git rev-parse --git-common-dir"), commit({}, "Edits"));
    await project.json("redispatch", stopped.id);
    expect((await seesEdits.request("staged.txt\n")).latest).toContain(
      " M README.md\nA  staged.txt\n?? new.txt\n!! cache/\n.git",
    );

    const tasks = [done, blocked, asking, stopped, ...running, queued, following];
    for (const task of tasks) {
      const [finished] = (await project.json("wait", task.id)).tasks;
      expect(finished.status, (await project.vx("logs", task.id)).stdout).toBe("done");
      await project.json("land", task.id);
    }
    expect(await settled(project, campaign.id)).toMatchObject({ status: "done" });
    await project.json("land", campaign.id);
    github.pull(url).ci[head] = "SUCCESS";
    await project.json("land", shipped.id);

    expect((await project.git("ls-files", "*.txt")).split("\n")).toEqual(
      "1 2 3 after asked blocked claude-1 claude-2 codex-1 codex-2 done new opencode-1 opencode-2 queued seen staged"
        .split(" ")
        .map((name) => `${name}.txt`),
    );
    expect([project.read("README.md"), project.read("seen.txt")]).toEqual(["# Example\ne\n", "2\n"]);
    expect(await status(shipped)).toMatchObject({ status: "landed" });
    expect(await project.json("status")).toMatchObject({ tasks: [], warnings: [] });
    await until(async () => (await project.git("worktree", "list")).split("\n").length === 1);
    expect(await project.git("for-each-ref", "refs/heads/vx", "refs/vx")).toBe("");
    await project.git("fsck", "--full");
  });
});

test("yolo leaves alone a task that 0.1.0 refused to ship", { timeout: 200_000 }, async () => {
  const world = await testWorld({ harnesses: ["opencode"] });
  const release = installRelease(world, "0.1.0");
  const project = await world.project({ init: true, config: { checks: { test: "test ! -e broken" } } });
  await project.git("remote", "add", "origin", world.folder("elsewhere.git").path);
  const steps = [
    commit({ broken: "" }),
    say("Added."),
    shell("git mv broken whole && git commit -qm Fix"),
    say("Fixed."),
  ];
  const { id } = await project.json("dispatch", world.model.script(steps).marker, "--wait");
  expect((await project.vx("ship", id, "--json")).errorCode).toBe("check_failed");
  await project.json("yolo", "on");

  await upgrade(release, project);
  await project.json("prompt", id, "Fix it.");

  expect((await project.json("wait", id)).tasks).toMatchObject([{ status: "done", delivery: { state: "refused" } }]);
});
