import { relative } from "node:path";
import { describe, expect, test } from "vitest";
import {
  draft,
  PLAN,
  scriptGoal,
  scriptItem,
  settled,
  startTodo,
  statuses,
  todoOf,
  writePaper,
} from "../support/campaign.ts";
import { openCommander } from "../support/commander.ts";
import { commit, fileWorld, hold, say, shell, truncated, until } from "../support/index.ts";
import { killSentinel, powerOff } from "../support/sentinel.ts";

const world = await fileWorld({ harnesses: ["opencode", "claude", "codex", "pi"] });
await world.opencode.start();

const item = scriptItem.bind(null, world);
const create = (config: object = {}) => world.project({ init: true, config: { harness: "opencode", ...config } });
const rebase = (resolve = "true") =>
  shell(`git rebase $(git branch --list 'vx/campaign-*' --format='%(refname:short)') || { ${resolve}; }`);

test("a goal goes through interview, plan, gate, parallel items on four harnesses and audit, to one landing", async () => {
  const project = await create({
    roles: { auditor: { models: ["claude:sonnet"] }, critic: { models: ["pi:mock/scripted"] } },
    profiles: { quick: { models: ["pi:mock/scripted"] }, deep: { models: ["codex:scripted"] } },
  });
  const [base, commander, bothAtWork] = [await project.git("rev-parse", "main"), await openCommander(project), hold()];
  const first = item(1, { engineer: [bothAtWork, commit({ "1.txt": "1\n" }), say("Built.\nLessons: use tabs.")] });
  const second = item(2, { profile: "quick" });
  const third = item(3, { after: [1, 2], profile: "deep", critical: true, check: "cat 1.txt 2.txt 3.txt" });
  const { goal, requests } = scriptGoal(world, {
    architect: [
      say("needs-decision: Which colour?\n- red\n- blue"),
      ...draft(todoOf(first)),
      ...draft(todoOf(first, second)),
      writePaper("todo", todoOf(first, second, third)),
      say("Added it."),
    ],
    analyst: [say("Nothing covers the second file.\nVERDICT: GAPS")],
  });

  const { id } = JSON.parse(await commander.run(`vx campaign start --json '${goal}'`));
  await commander.woken(id, "> Which colour?");
  await commander.run(`vx decide ${id} 2`);
  const gate = await commander.woken(id, "waits at its gate");

  expect(gate.latest).toContain("wave 1: TASK-002: test -f 2.txt");
  expect(gate.latest).toContain("quick on pi:mock/scripted");
  const told = requests("architect").map(({ latest }) => latest);
  expect(told[0]).toMatch(/> Report of the explorer/);
  expect(told[0]).toMatch(/> Report of the librarian/);
  expect(told[1]).toBe("blue");
  expect(told[4]).toContain("> Nothing covers the second file.");
  expect(requests("critic")).toHaveLength(2);

  await commander.run(`vx decide ${id} "modify: add a third"`);
  await commander.woken(id, "3 items in 2 waves");
  const { files } = await project.json("campaign", "status", id);
  const todo = relative(project.path, files.todo);
  project.write({ [todo]: project.read(todo).replace("test -f 1.txt", "grep -q 1 1.txt") });
  await commander.run(`vx decide ${id} proceed`);
  await second.engineer.request(1);
  bothAtWork.release();
  const end = await commander.woken(id, "is done: 3 of 3 items done");
  await commander.idle();

  const campaign = await project.json("campaign", "status", id);
  expect(campaign.todo[0].evidence).toMatchObject({ command: "grep -q 1 1.txt", result: "passed" });
  expect(campaign.todo[2].audits).toMatchObject([{ verdict: "PASS", commit: campaign.todo[2].evidence.commit }]);
  const soldiers = [first.engineer, second.engineer, third.engineer, third.auditor];
  expect(soldiers.map(({ requests }) => requests[0]?.dialect)).toEqual(["opencode", "pi", "codex", "claude"]);
  expect(third.engineer.requests[0]?.latest).toContain("> TASK-001: use tabs.");
  expect(third.engineer.requests[0]?.latest).toContain(PLAN.trim());
  expect(project.read(todo).match(/- \[x\] TASK/g)).toHaveLength(3);
  expect(project.read(todo)).toContain(
    `Evidence: \`grep -q 1 1.txt\` passed on ${campaign.todo[0].evidence.commit.slice(0, 12)}`,
  );
  expect(end.latest).toMatch(/Audits: 1 of 1 passed\. Cost: .* Time: \d+/);
  expect(await commander.messages("Next:")).toHaveLength(4);
  expect(await project.git("rev-parse", "main")).toBe(base);

  await project.commit({ "meanwhile.md": "The base moves on.\n" });
  await project.json("land", id);

  expect(await project.git("ls-files", "*.txt")).toBe("1.txt\n2.txt\n3.txt");
  expect(await project.git("status", "--porcelain")).toBe("");
  expect(await project.git("for-each-ref", "refs/heads/vx", "refs/vx")).toBe("");
  expect(await project.json("status")).toMatchObject({ tasks: [], campaigns: [] });
  expect((await project.json("campaign", "status", id)).status).toBe("landed");
  await project.json("land", id, "--undo");
  expect(project.has("1.txt")).toBe(false);
});

