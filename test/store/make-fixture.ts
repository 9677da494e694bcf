// Writes test/fixtures/format-<FORMAT>: `npm run build && npx tsx test/store/make-fixture.ts`. A released format's
// fixture is never made again.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { FORMAT } from "../../src/store/format.ts";
import { scriptItem, settled, startTodo } from "../support/campaign.ts";
import { openCommander } from "../support/commander.ts";
import { GitHubStandIn } from "../support/github.ts";
import { commit, say, shell } from "../support/steps.ts";
import { exitOnSignals, World } from "../support/world.ts";

/** Repositories, and what only a running sentinel needs. */
const LEFT_OUT = /^(camps|mirrors|transfers|uploads|harnesses|cache|bin|run)\/|^sentinel|^web|\.(log|spare|sock)$/;

exitOnSignals();
const world = await World.create({ harnesses: ["opencode", "claude"] });
const github = await new GitHubStandIn(world).start();
await world.opencode.start();
const config = { harness: "opencode", checks: { test: "! grep -r broken *.txt" }, camp: { spares: 0 } };
const files = { "plan.md": "# Plan\n", ".gitignore": "lib/\n" };
const project = await world.project({ folder: "project", files, config, init: true });
await github.host(project);
const commander = await openCommander(project);

async function run(title, steps, ...flags) {
  const { id } = await project.json("dispatch", world.model.script(steps, { marker: title }).marker, ...flags);
  await project.json("wait", id);
  return id;
}

const review = { findings: [], filesRead: ["c.txt"], risk: "low", title: "Add c", summary: "Adds c." };
await project.json("land", await run("Write a", [commit({ "a.txt": "a" }), say("Added a.")], "--model", "mock/priced"));
await project.json("strike", await run("Write b", [commit({ "b.txt": "b" }), say("Added b.")]), "--discard");
await run("Find the store", [say("It is in store.ts.")], "--kind", "scout", "--harness", "claude");
await project.json(
  "ship",
  await run("Write c", [commit({ "c.txt": "c" }), say("Added c."), say(JSON.stringify(review))]),
);
const refused = await run("Write d", [shell("mkdir lib; echo x > lib/util.js"), commit({ "d.txt": "broken" })]);
await project.vx("ship", refused);
await settled(project, (await startTodo(project, scriptItem(world, 1).text)).id);
const asks = world.model.script([say("needs-decision: Which store?\n- Redis\n- Files")]);
await commander.woken((await commander.dispatch(asks.marker)).id);
await commander.idle();
await project.json("pending", "add", "Release today?");
await project.json("yolo", "on");
await project.json("forum", "plan.md", "--no-open");
await project.json("sentinel", "stop");

const fixture = join(import.meta.dirname, `../fixtures/format-${FORMAT}`);
rmSync(fixture, { recursive: true, force: true });
for (const entry of readdirSync(world.vxHome, { recursive: true, withFileTypes: true })) {
  const file = relative(world.vxHome, join(entry.parentPath, entry.name));
  if (!entry.isFile() || LEFT_OUT.test(file)) continue;
  mkdirSync(dirname(join(fixture, file)), { recursive: true });
  writeFileSync(join(fixture, file), readFileSync(join(world.vxHome, file), "utf8").replaceAll(world.root, "/fixture"));
}
process.exit();
