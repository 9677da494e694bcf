import { basename, dirname, join } from "node:path";
import { maskFields } from "../base/secrets.ts";
import { renderTemplate } from "../base/template.ts";
import { campRef } from "../camp/camp.ts";
import type { Answer, LogEntry } from "../harness/events.ts";
import type { Launch, Message } from "../harness/soldier.ts";
import type { SoldierRef, SoldierReport } from "../host/soldiers.ts";
import { contextOf } from "../project/context.ts";
import { newId } from "../store/id.ts";
import { campOf, harnessOf, soldierKey, type TaskContext } from "./context.ts";
import type { Task } from "./task.ts";

interface Following {
  key: string;
  handle: string;
  /** For each folder of a skill or an attachment, where the host has it. */
  folders: Promise<Map<string, string>>;
}

/** The sentinel's handle on a task's present soldier, which the host runs. */
export class SoldierHandle {
  readonly #engine: TaskContext;
  #following: Following | undefined;

  constructor(engine: TaskContext) {
    this.#engine = engine;
  }

  /** Whether the task has a soldier that has not been ended for good. */
  exists(task: Task): boolean {
    if (task.soldiers.length === 0 || !task.camp) return false;
    return this.#following?.key === soldierKey(task) || this.#engine.store.keptLog(soldierKey(task)) === undefined;
  }

  /** The report with its secrets masked, or undefined if it is from a soldier that is no longer followed. */
  accept(task: Task, report: SoldierReport): SoldierReport | undefined {
    return report.handle === this.#following?.handle ? this.#masked(task, report) : undefined;
  }

  async watch(task: Task): Promise<void> {
    const soldier = await this.#ref(task);
    // Following a soldier must work even if its role's file has since been deleted.
    const instructions = await this.#instructions(task).catch(() => "");
    await this.#engine.host.watchSoldier({ soldier, instructions });
  }

  async prompt(task: Task, message: Message): Promise<void> {
    const { host } = this.#engine;
    const soldier = await this.#ref(task);
    const folders = await this.#follow(task).folders;
    const instructions = await this.#instructions(task);
    // A follow-up's images are not in one of the task's own folders.
    const uploaded = message.attachments.map(async (path) => {
      const folder = folders.get(dirname(path));
      return folder ? [join(folder, basename(path))] : host.upload(task.id, [path]);
    });
    const attachments = (await Promise.all(uploaded)).flat();
    await host.promptSoldier({ soldier, instructions, message: { ...message, attachments } });
  }

  async answer(task: Task, askId: string, answer: Answer): Promise<void> {
    await this.#engine.host.answerSoldier({ soldier: await this.#ref(task), askId, answer });
  }

  async attach(task: Task): Promise<Launch> {
    const { host } = this.#engine;
    return host.inTerminal(await host.attachSoldier({ soldier: await this.#ref(task) }));
  }

  /** Tells a soldier that is being followed of its caller's environment, which a restart may have lost for a while. */
  async update(task: Task): Promise<void> {
    if (this.#following) await this.#engine.host.updateSoldier({ soldier: await this.#ref(task) });
  }

  /** Ends the turn and all that the soldier started. The session can be resumed. */
  async stop(task: Task): Promise<void> {
    if (this.exists(task)) await this.#engine.host.stopSoldier({ soldier: await this.#ref(task) });
  }

  async release(task: Task): Promise<void> {
    if (this.#following) await this.#engine.host.releaseSoldier({ soldier: await this.#ref(task) });
  }

  /** Ends the soldier for good, and keeps its log. */
  async end(task: Task): Promise<void> {
    if (!this.exists(task)) return;
    const log = await this.#engine.host.endSoldier({ soldier: await this.#ref(task) });
    this.#engine.store.keepLog(soldierKey(task), this.#masked(task, log));
    this.forget();
  }

  /** Stops following the soldier, and leaves it running. */
  forget(): void {
    const handle = this.#following?.handle;
    this.#following = undefined;
    // A worker that has gone follows nobody.
    if (handle) this.#engine.host.forgetSoldier({ handle }).catch(() => {});
  }

  /** All that the task's soldiers said and did, oldest first. */
  async log(task: Task): Promise<LogEntry[]> {
    const live = this.exists(task) ? await this.#engine.host.readSoldierLog({ soldier: await this.#ref(task) }) : [];
    return [...keptLogs(this.#engine, task), ...this.#masked(task, live)];
  }

  async #instructions(task: Task): Promise<string> {
    const folders = await this.#follow(task).folders;
    const skills = task.assignment.skills.map((skill) => ({ ...skill, shownPath: folders.get(skill.path) }));
    return renderTemplate("soldier/rules", {
      ...campOf(task),
      mission: task.assignment.kind === "mission",
      instructions: this.#engine.roster.instructions({ ...task.assignment, skills }, contextOf(this.#engine, task)),
    });
  }

  #follow(task: Task): Following {
    const key = soldierKey(task);
    if (this.#following?.key === key) return this.#following;
    this.forget();
    const paths = [...new Set([...task.assignment.skills.map(({ path }) => path), ...task.attachments.map(dirname)])];
    const folders = this.#engine.host
      .upload(task.id, paths)
      .then((uploaded) => new Map(paths.map((path, index) => [path, uploaded[index] ?? path])));
    const following = { key, handle: newId(12), folders };
    folders.catch(() => this.#following === following && this.forget());
    this.#following = following;
    return following;
  }

  async #ref(task: Task): Promise<SoldierRef> {
    const engine = this.#engine;
    const { handle, folders } = this.#follow(task);
    const readable = [...(await folders).values()];
    const latest = engine.store.find(task.id) ?? task;
    const { assignment } = task;
    const { choice } = task.soldiers.at(-1) ?? assignment;
    const context = contextOf(engine, latest);
    const { root, gitDir, commonDir } = context.project;
    return {
      handle,
      number: task.soldiers.length,
      title: task.title,
      harness: harnessOf(engine, task, choice.harness),
      camp: campRef(context, task.id, latest.camp ?? campOf(task)),
      checkout: { root, mainRoot: gitDir === commonDir ? root : commonDir.replace(/\/\.git$/, "") },
      model: choice.model,
      effort: choice.effort,
      temperature: assignment.temperature,
      policy: assignment.policy,
      readable,
      pathVariables: task.origin.pathVariables,
      env: engine.environments.lookUp(latest.origin) ?? null,
    };
  }

  /** What a soldier reports goes into records and wakes, and a provider's error or a careless command can hold a key. */
  #masked<Value>(task: Task, value: Value): Value {
    return maskFields(value, ["text", "message", "reason"], this.#engine.environments.lookUpOrPaths(task.origin));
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