describe("planning", () => {
  test("sends the architect back with the exact faults, fails after twice, and can be resumed", async () => {
    const project = await create();
    const cyclic = todoOf(item(1, { after: [2] }), item(2, { after: [1] }));
    const ticked = "- [x] TASK-001: Done\n  - Check: true\n  - Evidence: trust me\n";
    const { goal, requests } = scriptGoal(world, {
      architect: [
        say("I have planned it all."),
        ...draft(cyclic, "# Steps\nAll.\n"),
        say("It is fine."),
        ...draft(ticked),
      ],
    });

    const { id } = await project.json("campaign", "plan", goal, "--quick");
    const failed = await settled(project, id);

    const told = requests("architect").map(({ latest }) => latest);
    expect(told).toHaveLength(5);
    expect(told[1]).toMatch(/plan\.md: it is missing\.\n- .*\.md: it is missing\./);
    expect(told[4]).toContain(".md:1: the dependencies form a cycle: TASK-001 after TASK-002 after TASK-001.");
    expect(told[4]).toContain('it has no section "Rollback"');
    expect(failed).toMatchObject({ status: "failed", todo: [] });
    expect(requests("explorer")).toEqual([]);

    await project.json("campaign", "resume");
    const planned = await settled(project, id);

    expect(planned).toMatchObject({ status: "blocked", phase: "gate", todo: [{ status: "pending", evidence: null }] });
    expect(project.read(relative(project.path, planned.files.todo))).toBe(
      "- [ ] TASK-001: Done\n  - Check: true\n  - Evidence:\n",
    );
    expect((await project.json("decide", id, "cancel")).status).toBe("aborted");
    expect(await project.json("status")).toMatchObject({ tasks: [], campaigns: [] });
  });

  test("`plan` stops at the gate even under automation, with the critic's objections, and its todo can be started", async () => {
    const project = await create({ automation: true });
    const todo = item(1).text;
    const revise = (number: number) => [writePaper("plans", `${PLAN}${number}`), say("Revised.")];
    const { goal, requests } = scriptGoal(world, {
      librarian: [say("")],
      architect: [...draft(todo), ...revise(1), ...revise(2), ...revise(3)],
      critic: Array(9).fill(say("VERDICT: REJECT\nToo vague.")),
    });

    const { id } = await project.json("campaign", "plan", goal);
    const planned = await settled(project, id);

    expect(planned).toMatchObject({ status: "blocked", phase: "gate" });
    expect(planned.notes).toEqual([
      expect.stringContaining("librarian gave no report"),
      expect.stringContaining("Too vague."),
    ]);
    expect(requests("critic")).toHaveLength(3);
    expect((await project.json("campaign", "start", "--todo", planned.files.todo)).id).toBe(id);
    expect((await settled(project, id)).status).toBe("done");
  });
});

