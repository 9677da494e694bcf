import type { Log } from "../base/log.ts";
import { SerialQueues } from "../base/queue.ts";
import { followBranch, resolveCommit } from "../git/refs.ts";
import type { HarnessRef } from "../host/soldiers.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { Projects } from "../project/projects.ts";
import { type SourceDeps, sendSource } from "./source.ts";

/** A soldier that has just been dispatched gets the processor first. */
const REFRESH_AFTER = 1000;

/** What the project's last dispatch wanted, which the next will most likely want too. */
interface Demand {
  context: ProjectContext;
  base: string;
  harness: HarnessRef;
}

/** Decides how many spare camps each project has and at which commit, and has the host make them in the background. */
export class Spares {
  readonly #deps: SourceDeps & { log: Log; projects: Projects };
  readonly #demands = new Map<string, Demand>();
  /** For each project, how many camps each campaign will soon want at once. */
  readonly #forecasts = new Map<string, Map<string, number>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #rounds = new SerialQueues();

  constructor(deps: SourceDeps & { log: Log; projects: Projects }) {
    this.#deps = deps;
  }

  expect(demand: Demand): void {
    this.#demands.set(demand.context.project.id, demand);
    this.refreshSoon(demand.context.project.id);
  }

  /** Keeps camps ready for `count` tasks that `owner` will soon start at once. 0 withdraws that. */
  forecast(projectId: string, owner: string, count: number): void {
    const forecasts = this.#forecasts.get(projectId) ?? new Map<string, number>();
    if ((forecasts.get(owner) ?? 0) === count) return;
    if (count > 0) forecasts.set(owner, count);
    else forecasts.delete(owner);
    this.#forecasts.set(projectId, forecasts);
    this.refreshSoon(projectId);
  }

  /** Whether tasks that are about to start count on the project's spares. */
  areReserved(projectId: string): boolean {
    return Boolean(this.#forecasts.get(projectId)?.size);
  }

  /** For when a spare was used, or a branch has moved. */
  refreshSoon(projectId: string): void {
    clearTimeout(this.#timers.get(projectId));
    if (!this.#demands.has(projectId)) return;
    this.#timers.set(projectId, setTimeout(() => this.refresh(projectId), REFRESH_AFTER).unref());
  }

  /** Brings the project's spares to the base's tip, and resolves when they are ready. It never rejects. */
  refresh(projectId: string): Promise<void> {
    clearTimeout(this.#timers.get(projectId));
    return this.#rounds
      .run(projectId, () => this.#round(projectId))
      .catch((error) => this.#deps.log.problem("Could not keep a spare camp ready", error));
  }

  /** Asks for no more spares, for one project or for all, until its next dispatch. */
  stop(projectId?: string): void {
    for (const id of projectId ? [projectId] : [...this.#demands.keys()]) {
      this.#demands.delete(id);
      clearTimeout(this.#timers.get(id));
    }
  }

  async #round(projectId: string): Promise<void> {
    const demand = this.#demands.get(projectId);
    if (!demand) return;
    const { host, configs, projects } = this.#deps;
    const context = { ...demand.context, project: projects.get(projectId) };
    const { spares } = configs.lastGood(context.project, context.env).camp;
    const count = spares === 0 ? 0 : Math.max(spares, ...(this.#forecasts.get(projectId)?.values() ?? []));
    const git = gitOf(context);
    // A campaign's branch is gone once it has landed.
    const tip =
      (await followBranch(git, context.project.commonDir, demand.base))?.tip ?? (await resolveCommit(git, "HEAD"));
    const source = tip && (await sendSource(this.#deps, context, tip, { background: true }));
    if (source && this.#demands.has(projectId)) await host.prepareSpares({ source, count, harness: demand.harness });
  }
}
