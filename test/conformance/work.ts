import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, hold, MODEL_KEY, read, say, shell, truncated, until } from "../support/index.ts";
import { SECRET, type Trial, tapRequests } from "./trial.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const PDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n";

export function workCases({ subject, world, project, dispatch, scout, lacks, released, filesWith }: Trial) {
  test("a mission edits, commits and is done, with the caller's keys and without its session", async () => {
    const gate = hold();
    const look = shell('echo "token=$SERVICE_TOKEN pane=$TMUX_PANE task=$VX_TASK."');
    const script = world.model.script([
      look,
      gate,
      subject.edit("b.txt", "b\n"),
      commit({ "c.txt": "c\n" }),
      say("Added b."),
    ]);
    const { id } = await project.json("dispatch", `Add b ${script.marker}`, { env: { TMUX_PANE: "%7" } });

    expect((await gate.reached).latest).toContain(`token=${SECRET} pane= task=${id}.`);
    await until(() => filesWith(SECRET).length === 0);
    expect(filesWith(MODEL_KEY)).toEqual([]);
    gate.release();

    const [task] = (await project.json("wait", id)).tasks;
    expect(task).toMatchObject({ status: "done", result: "Added b.", harness: subject.harness });
    expect(await project.git("ls-tree", "--name-only", task.camp.branch)).toBe("b.txt\nc.txt\nnotes.txt");
    const first = await script.request();
    expect(first.system).toContain(task.camp.path);
    expect(first.users.join("\n")).toMatch(/^Add b /m);
    expect((await project.vx("logs", id)).stdout).toMatch(/Add b .*b\.txt.*c\.txt.*Added b\./s);
    await released();
  });

  test("a scout reads and reports, given a 200 KB prompt, attachments and a skill", async () => {
    const sent = tapRequests();
    const words = `${'Ünïcode \u2028 "quoted" $(text) \\ line\n'.repeat(6000)}The end.`;
    const outside = world.folder("outside");
    outside.write({ "pixel.png": Buffer.from(PIXEL, "base64"), "paper.pdf": PDF });
    world.folder(world.home).write({
      ".agents/skills/counting/SKILL.md": "---\nname: counting\ndescription: Counts.\n---\nCount on your fingers.\n",
    });
    const attached = ["pixel.png", "paper.pdf"].flatMap((name) => ["--attach", join(outside.path, name)]);
    const flags = ["--kind", "scout", ...attached, "--skill", "counting"];
    const task = await dispatch([read("notes.txt"), say("It is 42.")], flags, words);

    expect((await task.settled("done")).result).toBe("It is 42.");
    const first = await task.script.request();
    expect(first.users.join("\n").split(words)).toHaveLength(2);
    expect(sent().includes(PIXEL.slice(0, 12))).toBe(true);
    expect(sent().includes(lacks("pdf") ? "paper.pdf" : btoa(PDF))).toBe(true);
    expect(first.system).toContain("Count on your fingers.");
    expect((await task.script.request(1)).latest).toContain("forty-two");
  });

  test("a follow-up resumes a released soldier, and usage is counted once", async () => {
    const used = { input: 1000, output: 100 };
    const steps = [say("First.", used), say("Second.", used), say("Third.", used)];
    const task = await scout(steps, ...(subject.priced ? ["--model", subject.priced] : []));
    const first = await task.settled("done");
    expect(first.usage).toMatchObject({ input: 1000, output: 100 });

    // Text that looks like one of the harness's own commands is for the model too.
    for (const text of ["/login is broken. And then?", "And last?"]) {
      await released();
      await task.vx("prompt", text);
      await task.settled("done");
    }

    const last = await task.status();
    expect(last).toMatchObject({ result: "Third.", usage: { input: 3000, output: 300 } });
    if (lacks("price")) expect(last.usage.cost).toBeNull();
    else expect(last.usage.cost / first.usage.cost).toBeCloseTo(3);
    const request = await task.script.request(2);
    expect(JSON.stringify(request.body.messages)).toMatch(/First\..*And then\?.*Second\..*And last\?/);
    expect(request.system).toContain(last.camp.path);
  });

  test("a follow-up in mid-turn is dealt with before the task settles", async () => {
    const gate = hold();
    const task = await scout([gate, say("Before.")]);
    task.script.otherwise(say("After."));
    await gate.reached;
    await task.vx("prompt", "One more thing.");
    gate.release();

    await task.settled("done");
    expect(task.script.requests.at(-1)?.users.join("\n").split("One more thing.")).toHaveLength(2);
    expect((await task.status()).result).toMatch(/After\.$/);
  });

  test.skipIf(lacks("question"))("a question blocks the task until it is answered", async () => {
    const task = await scout([subject.ask?.("Which colour?", ["Red", "Blue"]) ?? say(""), say("Blue it is.")]);
    const { question } = await task.settled("blocked");
    expect(question).toMatchObject({ kind: "question", options: ["Red", "Blue"] });
    expect(question.text).toContain("Which colour?");

    await task.vx("decide", "Green, please");

    expect((await task.settled("done")).result).toBe("Blue it is.");
    expect((await task.script.request(1)).latest).toContain("Green, please");
  });

  test.skipIf(lacks("truncation"))("a truncated answer is continued and returned whole", async () => {
    const task = await scout([truncated("One, two, "), say("three.")]);
    expect((await task.settled("done")).result).toMatch(/^One, two,\s*three\.$/);
  });

  test.skipIf(lacks("background"))("a task runs on while a background shell does", async () => {
    const wait = "until [ -e go ]; do sleep 0.1; done; rm go; echo b > b.txt && git add b.txt && git commit -qm b";
    const task = await dispatch([subject.background?.(wait) ?? say(""), say("Started it.")]);
    await until(async () => (await project.vx("logs", task.id)).stdout.includes("Started it."));
    await until(async () => (await task.status()).activity?.includes("background"));
    expect((await task.status()).status).toBe("running");

    (await task.camp()).write({ go: "" });

    expect((await task.settled("done")).work.commits).toBe(1);
  });
}
