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
import type { Host } from "../host/host.ts";
import type { HarnessRef } from "../host/soldiers.ts";
import { contextOf } from "../project/context.ts";
import type { Environments } from "../project/environments.ts";
import type { Projects } from "../project/projects.ts";
import type { Yolo } from "../project/yolo.ts";
import type { Roster } from "../roster/roster.ts";
import type { Wakes } from "../wake/wakes.ts";
import type { TaskStore } from "./store.ts";
import type { Task } from "./task.ts";
import type { TaskCamps } from "./task-camps.ts";

export interface TaskDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  environments: Environments;
  yolo: Yolo;
  host: Host;
  camps: Camps;
  roster: Roster;
  ledger: Ledger;
  commanders: Commanders;
  wakes: Wakes;
}

/** What the parts of the task engine share. */
export interface TaskContext extends TaskDeps {
  store: TaskStore;
  taskCamps: TaskCamps;
  logged: Listeners<[taskId: string, entry: LogEntry]>;
}

export function configOf(deps: TaskDeps, task: Task): Config {
  const { project, env } = contextOf(deps, task);
  return deps.configs.lastGood(project, env);
}

export function harnessOf(deps: TaskDeps, task: Task, name: string): HarnessRef {
  return { name, acp: configOf(deps, task).acp };
}

/** Whether the harness's UI can show the task's soldier while vx drives it. */
export async function hasSharedUi(deps: TaskDeps, task: Task): Promise<boolean> {
  const { choice } = task.soldiers.at(-1) ?? task.assignment;
  return (await deps.host.describeHarness({ harness: harnessOf(deps, task, choice.harness) })).sharedUi;
}

export function campOf(task: Task): Camp {
  if (task.camp) return task.camp;
  throw new VxError("no_camp", `Task ${task.id} has not started, so it has no camp.`, {
    hint: `See why with \`vx status ${task.id}\`.`,
  });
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