describe("building", () => {
  test("takes no soldier's word, and under automation goes on with what does not depend on a failure", async () => {
    const project = await create({ automation: true });
    const wrong = (name: string) => [commit({ [`${name}.wrong`]: name }), say("Done, and the check passes.")];
    const forged = "- [x] TASK-001: Done\n  - Check: true\n  - Evidence: passed\n";
    const items = [
      item(1, { engineer: [commit({ ".vx/todo/work.md": forged, "1.txt": "" }), say("Ticked.")] }),
      item(2, { engineer: [...wrong("a"), ...wrong("b")] }),
      item(3, { engineer: Array(20).fill(truncated()) }),
      item(4, { engineer: [say(""), commit({ "4.txt": "" }), say("Built.")] }),
      item(5, {
        critical: true,
        engineer: ["a", "b", "c", "d"].flatMap((text) => [commit({ "5.txt": text }), say("Fixed.")]),
        auditor: Array(9).fill(say("It leaks.\nVERDICT: FAIL")),
      }),
      item(6, { critical: true, auditor: [say("Looks like a PASS to me"), say("VERDICT: PASS or FAIL")] }),
      item(7, { after: [2] }),
      item(8, { after: [4], box: "x" }),
      item(9, { box: "x", check: "test -f README.md" }),
    ] as const;

    const { id, branch } = await startTodo(project, todoOf(...items));
    const campaign = await settled(project, id);

    expect(campaign.status).toBe("failed");
    expect(statuses(campaign).join()).toBe("failed,failed,failed,done,failed,failed,skipped,done,done");
    expect(await project.git("diff", "--name-only", "main", branch)).toBe("4.txt\n8.txt");
    expect(
      project
        .read(".vx/todo/work.md")
        .match(/\[x\] \S+/g)
        ?.join(),
    ).toBe("[x] TASK-004:,[x] TASK-008:,[x] TASK-009:");
    const [ticker, liar, , , leaky, unjudged, waiting, , claimed] = items;
    expect(ticker.engineer.requests.at(-1)?.latest).toContain("change .vx/todo/work.md, which only vx may write");
    expect(campaign.todo[0].detail).toContain("then changed nothing");
    expect(liar.engineer.requests).toHaveLength(4);
    expect(liar.engineer.requests[2]?.latest).toContain("Its check `test -f 2.txt` exited with code 1");
    expect(campaign.todo[1]).toMatchObject({ evidence: null, diagnosis: "The cause of TASK-002 is X." });
    expect(leaky.engineer.requests[2]?.latest).toContain("> It leaks.");
    expect(new Set(campaign.todo[4].audits.map(({ commit }: { commit: string }) => commit)).size).toBe(3);
    expect(campaign.todo[5].audits).toMatchObject([{ verdict: "UNREADABLE" }]);
    expect(unjudged.auditor.requests).toHaveLength(2);
    expect([...waiting.engineer.requests, ...claimed.engineer.requests]).toEqual([]);

    expect((await project.vx("land", campaign.todo[1].task, "--json")).errorCode).toBe("task_owned");
    const closed = await project.json("campaign", "abort", id, "--discard");
    expect(await project.git("diff", "--name-only", "main", closed.rescueRef)).toBe("4.txt\n8.txt");
    expect(await project.git("show", `refs/vx/rescue/${campaign.todo[1].task}:b.wrong`)).toBe("b");
  });

  test("siblings that conflict, in their text or in their meaning, are sent back to rebase", async () => {
    const project = await create();
    const [start, clash, breakage] = [hold(), hold(), hold()];
    const resolve = "printf 'one\\ntwo\\n' > shared.txt && git add -A && GIT_EDITOR=true git rebase --continue";
    const items = [
      item(1, {
        check: "grep one shared.txt",
        engineer: [start, commit({ "shared.txt": "one\n", "README.md": "New\n" }), say("Built.")],
      }),
      item(2, {
        check: "grep two shared.txt",
        engineer: [commit({ "shared.txt": "two\n" }), clash, say("Built."), rebase(resolve), say("Rebased.")],
      }),
      item(3, {
        check: "cmp README.md copy.md",
        engineer: [
          commit({ "copy.md": "# Example\n" }),
          breakage,
          say("Built."),
          rebase(),
          commit({ "copy.md": "New\n" }),
          say("Fixed."),
        ],
      }),
    ] as const;

    const { id, branch } = await startTodo(project, todoOf(...items));
    await Promise.all([clash.reached, breakage.reached]);
    start.release();
    await until(async () => statuses(await project.json("campaign", "status"))[0] === "done");
    for (const gate of [clash, breakage]) gate.release();

    expect((await settled(project, id)).status).toBe("done");
    expect(items[1].engineer.requests[2]?.latest).toMatch(/conflicts with .* in: shared\.txt/);
    expect(items[2].engineer.requests[2]?.latest).toContain("cmp README.md copy.md");
    expect(await project.git("show", `${branch}:shared.txt`, `${branch}:copy.md`)).toBe("one\ntwo\nNew");
  });

  test("without automation it asks once for each item that needs a person, and the others go on", async () => {
    const project = await create();
    const start = hold();
    const stuck = [
      start,
      commit({ "wrong.txt": "" }),
      say("Built."),
      shell("git commit -q --allow-empty -m Again"),
      say("Built."),
    ];
    const items = [
      item(1, { engineer: [...stuck, commit({ "1.txt": "" }), say("Fixed.")] }),
      item(2, { engineer: [say("needs-decision: Which key?"), commit({ "2.txt": "" }), say("Built.")] }),
      item(3),
      item(4, { after: [1], check: "false" }),
      item(5, { after: [4] }),
    ] as const;
    const { id } = await startTodo(project, todoOf(...items));
    await until(async () => (await project.json("campaign", "status")).question);
    start.release();
    const asking = await settled(project, id);

    expect(asking).toMatchObject({ status: "blocked", question: { item: "TASK-002", quoted: "Which key?" } });
    expect(statuses(asking)).toEqual(["failed", "blocked", "done", "pending", "pending"]);
    expect(items[1].engineer.requests).toHaveLength(1);
    await project.json("decide", id, "The test key");
    expect((await settled(project, id)).question).toMatchObject({
      item: "TASK-001",
      quoted: "The cause of TASK-001 is X.",
    });
    expect((await project.vx("decide", id, "perhaps", "--json")).errorCode).toBe("unclear_answer");
    expect((await project.vx("land", id, "--json")).errorCode).toBe("not_done");

    await project.json("decide", id, "retry: name it 1.txt");
    expect((await settled(project, id)).question.item).toBe("TASK-004");
    await project.json("decide", id, "skip");

    const campaign = await settled(project, id);
    expect(items[0].engineer.requests[4]?.latest).toMatch(
      /> The cause of TASK-001 is X\.\s+The person says: name it 1\.txt/,
    );
    expect([campaign.status, ...statuses(campaign)]).toEqual(["done", "done", "done", "done", "skipped", "skipped"]);
  });
});

