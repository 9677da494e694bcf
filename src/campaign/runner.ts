import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { globalFolder } from "../config/sources.ts";
import { Runner } from "../machine/runner.ts";
import { contextOf } from "../project/context.ts";
import type { Notice } from "../wake/owed-wake.ts";
import { type Campaign, countItems } from "./campaign.ts";
import { type CampaignDeps, conditionsOf } from "./context.ts";
import { type Job, jobsOf } from "./jobs.ts";
import type { JobEvent } from "./machine.ts";
import { TodoWriter } from "./plan-files.ts";
import { perform } from "./run-job.ts";
import { statusOf } from "./status.ts";
import type { CampaignStore } from "./store.ts";
import { widestWave } from "./todo/graph.ts";

/** Each may hold a copy of the project's dependencies. */
const MAX_READY_CAMPS = 8;
/** An editor saves in several steps, and the file may be empty between them. */
const CONFIG_SETTLE = 25;

/** Does what one campaign's record says is due, and keeps its todo file in step. */
export class CampaignRunner extends Runner {
  readonly #deps: CampaignDeps;
  readonly #store: CampaignStore;
  readonly #id: string;
  readonly #running = new Map<string, AbortController>();
  readonly #todoWriter = new TodoWriter();
  #writtenFor: string | undefined;
  #pendingWrite: NodeJS.Immediate | undefined;
  #hasForecast = false;
  #watchers: FSWatcher[] | undefined;

  constructor(deps: CampaignDeps, store: CampaignStore, id: string) {
    super(`Campaign ${id}`, deps.log);
    this.#deps = deps;
    this.#store = store;
    this.#id = id;
  }

  /** Called after each change to the record. */
  follow(campaign: Campaign): void {
    const due = new Map(jobsOf(campaign).map((job) => [job.key, job]));
    for (const [key, controller] of this.#running) {
      if (due.has(key)) continue;
      this.#running.delete(key);
      this.cancelRetry(key);
      controller.abort();
    }
    for (const job of due.values()) if (!this.#running.has(job.key)) this.#start(job);
    // While it runs, the next items go first, and a batch of merges takes one write.
    if (statusOf(campaign) !== "running") this.#writeTodo(campaign);
    else this.#pendingWrite ??= setImmediate(() => this.#writeTodo(this.#store.get(this.#id)));
    this.#forecast(campaign);
    this.#watchAutomation(campaign);
  }

  protected announce(notice: Notice): void {
    if (!this.#store.get(this.#id).ending) this.#store.apply(this.#id, { type: "announced", notice });
  }

  #start(job: Job): void {
    const controller = new AbortController();
    const { signal } = controller;
    this.#running.set(job.key, controller);
    this.inLane(job.lane, () => (signal.aborted ? undefined : this.#run(job, signal))).catch((error) => {
      if (!signal.aborted) this.retryLater(job.key, error, () => this.#start(job));
    });
  }

  async #run(job: Job, signal: AbortSignal): Promise<void> {
    const emit = (event: JobEvent): void => {
      // A job that was called off has nothing to report, unless its merge went through all the same.
      if (!signal.aborted || (event.type === "merged" && event.merge.result === "merged"))
        this.#store.apply(this.#id, event);
    };
    emit(await perform(job, { deps: this.#deps, campaign: this.#store.get(this.#id), signal, emit }));
    if (!signal.aborted) throw new Error("The job is still due after it has ended.");
  }

  #writeTodo(campaign: Campaign): void {
    clearImmediate(this.#pendingWrite);
    this.#pendingWrite = undefined;
    const state = `${countItems(campaign, "done")} ${countItems(campaign, "stuck")} ${campaign.ending?.at}`;
    if (campaign.phase.name !== "building" || state === this.#writtenFor) return;
    this.#writtenFor = state;
    try {
      this.#todoWriter.update(contextOf(this.#deps, campaign).project.root, campaign);
    } catch (error) {
      this.#deps.log.problem(`Could not write the todo of campaign ${this.#id}`, error);
    }
  }

  /** Camps that are made while the models think serve the next wave. */
  #forecast(campaign: Campaign): void {
    const { phase, ending, items, projectId } = campaign;
    const isBuilding = phase.name === "building" && !ending;
    if (isBuilding === this.#hasForecast) return;
    this.#hasForecast = isBuilding;
    const camps = Math.min(widestWave(items), conditionsOf(this.#deps, campaign, 0).maxSoldiers, MAX_READY_CAMPS);
    this.#deps.camps.spares.forecast(projectId, this.#id, isBuilding ? camps : 0);
  }

  /** Turning `automation` on answers a gate or a failure that is already waiting. */
  #watchAutomation(campaign: Campaign): void {
    const isWaiting = !campaign.ending && (campaign.phase.name === "gate" || countItems(campaign, "stuck") > 0);
    if (isWaiting === (this.#watchers !== undefined)) return;
    for (const watcher of this.#watchers ?? []) watcher.close();
    this.#watchers = undefined;
    if (!isWaiting) return;
    const { project, env } = contextOf(this.#deps, campaign);
    let timer: NodeJS.Timeout | undefined;
    const reconsider = (): void => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#store.reconsider(this.#id), CONFIG_SETTLE);
    };
    this.#watchers = [join(project.root, ".vx"), globalFolder(env)].flatMap((folder) => {
      try {
        return watch(folder, reconsider).on("error", reconsider).unref();
      } catch {
        // There is no such folder, so there is no setting in it to change. A new one counts from the next event.
        return [];
      }
    });
  }
}
