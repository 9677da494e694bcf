import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { type Commander, openCommander } from "../support/commander.ts";
import { commit, fileWorld, hold, type Step, say, shell, signal, until } from "../support/index.ts";
import { killSentinel, powerOff, sentinelPid } from "../support/sentinel.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
await world.opencode.start();
const project = await world.project({ init: true });

/** A mission that has committed, and whose last answer waits for the gate. */
async function nearlyDone(commander: Commander, ...more: Step[]) {
  const gate = hold();
  const soldier = world.model.script([commit({ "work.txt": "x" }), gate, ...more, say("Finished.")]);
  const { id } = await commander.dispatch(soldier.marker);
  await Promise.all([gate.reached, commander.idle()]);
  return { id: id as string, gate, soldier };
}

/** By the time that nothing is held any more, a second copy would have been sent. */
async function expectOneWake(commander: Commander, id: string) {
  await commander.woken(id, "is done");
  await until(async () => (await project.json("status", id)).heldWake === null);
  await commander.idle();
  expect(await commander.messages(id)).toHaveLength(1);
  expect(await project.json("status", id)).toMatchObject({ status: "done", result: "Finished." });
}

describe("a sentinel that is killed comes back with no command run, and the wake arrives once", () => {
  // From before the turn's end is heard, through its proof and its record, to after the post.
  test.each([0, 15, 30, 45])("killed %i ms after the soldier's last token", async (delay) => {
    const commander = await openCommander(project);
    const { id, gate } = await nearlyDone(commander);
    const pid = await until(() => sentinelPid(world));

    gate.release();
    await sleep(delay);
    signal(pid, "SIGKILL");

    await expectOneWake(commander, id);
    // A sentinel that keeps crashing is brought back ever more slowly, so each case gets a new one.
    await project.json("sentinel", "stop");
  });

  test("killed while the wake waits behind the commander's turn", async () => {
    const commander = await openCommander(project);
    const [{ id, gate }, busy] = [await nearlyDone(commander), hold()];
    await commander.run("true", busy);
    gate.release();
    await until(async () => (await world.opencode.api("GET", `/session/${commander.id}/inbox`)).length);

    await killSentinel(world);
    await project.json("status");
    busy.release();

    await expectOneWake(commander, id);
  });
});

describe("the OpenCode service", () => {
  test("restarted in mid-task, resumes the soldier with its environment", async () => {
    const commander = await openCommander(project);
    const { id, gate, soldier } = await nearlyDone(commander, shell("echo task=$VX_TASK"));

    await world.opencode.stop();
    expect((await project.json("status", id)).status).toBe("running");
    await world.opencode.start();
    await soldier.request(2);
    // The environment is set again as the stream opens, which a real model's delay leaves time for.
    const session = `/session/${(await project.json("status", id)).soldiers[0].session}`;
    await until(async () => {
      const probe = `test "$VX_TASK" = ${id} && touch '${world.root}/equipped'`;
      await world.opencode.api("POST", `${session}/shell`, { command: probe });
      return world.folder(world.root).has("equipped");
    });
    gate.release();

    await expectOneWake(commander, id);
    expect(soldier.requests.at(-1)?.results.at(-1)).toContain(`task=${id}`);
  });

  test("stopped while a wake is owed, is not started for it, and gets it once when it is back", async () => {
    const commander = await openCommander(project);
    const [{ id, gate }, busy] = [await nearlyDone(commander), hold()];
    await commander.run("true", busy);
    gate.release();
    await project.json("wait", id);

    await world.opencode.stop();
    await killSentinel(world);
    await until(async () => /service/.test((await project.json("status", id)).heldWake));
    expect((await project.vx("status")).stdout).toMatch(/service/);
    expect((await world.run("opencode", ["service", "status"])).stdout).toContain("stopped");
    const asked = commander.script.requests.length;
    await world.opencode.start();
    await commander.script.request(asked);
    busy.release();

    await expectOneWake(commander, id);
  });
});

test("after a reboot, the next command catches up on a soldier that finished unwatched", async () => {
  const commander = await openCommander(project);
  const { id, gate } = await nearlyDone(commander);
  const { session } = (await project.json("status", id)).soldiers[0];
  await project.json("sentinel", "stop");
  gate.release();
  await world.opencode.api("POST", `/experimental/session/${session}/wait`);

  await powerOff(world);
  await project.json("status");
  await world.opencode.start();

  await expectOneWake(commander, id);
});