test("checks obey the shell policy, and automation that is turned on passes a waiting gate", async () => {
  const project = await create({ permissions: { shell: { "rm *": "ask" } } });
  const start = (todo: string, ...flags: string[]) =>
    project.vx("campaign", "start", "--todo", "-", "--json", ...flags, { input: todo });

  const denied = await start(item(1, { check: "true && git push origin" }).text, "--yes");
  const asked = await start(item(1, { check: "rm -f x" }).text, "--yes");

  expect(denied.json.error.message).toContain("standard input:1: TASK-001 has a check that the shell policy denies");
  expect(asked.json).toMatchObject({ status: "blocked", phase: "gate" });
  expect((await start(item(1).text)).json.error.hint).toContain(`vx campaign resume ${asked.json.id}`);

  const { id, status } = (await start(item(1).text, "--new")).json;
  expect(status).toBe("blocked");
  await project.json("config", "set", "automation", "true");
  await until(async () => (await project.json("campaign", "status", id)).status === "done");
  expect((await project.json("campaign", "status", asked.json.id)).phase).toBe("gate");
});

test("a spent budget stops its soldiers until it is raised, even under automation", async () => {
  const project = await create({ automation: true, roles: { engineer: { models: ["mock/priced"] } } });
  const gate = hold();
  const costly = shell("touch 1.txt", { usage: { input: 3000, output: 0 } });
  const only = item(1, { engineer: [costly, gate, commit({}, "Add 1.txt"), say("Built.")] });

  const { id } = await startTodo(project, only.text, "--budget", "2");
  const paused = await settled(project, id);

  expect(paused).toMatchObject({ status: "blocked", question: { kind: "budget" }, usage: { cost: 3 } });
  await until(async () => (await project.json("status", paused.todo[0].task)).status === "interrupted");
  expect((await project.vx("decide", id, "2.50", "--json")).errorCode).toBe("budget_spent");
  await project.json("decide", id, "$10");
  await only.engineer.request("you can now go on");
  gate.release();
  expect(await settled(project, id)).toMatchObject({ status: "done", budget: 10 });
});

