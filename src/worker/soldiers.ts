import { existsSync, type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { TASK_VARIABLE } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import type { LogEntry, SoldierEvent } from "../harness/events.ts";
import type { Message, Soldier, SoldierSpec } from "../harness/soldier.ts";
import type { SoldierRef, SoldierReport } from "../host/soldiers.ts";
import { endMarkedProcesses } from "../process/end.ts";
import { unlessMissing } from "../store/files.ts";
import type { Inspector } from "./camp/inspector.ts";
import type { CampRecords } from "./camp/records.ts";
import { gitFolder } from "./camp/repository.ts";
import type { Drivers } from "./drivers.ts";

interface SoldiersDeps {
  home: string;
  log: Log;
  drivers: Drivers;
  records: CampRecords;
  inspector: Inspector;
  report(report: SoldierReport): void;
}

/** What the sentinel last said of a soldier, which the adapter reads whenever it needs to. */
interface Latest {
  ref: SoldierRef;
  instructions: string;
  /** The tip of the task's branch when that was last reported. */
  tip: string | undefined;
  gitWatcher?: FSWatcher;
}

export function soldiersFolder(home: string, task: string): string {
  return join(home, "soldiers", task);
}

/** The soldiers that this worker follows, by the sentinel's handles. */
export class Soldiers {
  readonly #deps: SoldiersDeps;
  readonly #open = new Map<string, { latest: Latest; soldier: Promise<Soldier> }>();

  constructor(deps: SoldiersDeps) {
    this.#deps = deps;
  }

  /** Opening one starts nothing. */
  open(ref: SoldierRef): Promise<Soldier> {
    return this.#entry(ref).soldier;
  }

  async watch(ref: SoldierRef, instructions: string): Promise<void> {
    const { latest, soldier } = this.#entry(ref);
    latest.instructions = instructions;
    this.#watchCommits(latest);
    await (await soldier).watch();
  }

  async prompt(ref: SoldierRef, instructions: string, message: Message): Promise<void> {
    const { latest, soldier } = this.#entry(ref);
    latest.instructions = instructions;
    await (await soldier).prompt(message);
    this.#watchCommits(latest);
  }

  async stop(ref: SoldierRef): Promise<void> {
    await this.#tolerate(ref, "interrupt", (soldier) => soldier.interrupt());
    await this.release(ref);
    await endMarkedProcesses(TASK_VARIABLE, ref.camp.task);
  }

  async release(ref: SoldierRef): Promise<void> {
    this.#open.get(ref.handle)?.latest.gitWatcher?.close();
    await this.#tolerate(ref, "release", (soldier) => soldier.release());
  }

  async end(ref: SoldierRef): Promise<LogEntry[]> {
    const log = await this.#tolerate(ref, "read the log of", (soldier) => soldier.log());
    await this.#tolerate(ref, "end", (soldier) => soldier.end());
    await endMarkedProcesses(TASK_VARIABLE, ref.camp.task);
    return log ?? [];
  }

  async forget(handle: string): Promise<void> {
    const entry = this.#open.get(handle);
    this.#open.delete(handle);
    entry?.latest.gitWatcher?.close();
    (await entry?.soldier.catch(() => undefined))?.forget();
  }

  #entry(ref: SoldierRef): { latest: Latest; soldier: Promise<Soldier> } {
    const known = this.#open.get(ref.handle);
    if (known) {
      known.latest.ref = ref;
      return known;
    }
    const latest: Latest = { ref, instructions: "", tip: ref.camp.baseCommit };
    const soldier = this.#deps.drivers
      .get(ref.harness)
      .then((driver) => driver.open(this.#spec(latest), (event) => this.#onEvent(latest, event)));
    this.#open.set(ref.handle, { latest, soldier });
    soldier.catch(() => this.#open.delete(ref.handle));
    return { latest, soldier };
  }

  #spec(latest: Latest): SoldierSpec {
    const { title, checkout, model, effort, temperature, policy, readable, pathVariables, camp, number } = latest.ref;
    return {
      key: `${camp.task}-${number}`,
      stateDirectory: join(soldiersFolder(this.#deps.home, camp.task), String(number)),
      camp: { path: this.#deps.records.pathOf(camp) },
      ...{ title, checkout, model, effort, temperature, policy, readable, pathVariables },
      get instructions(): string {
        return latest.instructions;
      },
      environment() {
        const { env } = latest.ref;
        return env ? { ...env, [TASK_VARIABLE]: camp.task, VX_PORT: String(camp.port) } : undefined;
      },
    };
  }

  #onEvent(latest: Latest, event: SoldierEvent): void {
    const { report, records } = this.#deps;
    const { handle, camp } = latest.ref;
    const from = { task: camp.task, handle };
    report({ ...from, type: "soldier", event });
    // Every tool fails in a deleted camp, and a model may try again for ever without ending its turn.
    if (event.type === "log" && event.entry.kind === "tool" && !existsSync(gitFolder(records.pathOf(camp)))) {
      report({ ...from, type: "camp_deleted" });
    }
    if (event.type === "working" && !event.inTool && !event.background) this.#reportCommits(latest);
  }

  /**
   * Some harnesses say nothing between a tool's end and the model's next words, which can be minutes apart. git locks
   * HEAD for each commit, so the top of its folder shows them all.
   */
  #watchCommits(latest: Latest): void {
    latest.gitWatcher?.close();
    const { camp } = latest.ref;
    const failed = (error: unknown): void =>
      this.#deps.log.problem(`Could not watch the camp of task ${camp.task}`, error);
    try {
      const folder = gitFolder(this.#deps.records.pathOf(camp));
      const watcher = unlessMissing(() => watch(folder, { persistent: false }, () => this.#reportCommits(latest)));
      latest.gitWatcher = watcher?.on("error", failed);
    } catch (error) {
      // The soldier's events still bring its commits, only later.
      failed(error);
    }
    this.#reportCommits(latest);
  }

  #reportCommits(latest: Latest): void {
    const { handle, camp } = latest.ref;
    const tip = this.#deps.inspector.readAhead(camp);
    if (tip && tip !== latest.tip) this.#deps.report({ task: camp.task, handle, type: "committed" });
    latest.tip = tip;
  }

  /** A harness that is gone or broken must not keep a task from being stopped or struck. */
  async #tolerate<Result>(
    ref: SoldierRef,
    verb: string,
    act: (soldier: Soldier) => Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      return await act(await this.open(ref));
    } catch (error) {
      this.#deps.log.problem(`Could not ${verb} the soldier of task ${ref.camp.task}`, error);
      return undefined;
    }
  }
}
