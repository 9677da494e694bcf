import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { canHideWorker, hideWorker } from "../support/hidden-worker.ts";
import { commit, fileWorld, hold, say, shell, signal, until } from "../support/index.ts";

describe.runIf(canHideWorker)("a worker over a pipe", async () => {
  const world = await fileWorld({ harnesses: ["pi"] });
  const project = await world.project({
    init: ["pi"],
    files: { ".gitignore": ".env\ninstalled\nlib/\n", "a.txt": "a\n" },
    config: { camp: { setup: "cp .env installed", copy: [".env"] }, checks: { test: "grep made-up installed" } },
  });
  project.write({ ".env": "made-up\n" });
  const worker = await hideWorker(world, [project.path]);

  test("shares no file with the sentinel, and work is still checked, repaired, landed and rescued", async () => {
    const look = shell(`ls -A ${project.path} ${world.vxHome} | wc -l; mkdir lib; echo x > lib/util.js`);
    const resolve = shell("git rebase main; echo both > a.txt; git add -A; GIT_EDITOR=true git rebase --continue");
    const steps = [look, commit({ "a.txt": "soldier\n" }), say("Done."), say("It is ignored."), resolve];
    const soldier = world.model.script(steps);
    const { id, camp } = await project.json("dispatch", "--wait", soldier.marker);

    // Two headings, and the empty line between them.
    expect((await soldier.request(1)).latest.trim()).toBe("3");
    expect([existsSync(camp.path), readdirSync(worker.home)]).toEqual([false, []]);
    expect(worker.folder(camp.path).read("installed")).toBe("made-up\n");
    expect((await project.vx("diff", id)).stdout).toContain("+soldier");

    await project.commit({ "a.txt": "person\n" });
    expect((await project.vx("land", id, "--json")).errorCode).toBe("conflict");
    const { rescueRef } = await until(async () => {
      const task = await project.json("status", id);
      return task.status === "landed" && task.rescueRef && task;
    });
    expect(project.read("a.txt")).toBe("both\n");
    expect(await project.git("diff", "--name-only", "main", rescueRef)).toBe("lib/util.js");
  });

  test("is started again if it dies, and no turn's end is missed", async () => {
    const gate = hold();
    const soldier = world.model.script([gate, commit({ "b.txt": "b\n" }), say("Finished alone.")]);
    const { id } = await project.json("dispatch", soldier.marker);
    await gate.reached;
    const workers = world.processes().filter(({ command }) => command.endsWith("bin/vx worker"));
    expect(workers).toHaveLength(1);

    signal(workers[0].pid, "SIGKILL");
    gate.release();

    expect((await project.json("wait", id)).tasks).toMatchObject([{ status: "done", result: "Finished alone." }]);
    expect((await project.json("land", id)).landings).toMatchObject([{ landed: true, checks: ["test"] }]);
  });
});
