import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../../src/base/text.ts";
import { MODEL_KEY } from "../support/harnesses.ts";
import type { Ground } from "./ground.ts";

/** How long clean-up that follows the last command may take. */
const WIND_DOWN = 30_000;

/** What is wrong once every job is over. */
export async function audit(ground: Ground) {
  const findings = [
    ...(await eventually(() => leftovers(ground))),
    ...(await lostWork(ground)),
    ...doubledWakes(ground),
    ...leaks(ground),
  ];
  await ground.project.json("sentinel", "stop");
  await ground.world.opencode.stop();
  const survivors = await eventually(async () =>
    ground.world.processes().map(({ command }) => `process left over: ${oneLine(command, 200)}`),
  );
  return [...findings, ...survivors];
}

async function eventually(look: () => Promise<string[]>) {
  const deadline = performance.now() + WIND_DOWN;
  for (;;) {
    const findings = await look();
    if (findings.length === 0 || performance.now() > deadline) return findings;
    await sleep(500);
  }
}

async function leftovers({ project, world }: Ground) {
  const { tasks, heldWakes } = await project.json("status");
  const refs = (await project.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/vx/tasks")).split("\n");
  const camps = readdirSync(join(world.vxHome, "camps"), { withFileTypes: true })
    .filter(({ name }) => name !== "trash")
    .flatMap(({ name }) => readdirSync(join(world.vxHome, "camps", name)));
  const { pool } = await project.json("status", "--all");
  return [
    ...tasks.map((task: { id: string; status: string }) => `task left open: ${task.id} (${task.status})`),
    ...heldWakes.map(
      (wake: { headline: string; reason: string }) => `wake left held: ${wake.headline} (${wake.reason})`,
    ),
    ...refs.filter((line) => line !== "refs/heads/main").map((line) => `ref left over: ${line}`),
    ...(camps.length > pool.spares ? [`camps left over, beside ${pool.spares} spare: ${camps.join("; ")}`] : []),
    ...Object.keys(await world.opencode.api("GET", "/session/active")).map((id) => `session left running: ${id}`),
    ...[await project.git("status", "--porcelain")]
      .filter(Boolean)
      .map((changes) => `the checkout is not clean: ${changes}`),
  ];
}

async function lostWork({ project, jobs }: Ground) {
  const onMain = new Set((await project.git("ls-tree", "--name-only", "main")).split("\n"));
  const anywhere = new Set(
    (await project.git("log", "--all", "--format=", "--name-only", "--diff-filter=A", "-m")).split("\n"),
  );
  return jobs.flatMap((job) => {
    // Deleting a camp takes with it what is uncommitted, and a commit that vx has not fetched yet.
    const owed = job.suffered.has("camp deleted") ? job.committed : job.written;
    const place = job.fate === "land" ? onMain : anywhere;
    return [...owed]
      .filter((file) => !place.has(file) && !job.deleted.has(file))
      .map((file) => `work lost: ${file} of ${job}`);
  });
}

/** A job closes its task at the first wake that says it is done, and acts on every other before the next can be due. */
function doubledWakes({ jobs }: Ground) {
  return jobs.flatMap((job) => {
    const wakes = job.wakes();
    const isDoubled = wakes.length > job.rounds && new Set(wakes).size < wakes.length;
    return isDoubled ? `wake doubled: ${job} heard ${JSON.stringify(wakes)} in ${job.rounds} rounds` : [];
  });
}

function leaks({ world }: Ground) {
  const secrets = [MODEL_KEY, world.opencode.state.password];
  return readdirSync(world.vxHome, { recursive: true, encoding: "utf8" })
    .map((name) => join(world.vxHome, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .filter((path) => secrets.some((secret) => readFileSync(path).includes(secret)))
    .map((path) => `secret written to ${path}`);
}
