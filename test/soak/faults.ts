import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../support/processes.ts";
import { sentinelPid } from "../support/sentinel.ts";
import { until } from "../support/until.ts";
import type { Ground } from "./ground.ts";
import type { Random } from "./random.ts";

/** Does its damage and, where a person would, makes it good again. False if there was nothing to hit. */
type Fault = (ground: Ground, random: Random) => boolean | Promise<boolean>;

const HOUR = 3_600_000;

function signalSentinel({ world }: Ground, name: NodeJS.Signals) {
  const pid = sentinelPid(world);
  return pid !== undefined && signal(pid, name);
}

async function restartService({ world }: Ground, end: () => Promise<unknown>, random: Random) {
  await end();
  await sleep(random.below(1500));
  // A dispatch may be starting it at the same moment.
  await until(async () => (await world.run("opencode", ["service", "start"])).code === 0);
  return true;
}

const working = ({ jobs }: Ground) => jobs.filter((job) => job.camp !== undefined);

export const FAULTS: Record<string, Fault> = {
  "sentinel killed": (ground) => signalSentinel(ground, "SIGKILL"),

  "event stream dropped": (ground) => signalSentinel(ground, "SIGWINCH"),

  "service killed": (ground, random) => restartService(ground, () => ground.world.opencode.kill(), random),

  "service stopped": (ground, random) =>
    restartService(ground, () => ground.world.run("opencode", ["service", "stop"]), random),

  "soldier killed": ({ world }, random) => {
    const victim = random.pick(
      world.processes().filter(({ command }) => /^(\S*\/)?(claude(\.exe)?|codex|pi)( |$)/.test(command)),
    );
    return victim !== undefined && signal(victim.pid, "SIGKILL");
  },

  "disk full": async ({ control }, random) => {
    control.write({ full: "" });
    await sleep(200 + random.below(2000));
    rmSync(join(control.path, "full"));
    return true;
  },

  "record damaged": (ground, random) => {
    const job = random.pick(working(ground));
    const record = join(ground.world.vxHome, "tasks", `${job?.id}.json`);
    // A running sentinel has the record in memory, and would only write it again.
    if (!job || !existsSync(record) || !signalSentinel(ground, "SIGSTOP")) return false;
    job.suffered.add("record damaged");
    if (existsSync(record)) truncateSync(record, random.below(500));
    return signalSentinel(ground, "SIGKILL");
  },

  "camp deleted": async (ground, random) => {
    const job = random.pick(working(ground));
    if (!job?.camp) return false;
    const { camp } = job;
    const fetched = await ground.project.run("git", ["log", "--format=", "--name-only", `--branches=vx/${job.id}*`]);
    job.loseCamp(fetched.stdout.split("\n"));
    rmSync(camp, { recursive: true, force: true, maxRetries: 5 });
    return true;
  },

  "laptop asleep": async ({ world, control }, random) => {
    const frozen = world.processes().filter(({ pid }) => signal(pid, "SIGSTOP"));
    control.write({ "clock.new": String(Number(control.read("clock")) + (1 + random.below(12)) * HOUR) });
    renameSync(join(control.path, "clock.new"), join(control.path, "clock"));
    await sleep(500);
    for (const { pid } of frozen) signal(pid, "SIGCONT");
    return true;
  },

  "vx replaced": (ground) => {
    const dist = join(ground.installed, "dist");
    const next = `${dist}.new`;
    const { builtAt } = JSON.parse(readFileSync(join(dist, "build.json"), "utf8"));
    cpSync(dist, next, { recursive: true });
    for (const file of readdirSync(next).filter((name) => /\.(cjs|mjs|json)$/.test(name))) {
      writeFileSync(
        join(next, file),
        readFileSync(join(next, file), "utf8").replaceAll(`${builtAt}`, `${builtAt + 1}`),
      );
    }
    ground.installs++;
    rmSync(dist, { recursive: true });
    renameSync(next, dist);
    ground.installs++;
    return true;
  },
};
