import { expect, test } from "vitest";
import { commit, say, shell } from "../support/index.ts";
import type { Trial } from "./trial.ts";

export function gitCases({ dispatch, project }: Trial) {
  test("a soldier stashes, reads history and rebases, and the person's stash and base stay as they were", async () => {
    const task = await dispatch([commit({ "work.txt": "one\n" }, "Begin the work"), say("Began.")]);
    await task.settled("done");

    const start = await project.git("rev-parse", "main");
    const base = await project.commit({ "news.txt": "news\n" }, "Move the base on");
    project.write({ "notes.txt": "The person's draft.\n" });
    await project.git("stash");
    const stash = await project.git("stash", "list", "--format=%H %gs");

    const commands = [
      "echo two >> work.txt && git stash && git stash list",
      "git rebase main",
      "git stash pop && git commit -qam 'Finish the work' && git stash clear",
      "git log --format=%s",
      "git blame notes.txt",
    ];
    const before = task.script.requests.length;
    task.script.add(...commands.map((command) => shell(`${command}; echo "status=$?"`)), say("Rebased."));
    await task.vx("prompt", "Rebase onto main.");

    const done = await task.settled("done");
    const outputs = task.script.requests.slice(before + 1).map(({ latest }) => latest);
    expect(outputs).toEqual(commands.map(() => expect.stringContaining("status=0")));
    expect(outputs.join()).not.toMatch(/error:|fatal:|stash@\{1\}/);
    expect(outputs[3]).toMatch(/Finish the work.*Begin the work.*Move the base on.*Start/s);
    expect(outputs[4]).toMatch(/Tester.*forty-two/);

    expect(done).toMatchObject({ result: "Rebased.", work: { commits: 2 } });
    expect(await project.git("rev-parse", `${done.camp.branch}~2`)).toBe(base);
    expect(await project.git("show", `${done.camp.branch}:work.txt`)).toBe("one\ntwo");
    expect(await project.git("rev-parse", "main")).toBe(base);
    expect(await project.git("stash", "list", "--format=%H %gs")).toBe(stash);

    await project.git("stash", "drop");
    await project.git("reset", "--hard", start);
  });
}
