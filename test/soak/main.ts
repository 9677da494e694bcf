import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { HarnessName } from "../support/harnesses.ts";
import { prepare } from "../support/prepare.ts";
import { exitOnSignals, World } from "../support/world.ts";
import { audit } from "./audit.ts";
import { FAULTS } from "./faults.ts";
import { openGround, Tally } from "./ground.ts";
import { Job } from "./job.ts";
import { Random } from "./random.ts";

const USAGE = `Usage: npm run soak -- [--short] [--tasks N] [--seed S] [--harness NAME]... [--fault NAME]...

Takes 500 tasks (--short: 20) through real harnesses and a scripted model while things break, each in turn:
${Object.keys(FAULTS).join(", ")}.
The seed fixes the tasks and the order of the faults, but not their timing. VX_TEST_KEEP=1 keeps the files.`;

/** One more than maxSoldiers, so that some tasks queue. */
const LANES = 5;

const { values: options } = parseArgs({
  options: {
    short: { type: "boolean" },
    tasks: { type: "string" },
    seed: { type: "string" },
    harness: { type: "string", multiple: true, default: ["opencode", "claude", "codex", "pi"] },
    fault: { type: "string", multiple: true, default: Object.keys(FAULTS) },
    help: { type: "boolean" },
  },
});
const tasks = Number(options.tasks ?? (options.short ? 20 : 500));
const seed = options.seed ?? (options.short ? "short" : randomBytes(4).toString("hex"));
if (options.help || !(tasks > 0) || options.fault.some((name) => !FAULTS[name])) {
  console.log(USAGE);
  process.exit(options.help ? 0 : 1);
}

exitOnSignals();
prepare();
const harnesses = options.harness as HarnessName[];
const world = await World.create({ harnesses: [...new Set(["opencode", ...harnesses] as const)] });
const ground = await openGround(world, harnesses);
const { jobs, violations } = ground;
const faults = new Tally();
const began = performance.now();
let decks = 0;

const note = (text: string) => console.log(`${((performance.now() - began) / 1000).toFixed(1).padStart(7)} s  ${text}`);
const over = () => jobs.filter((job) => job.isOver).length;
/** Even the shortest run goes on until it has met every fault. */
const hasMore = () => (jobs.length < tasks || decks === 0) && violations.length < 10;

async function runJobs() {
  while (hasMore()) {
    const job = new Job(ground, `job-${jobs.length + 1}-`, new Random(`${seed} job ${jobs.length}`));
    jobs.push(job);
    await job.run();
  }
}

/** Faults that come too thick leave no task a chance to reach its later steps, where they should strike too. */
async function lull(random: Random) {
  const goal = over() + (options.short ? 1 : 1 + random.below(6));
  const deadline = performance.now() + 15_000;
  while (over() < goal && hasMore() && performance.now() < deadline) await sleep(50);
  await sleep(random.below(1000));
}

async function breakThings() {
  for (; hasMore() && !(options.short && decks > 0); decks++) {
    for (const name of new Random(`${seed} deck ${decks}`).shuffle(options.fault)) {
      const random = new Random(`${seed} ${decks} ${name}`);
      await lull(random);
      for (let tries = 0; tries < 20 && hasMore(); tries++, await sleep(100)) {
        if (!(await FAULTS[name]?.(ground, random))) continue;
        faults.count(name);
        note(`${name} (${over()} tasks over)`);
        break;
      }
    }
  }
}

console.log(`Seed ${seed}: ${tasks} tasks on ${harnesses.join(", ")}.`);
await Promise.all([breakThings(), ...Array.from({ length: LANES }, runJobs)]);
violations.push(...(await audit(ground)));

note(`${jobs.length} tasks are over.`);
console.log(
  `Faults: ${faults}\nTasks settled as: ${ground.settlements}\nCommands were refused with: ${ground.refusals}`,
);
for (const violation of violations) console.log(`FAILED: ${violation}`);
if (violations.length === 0)
  console.log("No work or wake was lost, no wake doubled, no task stuck, and nothing left over.");
process.exit(violations.length === 0 ? 0 : 1);
