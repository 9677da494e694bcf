import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "../base/installation.ts";
import { count, oneLine } from "../base/text.ts";
import { type Check, fail, ok, warn } from "../harness/setup.ts";
import { DAMAGED_MARK } from "../store/records.ts";
import { type DoctorInput, reportOf, type SentinelReport } from "./input.ts";
import { damagedRecords, isYolo, orphanedCamps, storedProject, storedTasks } from "./stored.ts";

const LOW_ON_SPACE = 500e6;
const LISTED = 5;

export function checkState({ home }: DoctorInput): Check[] {
  const damaged = existsSync(home) ? damagedRecords(home) : [];
  if (damaged.length === 0) return [folder(home)];
  const detail = `Set aside as unreadable: ${some(damaged)}.`;
  const fix = damaged.every((path) => existsSync(`${path.slice(0, path.lastIndexOf(DAMAGED_MARK))}.json`))
    ? "vx went on from a spare copy, so just delete what was set aside."
    : "If you miss nothing, delete them. To restore one, stop the sentinel, fix it and give it back its .json name.";
  return [folder(home), warn("Damaged records", detail, fix)];
}

function folder(home: string): Check {
  const name = "State folder";
  let nearest = home;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  if (!isWritableFolder(nearest)) {
    return fail(name, `${nearest} is not a folder that vx can write to.`, "Make it one, or set VX_HOME to another.");
  }
  const { bavail, bsize } = statfsSync(nearest);
  if (bavail * bsize < LOW_ON_SPACE) {
    return warn(name, `${home} has only ${Math.floor((bavail * bsize) / 1e6)} MB free.`, "Free some space for camps.");
  }
  if (nearest === home && (statSync(home).mode & 0o077) !== 0) {
    return warn(name, `Other users can look into ${home}.`, "Give that folder mode 700.");
  }
  return ok(name, home);
}

export function checkSentinel({ sentinel, home }: DoctorInput): Check[] {
  const name = "Sentinel";
  if (!sentinel) {
    const watched = storedTasks(home).filter(({ state }) => ["queued", "running", "blocked"].includes(state.status));
    return watched.length > 0
      ? [warn(name, `It is not running, so nothing watches ${count(watched.length, "task")}.`, "Run `vx sentinel`.")]
      : [ok(name, "Not running; the next command starts it.")];
  }
  if ("problem" in sentinel) return [fail(name, sentinel.problem.message, sentinel.problem.hint)];
  if (sentinel.builtAt === build.builtAt)
    return [ok(name, `Running, pid ${sentinel.pid}. Log: ${join(home, "sentinel.log")}`)];
  return sentinel.builtAt < build.builtAt
    ? [warn(name, `It runs an older build of vx (${sentinel.version}).`, "Run `vx status`, which replaces it.")]
    : [
        warn(
          name,
          `It runs a newer build of vx (${sentinel.version}) than this one.`,
          "Update or remove this copy of vx.",
        ),
      ];
}

export function checkWork(input: DoctorInput): Check[] {
  const { home, checkout } = input;
  const project = checkout && storedProject(home, checkout);
  if (!project) return [];
  const orphans = orphanedCamps(home, project);
  return [
    ok("Yolo", isYolo(home, project) ? "On: missions that pass the checks land unasked." : "Off."),
    heldWakes(input, project.id),
    orphans.length === 0
      ? ok("Orphaned camps", "None.")
      : warn(
          "Orphaned camps",
          `No task owns ${some(orphans)}.`,
          "Save any work that you want from there, then delete its folder.",
        ),
  ];
}

function heldWakes(input: DoctorInput, projectId: string): Check {
  const name = "Held wakes";
  const held: SentinelReport["held"] =
    reportOf(input)?.held ??
    storedTasks(input.home)
      .filter((task) => task.projectId === projectId && task.owedWake && task.origin.commander)
      .map(({ id }) => ({ subject: id, reason: "the sentinel is not running" }));
  if (held.length === 0) return ok(name, "None.");
  const detail = some(held.map(({ subject, reason }) => `${subject} (${oneLine(reason, 200)})`));
  if (held.every(({ isAttended }) => isAttended)) return ok(name, `On their way: ${detail}.`);
  return warn(name, `${detail}.`, "Remove the cause, or have a commander take them with `vx sentinel drain`.");
}

function isWritableFolder(path: string): boolean {
  try {
    accessSync(path, constants.W_OK | constants.X_OK);
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function some(items: string[]): string {
  return items.slice(0, LISTED).join(", ") + (items.length > LISTED ? ` and ${items.length - LISTED} more` : "");
}
