import { join } from "node:path";
import { VxError } from "../base/error.ts";
import type { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { Camp } from "../camp/camp.ts";
import type { Camps } from "../camp/camps.ts";
import type { Commanders } from "../commander/commanders.ts";
import type { Configs } from "../config/configs.ts";
import type { Config } from "../config/schema.ts";
import type { Ledger } from "../cost/ledger.ts";
import type { LogEntry } from "../harness/events.ts";
import type { Harnesses } from "../harness/registry.ts";
import type { SoldierDriver } from "../harness/soldier.ts";
import { contextOf } from "../project/context.ts";
import type { Environments } from "../project/environments.ts";
import type { Projects } from "../project/projects.ts";
import type { Roster } from "../roster/roster.ts";
import type { Wakes } from "../wake/wakes.ts";
import type { TaskStore } from "./store.ts";
import type { Task } from "./task.ts";

export interface TaskDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  harnesses: Harnesses;
  camps: Camps;
  roster: Roster;
  ledger: Ledger;
  commanders: Commanders;
  wakes: Wakes;
}

/** What the parts of the task engine share. */
export interface TaskContext extends TaskDeps {
  store: TaskStore;
  logged: Listeners<[taskId: string, entry: LogEntry]>;
}

export function configOf(deps: TaskDeps, task: Task): Config {
  const { project, env } = contextOf(deps, task);
  return deps.configs.lastGood(project, env);
}

export function driverOf(deps: TaskDeps, task: Task, harness: string): Promise<SoldierDriver> {
  return deps.harnesses.driver(harness, configOf(deps, task).acp);
}

export function campOf(task: Task): Camp {
  if (task.camp) return task.camp;
  throw new VxError("no_camp", `Task ${task.id} has not started, so it has no camp.`, {
    hint: `See why with \`vx status ${task.id}\`.`,
  });
}

/** Holds a task's attachments and its soldiers' own files, until the task closes. */
export function taskDirectory(home: string, taskId: string): string {
  return join(home, "soldiers", taskId);
}

/** Of the latest soldier, unless `number` says which, counting from 1. */
export function soldierKey(task: Task, number = task.soldiers.length): string {
  return `${task.id}-${number}`;
}

/** Tells the ledger the latest soldier's total, which is harmless to repeat. */
export function recordSpending({ ledger }: TaskDeps, task: Task): void {
  const soldier = task.soldiers.at(-1);
  if (!soldier) return;
  const model = `${soldier.choice.harness}:${soldier.choice.model ?? soldier.model ?? "default"}`;
  ledger.record(
    { projectId: task.projectId, taskId: task.id, soldier: soldierKey(task), role: task.assignment.role, model },
    soldier.usage,
  );
}
