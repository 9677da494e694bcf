import { dirname, join } from "node:path";
import { TASK_VARIABLE } from "../base/environment.ts";
import { maskFields } from "../base/secrets.ts";
import { renderTemplate } from "../base/template.ts";
import type { LogEntry, SoldierEvent } from "../harness/events.ts";
import type { Soldier, SoldierSpec } from "../harness/soldier.ts";
import { endMarkedProcesses } from "../process/end.ts";
import { contextOf } from "../project/context.ts";
import { campOf, driverOf, soldierKey, type TaskContext, taskDirectory } from "./context.ts";
import type { Task } from "./task.ts";

/** A task's line to its present soldier. */
export class SoldierHandle {
  readonly #engine: TaskContext;
  readonly #report: (event: SoldierEvent) => void;
  #line: { key: string; soldier: Soldier } | undefined;

  constructor(engine: TaskContext, report: (event: SoldierEvent) => void) {
    this.#engine = engine;
    this.#report = report;
  }

  /** The task's latest soldier. Opening it starts nothing. */
  async soldier(task: Task): Promise<Soldier> {
    const key = soldierKey(task);
    const { choice } = task.soldiers.at(-1) ?? task.assignment;
    const driver = await driverOf(this.#engine, task, choice.harness);
    if (this.#line?.key === key) return this.#line.soldier;
    this.forget();
    const soldier: Soldier = driver.open(this.#spec(task), (event) => {
      if (this.#line?.soldier === soldier) this.#report(this.#masked(task, event));
    });
    this.#line = { key, soldier };
    return soldier;
  }

  /** Whether the task's latest soldier has yet to be retired. */
  isManned(task: Task): boolean {
    if (task.soldiers.length === 0 || !task.camp) return false;
    return this.#line?.key === soldierKey(task) || this.#engine.store.keptLog(soldierKey(task)) === undefined;
  }

  /** Ends the turn and all that the soldier started. The session can be resumed. */
  async halt(task: Task): Promise<void> {
    if (!this.isManned(task)) return;
    await this.#tolerate(task, "interrupt", (soldier) => soldier.interrupt());
    await this.#tolerate(task, "release", (soldier) => soldier.release());
    await endMarkedProcesses(TASK_VARIABLE, task.id);
  }

  async release(task: Task): Promise<void> {
    if (this.#line) await this.#tolerate(task, "release", (soldier) => soldier.release());
  }

  /** Ends the soldier for good, and keeps its log. */
  async retire(task: Task): Promise<void> {
    if (!this.isManned(task)) return;
    const log = await this.#tolerate(task, "read the log of", (soldier) => soldier.log());
    await this.#tolerate(task, "end", (soldier) => soldier.end());
    await endMarkedProcesses(TASK_VARIABLE, task.id);
    this.#engine.store.keepLog(soldierKey(task), this.#masked(task, log ?? []));
    this.forget();
  }

  forget(): void {
    this.#line?.soldier.forget();
    this.#line = undefined;
  }

  /** All that the task's soldiers said and did, oldest first. */
  async log(task: Task): Promise<LogEntry[]> {
    const live = this.isManned(task) ? await (await this.soldier(task)).log() : [];
    return [...keptLogs(this.#engine, task), ...this.#masked(task, live)];
  }

  /** A harness that is gone or broken must not keep a task from being stopped or struck. */
  async #tolerate<Result>(
    task: Task,
    verb: string,
    act: (soldier: Soldier) => Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      return await act(await this.soldier(task));
    } catch (error) {
      this.#engine.log.problem(`Could not ${verb} the soldier of task ${task.id}`, error);
      return undefined;
    }
  }

  /** What a soldier reports goes into records and wakes, and a provider's error or a careless command can hold a key. */
  #masked<Value>(task: Task, value: Value): Value {
    return maskFields(value, ["text", "message", "reason"], this.#engine.environments.atLeastPlaces(task.origin));
  }

  #spec(task: Task): SoldierSpec {
    const engine = this.#engine;
    const { assignment } = task;
    const { choice } = task.soldiers.at(-1) ?? assignment;
    const camp = campOf(task);
    const context = contextOf(engine, task);
    return {
      key: soldierKey(task),
      title: task.title,
      stateDirectory: join(taskDirectory(engine.home, task.id), String(task.soldiers.length)),
      camp: { path: camp.path, gitDir: camp.gitDir, commonDir: context.project.commonDir },
      model: choice.model,
      effort: choice.effort,
      temperature: assignment.temperature,
      // Read on use: following a soldier must work even if its role's file has since been deleted.
      get instructions(): string {
        const instructions = engine.roster.instructions(assignment, context);
        return renderTemplate("soldier/rules", { ...camp, mission: assignment.kind === "mission", instructions });
      },
      policy: assignment.policy,
      readable: [...new Set([...assignment.skills.map((skill) => skill.path), ...task.attachments.map(dirname)])],
      places: task.origin.places,
      environment: () => {
        const env = engine.environments.lookUp((engine.store.get(task.id) ?? task).origin);
        return env && { ...env, [TASK_VARIABLE]: task.id, VX_PORT: String(camp.port) };
      },
    };
  }
}

export function keptLogs({ store }: TaskContext, task: Task): LogEntry[] {
  return task.soldiers.flatMap((soldier, index) => {
    const entries = store.keptLog(soldierKey(task, index + 1)) ?? [];
    if (soldier.relieved === null) return entries;
    const at = entries.at(-1)?.at ?? task.changedAt;
    return [...entries, { at, kind: "note", text: `The soldier was relieved: ${soldier.relieved}.` }];
  });
}
