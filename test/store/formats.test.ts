import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { testWorld } from "../support/index.ts";

const fixture = join(import.meta.dirname, "../fixtures/format-1");
const files = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

// The fixture is the state that vx 0.1.0 stored while a scripted model worked, without its camps, under `/fixture`.
test("what format 1 stored opens whole", async () => {
  const world = await testWorld();
  // Its pull request was made on a stand-in, and must not be looked for anywhere else.
  world.uninstall("gh");
  const project = await world.project({ folder: "project", files: { "plan.md": "# Plan\n" } });
  project.write({ ".git/vx-project": "q3dzjcp7k92f\n" });
  for (const file of files(fixture)) {
    mkdirSync(dirname(join(world.vxHome, file)), { recursive: true, mode: 0o700 });
    writeFileSync(
      join(world.vxHome, file),
      readFileSync(join(fixture, file), "utf8").replaceAll("/fixture", world.root),
    );
  }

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