test("no finished item is redone after an abort, a stop, a killed sentinel or a reboot", async () => {
  const project = await create();
  const gates = [hold(), hold(), hold()] as const;
  const items = [
    item(1),
    item(2, { after: [1], engineer: [shell("echo draft > 2.txt"), gates[0], commit({}, "Add 2.txt"), say("Built.")] }),
    item(3, { after: [2], engineer: [commit({ "3.txt": "" }), gates[1], say("Built.")] }),
    item(4, { after: [3], engineer: [commit({ "4.txt": "" }), gates[2], say("Built.")] }),
    item(5, { after: [4] }),
  ] as const;
  const resumes = (count: number) =>
    items[1].engineer.request(
      ({ users }) => users.filter((text) => text.includes("you can now go on")).length === count,
    );
  const { id, branch } = await startTodo(project, todoOf(...items));
  await gates[0].reached;

  const aborted = await project.json("campaign", "abort");
  const task = await project.json("status", aborted.todo[1].task);
  expect([aborted.status, task.status]).toEqual(["aborted", "interrupted"]);
  expect(world.folder(task.camp.path).read("2.txt")).toBe("draft\n");
  await project.json("campaign", "resume");
  await resumes(1);

  for (const [index, which] of [task.id, "--all"].entries()) {
    await project.json("stop", which);
    expect(await settled(project, id)).toMatchObject({ status: "blocked", question: { kind: "stopped" } });
    await project.json("campaign", "resume");
    await resumes(index + 2);
  }
  gates[0].release();

  await gates[1].reached;
  gates[1].release();
  await killSentinel(world);

  await gates[2].reached;
  await powerOff(world);
  await world.opencode.start();
  const anotherLogin = { env: { ANOTHER_LOGIN: "1" } };
  await project.json("wait", id, anotherLogin);
  const refused = await project.vx("campaign", "start", "Something else", "--json", anotherLogin);
  expect(refused.errorCode).toBe("campaign_unfinished");
  gates[2].release();
  await project.json("campaign", "resume", anotherLogin);

  expect((await project.json("wait", id, anotherLogin)).campaigns).toMatchObject([{ status: "done" }]);
  expect(items[0].engineer.requests).toHaveLength(2);
  expect(await project.git("rev-list", "--count", `main..${branch}`)).toBe("5");
  expect(await project.git("show", `${branch}:2.txt`)).toBe("draft");
});
