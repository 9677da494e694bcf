import { type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { globalFolder } from "../config/sources.ts";
import { toProblem } from "../error.ts";
import { settingOf } from "../task/context.ts";
import type { CampaignBook } from "./book.ts";
import { type Campaign, countItems } from "./campaign.ts";
import { type CampaignDeps, conditionsOf } from "./context.ts";
import { type Job, jobsOf } from "./jobs.ts";
import type { JobEvent } from "./machine.ts";
import { Ticker } from "./papers.ts";
import { statusOf } from "./standing.ts";
import { widestWave } from "./todo/graph.ts";
import { perform } from "./work.ts";

/** Each may hold a copy of the project's dependencies. */
const MAX_READY_CAMPS = 8;
const FIRST_RETRY = 500;
const LAST_RETRY = 60_000;
/** After about half a minute of failures. */
const TOLD_AT_RETRY = FIRST_RETRY * 2 ** 6;
/** An editor saves in several steps, and the file may be empty between them. */
const CONFIG_SETTLE = 25;

/** Does what one campaign's record says is due, and keeps its todo file in step. */
export class Runner {
  readonly #deps: CampaignDeps;
  readonly #book: CampaignBook;
  readonly #id: string;
  readonly #running = new Map<string, AbortController>();
  readonly #lanes = new Map<string, Promise<void>>();
  readonly #ticker = new Ticker();
  #ticked: string | undefined;
  #ticking: NodeJS.Immediate | undefined;
  #hasForecast = false;
  #watchers: FSWatcher[] | undefined;

  constructor(deps: CampaignDeps, book: CampaignBook, id: string) {
    this.#deps = deps;
    this.#book = book;
    this.#id = id;
  }

  /** Called after each change to the record. */
  follow(campaign: Campaign): void {
    const due = new Map(jobsOf(campaign).map((job) => [job.key, job]));
    for (const [key, controller] of this.#running) {
      if (due.has(key)) continue;
      this.#running.delete(key);
      controller.abort();
    }
    for (const job of due.values()) if (!this.#running.has(job.key)) this.#start(job, FIRST_RETRY);
    // While it runs, the next items go first, and a batch of merges takes one write.
    if (statusOf(campaign) !== "running") this.#tick(campaign);
    else this.#ticking ??= setImmediate(() => this.#tick(this.#book.get(this.#id)));
    this.#forecast(campaign);
    this.#watchAutomation(campaign);
  }

  #start(job: Job, retryAfter: number): void {
    const controller = new AbortController();
    const { signal } = controller;
    this.#running.set(job.key, controller);
    const lane = Promise.resolve(this.#lanes.get(job.lane))
      .then(() => (signal.aborted ? undefined : this.#run(job, signal)))
      .catch((error) => {
        if (signal.aborted) return;
        this.#deps.log.problem(`Campaign ${this.#id} is held up at "${job.key}", which will be tried again`, error);
        const timer = setTimeout(() => this.#start(job, Math.min(retryAfter * 2, LAST_RETRY)), retryAfter);
        signal.addEventListener("abort", () => clearTimeout(timer));
        if (retryAfter === TOLD_AT_RETRY) this.#reportHoldUp(error);
      })
      .finally(() => this.#lanes.get(job.lane) === lane && this.#lanes.delete(job.lane));
    this.#lanes.set(job.lane, lane);
  }

  async #run(job: Job, signal: AbortSignal): Promise<void> {
    const emit = (event: JobEvent): void => {
      // What a job says after it was called off is mostly an echo of that. But a merge that went through is a fact.
      if (!signal.aborted || (event.type === "merged" && event.merge.result === "merged"))
        this.#book.apply(this.#id, event);
    };
    emit(await perform(job, { deps: this.#deps, campaign: this.#book.get(this.#id), signal, emit }));
    if (!signal.aborted) throw new Error("The job is still due after it has ended.");
  }

  /** A campaign that cannot move on never ends, so nothing else would wake its commander. */
  #reportHoldUp(error: unknown): void {
    const { message, hint } = toProblem(error);
    const notice = { what: "is held up. vx keeps trying.", detail: message, next: hint };
    if (!this.#book.get(this.#id).ending) this.#book.tryTo(this.#id, { type: "announced", notice });
  }

  #tick(campaign: Campaign): void {
    clearImmediate(this.#ticking);
    this.#ticking = undefined;
    const state = `${countItems(campaign, "done")} ${countItems(campaign, "stuck")} ${campaign.ending?.at}`;
    if (campaign.phase.name !== "building" || state === this.#ticked) return;
    this.#ticked = state;
    try {
      this.#ticker.update(settingOf(this.#deps, campaign).project.root, campaign);
    } catch (error) {
      this.#deps.log.problem(`Could not write the todo of campaign ${this.#id}`, error);
    }
  }

  /** Camps that are made while the models think serve this wave's checks, and then the next wave. */
  #forecast(campaign: Campaign): void {
    const { phase, ending, items, projectId } = campaign;
    const isBuilding = phase.name === "building" && !ending;
    if (isBuilding === this.#hasForecast) return;
    this.#hasForecast = isBuilding;
    const camps = Math.min(widestWave(items), conditionsOf(this.#deps, campaign, 0).maxSoldiers, MAX_READY_CAMPS);
    this.#deps.camps.forecast(projectId, this.#id, isBuilding ? camps : 0);
  }

  /** Turning `automation` on answers a gate or a failure that is already waiting. */
  #watchAutomation(campaign: Campaign): void {
    const isWaiting = !campaign.ending && (campaign.phase.name === "gate" || countItems(campaign, "stuck") > 0);
    if (isWaiting === (this.#watchers !== undefined)) return;
    for (const watcher of this.#watchers ?? []) watcher.close();
    this.#watchers = undefined;
    if (!isWaiting) return;
    const { project, env } = settingOf(this.#deps, campaign);
    let timer: NodeJS.Timeout | undefined;
    const reconsider = (): void => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#book.reconsider(this.#id), CONFIG_SETTLE);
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
