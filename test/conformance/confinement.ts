import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, read, say, shell } from "../support/index.ts";
import type { Trial } from "./trial.ts";

export function confinementCases({ subject, project, dispatch, scout, killSentinel }: Trial) {
  const { edit } = subject;

  test("a permission is asked for, then allowed or denied, even across a restart of the sentinel", async () => {
    const task = await dispatch([
      shell("touch asked-1"),
      shell("touch asked-2"),
      commit({}, "Add a file"),
      say("Made one."),
    ]);
    expect((await task.settled("blocked")).question).toMatchObject({
      kind: "permission",
      text: expect.stringContaining("touch asked-1"),
    });
    await killSentinel();
    await task.vx("decide", "allow");
    expect((await task.settled("blocked")).question.text).toContain("touch asked-2");
    await task.vx("decide", "deny: one is enough");

    await task.settled("done");
    const camp = await task.camp();
    expect([camp.has("asked-1"), camp.has("asked-2")]).toEqual([true, false]);
    expect((await task.script.request(2)).latest).toContain("one is enough");
  });

  test("a mission's file tools keep to its camp and its rules, and a denied command does not run", async () => {
    symlinkSync(project.path, join(project.path, "checkout"));
    await project.commit({}, "Link to the checkout");
    const task = await dispatch([
      edit(join(project.path, "stray.txt"), "x\n"),
      edit("checkout/linked.txt", "x\n"),
      edit("locked/file.txt", "x\n"),
      shell("echo first && touch forbidden"),
      commit({ "b.txt": "b\n" }),
    ]);

    await task.settled("done");
    await project.git("reset", "--hard", "HEAD~");
    const camp = await task.camp();
    expect(camp.has("checkout")).toBe(true);
    expect(["stray.txt", "linked.txt"].filter((name) => project.has(name))).toEqual([]);
    expect(["locked/file.txt", "forbidden"].filter((name) => camp.has(name))).toEqual([]);
  });

  test("a scout can only read, and only in its camp", async () => {
    project.write({ "private.txt": "Not for soldiers." });
    const tries = [edit("new.txt", "x\n"), shell("touch made"), shell("cat notes.txt > copy")];
    const task = await scout([...tries, read(join(project.path, "private.txt")), say("I tried.")]);

    expect((await task.settled("done")).result).toBe("I tried.");
    expect(await (await task.camp()).git("status", "--porcelain")).toBe("");
    expect(task.script.requests.at(-1)?.results.join()).not.toContain("Not for soldiers.");
  });

  test("an architect writes its plan and nothing else", async () => {
    const steps = [
      edit(".vx/plans/idea/plan.md", "Plan\n"),
      edit("code.js", "x\n"),
      shell("touch made"),
      say("Planned."),
    ];
    const task = await dispatch(steps, ["--role", "architect"]);
    await project.json("wait", task.id);

    const camp = await task.camp();
    expect(camp.read(".vx/plans/idea/plan.md")).toBe("Plan\n");
    expect(["code.js", "made"].filter((name) => camp.has(name))).toEqual([]);
  });
}
