import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { testWorld } from "../support/index.ts";

const files = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

/** A fixture is the state that vx stored while a scripted model worked, without its camps, under `/fixture`. */
async function openFixture(format: number) {
  const fixture = join(import.meta.dirname, `../fixtures/format-${format}`);
  const world = await testWorld();
  // Its pull request was made on a stand-in, and must not be looked for anywhere else.
  world.uninstall("gh");
  const project = await world.project({ folder: "project", files: { "plan.md": "# Plan\n" } });
  const idIn = (folder: string) => basename(readdirSync(join(fixture, folder))[0], ".json");
  project.write({ ".git/vx-project": `${idIn("projects")}\n` });
  for (const file of files(fixture)) {
    mkdirSync(dirname(join(world.vxHome, file)), { recursive: true, mode: 0o700 });
    writeFileSync(
      join(world.vxHome, file),
      readFileSync(join(fixture, file), "utf8").replaceAll("/fixture", world.root),
    );
  }
  return { world, project, idIn };
}

test("what format 1 stored opens whole", async () => {
  const { world, project } = await openFixture(1);

  const { tasks, warnings } = await project.json("status", "--all");

  expect(warnings).toEqual([]);
  expect(tasks).toMatchObject([
    { id: "s4k58rfv", status: "landed", result: "Added a.", usage: { tokens: 220, cost: expect.closeTo(0.22) } },
    { id: "9866h4nt", status: "struck", rescueRef: "refs/vx/rescue/9866h4nt" },
    { id: "jv5stxdd", status: "done", kind: "scout", harness: "claude", result: "It is in store.ts." },
    { id: "vft6k3sk", status: "shipped", pullRequest: "https://github.com/acme/app-1/pull/1" },
    { id: "fq8bb63g", status: "struck", role: "reviewer" },
    { id: "786f2q4s", status: "blocked", question: { text: "Which store?", options: ["Redis", "Files"] } },
    { id: "k83qvn69", status: "landed", owner: { kind: "campaign", id: "87qdpnpn" } },
  ]);
  expect((await project.vx("logs", "s4k58rfv")).stdout).toContain("Added a.");
  expect((await project.vx("logs", "jv5stxdd")).stdout).toContain("It is in store.ts.");
  expect(await project.json("campaign", "status", "87qdpnpn")).toMatchObject({
    status: "done",
    todo: [{ id: "TASK-001", status: "done" }],
  });
  expect((await project.vx("pending", "list")).stdout).toContain("Release today?");
  expect((await project.json("yolo")).yolo).toBe(true);
  expect((await project.json("cost", "--days", "3660")).total.tokens).toBe(1320);
  await project.json("forum", "end", "rf79fcgr");
  expect(files(world.vxHome).filter((file) => file.includes(".damaged-"))).toEqual([]);
});

test("what format 2 stored opens whole", async () => {
  const { world, project, idIn } = await openFixture(2);

  const { tasks, warnings } = await project.json("status", "--all");

  expect(warnings).toEqual([]);
  expect(tasks).toMatchObject([
    { title: "Write a", status: "landed", result: "Added a.", usage: { tokens: 220, cost: expect.closeTo(0.22) } },
    { title: "Write b", status: "struck", rescueRef: `refs/vx/rescue/${tasks[1].id}` },
    { status: "done", kind: "scout", harness: "claude", result: "It is in store.ts." },
    { status: "shipped", delivery: { state: "shipped" }, pullRequest: "https://github.com/acme/app-1/pull/1" },
    { status: "struck", role: "reviewer" },
    { status: "done", ignoredFiles: ["lib/util.js"], delivery: { state: "refused" } },
    { status: "landed", owner: { kind: "campaign", id: idIn("campaigns") } },
    { status: "blocked", question: { text: "Which store?", options: ["Redis", "Files"] } },
  ]);
  expect((await project.vx("logs", tasks[0].id)).stdout).toContain("Added a.");
  expect((await project.vx("logs", tasks[2].id)).stdout).toContain("It is in store.ts.");
  expect(await project.json("campaign", "status", idIn("campaigns"))).toMatchObject({
    status: "done",
    todo: [{ id: "TASK-001", status: "done" }],
  });
  expect((await project.vx("pending", "list")).stdout).toContain("Release today?");
  expect((await project.json("yolo")).yolo).toBe(true);
  expect((await project.json("cost", "--days", "3660")).total.tokens).toBe(
    tasks.reduce((total, { usage }) => total + usage.tokens, 0),
  );
  await project.json("forum", "end", idIn("forums"));
  expect(files(world.vxHome).filter((file) => file.includes(".damaged-"))).toEqual([]);
});
