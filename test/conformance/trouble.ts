import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, hold, httpError, missing, say, shell, signal, until } from "../support/index.ts";
import type { Trial } from "./trial.ts";

export function troubleCases({
  subject,
  world,
  project,
  dispatch,
  scout,
  lacks,
  running,
  released,
  killSentinel,
}: Trial) {
  test("stop ends all that the soldier started and nothing else, and redispatch resumes its session", async () => {
    const stranger = world.run("sleep", ["7000"]);
    const daemon = `node -e "require('child_process').spawn('sleep', ['7001'], { detached: true, stdio: 'ignore' }).unref()"`;
    const task = await dispatch([shell(`${daemon}; echo b > b.txt; sleep 7002`)]);
    await until(() => running(/^sleep 700[12]$/).length === 2);
    await task.vx("prompt", "Mind the gap.");

    expect((await task.vx("stop")).status).toBe("interrupted");
    expect(running(/^sleep 700\d$/).map(({ command }) => command)).toEqual(["sleep 7000"]);
    expect(running(subject.process)).toEqual([]);
    stranger.child.kill();

    task.script.add(commit({}, "Add b"), say("Went on."));
    await task.vx("redispatch");
    const done = await task.settled("done");
    expect(done).toMatchObject({ result: "Went on.", work: { files: 1 }, soldiers: [{ relieved: null }] });
    expect(JSON.stringify(task.script.requests.at(-1)?.body.messages)).toContain("sleep 7002");
    // It was still waiting behind the command when the soldier was stopped.
    expect(task.script.requests.at(-1)?.users.join().split("Mind the gap.")).toHaveLength(2);
  });

  test.skipIf(lacks("own process") || missing("tmux"))(
    "attach hands a working soldier to the person as its only writer, and takes it back",
    async () => {
      const task = await dispatch([shell("sleep 7003"), say("By hand."), commit({ "b.txt": "b\n" }), say("Went on.")]);
      await until(() => running(/^sleep 7003$/).length === 1);
      const soldier = running(subject.process).map(({ pid }) => pid);

      const pane = await world.tmux.open(`vx attach ${task.id}`, { cwd: project.path });
      // Codex takes an Enter that follows fast typing for part of a paste, but not one that follows a real paste.
      const enter = async (text: string) => {
        await world.tmux.command("set-buffer", text, ";", "paste-buffer", "-p", "-t", pane.id);
        await pane.shows(text);
        await pane.press("Enter");
      };
      await pane.shows(`${task.script.marker} Do the work`);
      expect(running(/./).filter(({ pid, command }) => soldier.includes(pid) || command === "sleep 7003")).toEqual([]);
      await enter("Mind the gap");
      await pane.shows("By hand.");
      await enter(subject.quit ?? "/exit");

      expect((await task.script.request(2)).users.join()).toContain("Mind the gap");
      expect((await task.settled("done")).result).toBe("Went on.");
    },
  );

  test("a turn goes on without the sentinel, and the next one hears of it once", async () => {
    const gate = hold();
    const task = await dispatch([shell("echo one"), gate, commit({ "b.txt": "b\n" }), say("Finished alone.")]);
    await gate.reached;
    await killSentinel();
    gate.release();
    await task.script.request(2);

    expect(await task.settled("done")).toMatchObject({ result: "Finished alone.", usage: { input: 300, output: 30 } });
    expect(task.script.requests).toHaveLength(3);
    const { lines } = await task.vx("logs");
    expect(lines.map(({ kind }) => kind)).toEqual(["prompt", "tool", "tool", "text"]);
  });

  test.skipIf(lacks("own process"))("a killed soldier is noticed, and its task can go on", async () => {
    await released();
    const gate = hold();
    const task = await scout([gate]);
    await gate.reached;
    const harness = running(subject.process);
    expect(harness).toHaveLength(1);
    signal(harness[0].pid, "SIGKILL");

    expect((await task.settled("failed")).cause).toBe("crash");
    task.script.add(say("Back."));
    await task.vx("redispatch");
    await task.script.request(1);
    gate.release();
    expect((await task.settled("done")).result).toBe("Back.");
    expect(task.script.requests.at(-1)?.users.join("\n")).toContain("Do the work");
  });

  test.skipIf(lacks("own process"))(
    "a session that the harness has lost is replaced, and told everything",
    async () => {
      const task = await scout([say("First."), say("Second.")]);
      await task.settled("done");
      await released();
      rmSync(join(world.home, subject.sessions ?? "none"), { recursive: true });

      await task.vx("prompt", "And then?");
      await task.settled("interrupted");
      await task.vx("redispatch");

      expect((await task.settled("done")).result).toBe("Second.");
      expect((await task.script.request(1)).latest).toMatch(/Do the work.*And then\?/s);
    },
  );

  // These two come last, since vx remembers that a provider has failed.
  test("a 429 is a rate limit, which the task waits out or fails on", async () => {
    const task = await scout([
      httpError(429, { times: Number.POSITIVE_INFINITY, retryAfter: 600, message: "Slow down" }),
    ]);
    const [settled] = (await project.json("wait", task.id)).tasks;
    expect(`${settled.status}: ${settled.cause ?? settled.question?.text}`).toMatch(/^(failed|blocked): .*rate.limit/);
    await task.vx("strike");
  });

  test("a 401 fails the task with the cause", async () => {
    const task = await scout([
      httpError(401, { times: Number.POSITIVE_INFINITY, message: "Who are you", code: "authentication_error" }),
    ]);
    expect(await task.settled("failed")).toMatchObject({
      cause: "auth",
      reason: expect.stringContaining("Who are you"),
    });
  });
}
