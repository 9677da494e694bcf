import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Log } from "../base/log.ts";
import type { Configs } from "../config/configs.ts";
import type { Config } from "../config/schema.ts";
import { branchRef, resolveCommit } from "../git/refs.ts";
import { forgetWorktree, removeFolder } from "../git/worktree.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import type { Projects } from "../project/projects.ts";
import { unlessMissing } from "../store/files.ts";
import { newId } from "../store/id.ts";
import { Outfit } from "./outfit.ts";
import { isClean, type Slot, type Slots } from "./slots.ts";

/** How many struck camps are kept beyond `camp.spares`, for their dependencies and caches. */
const EXTRA_IDLE = 2;
/** A soldier that has just been dispatched gets the processor first. */
const TEND_AFTER = 1000;

/** What the project's last dispatch wanted, which the next will most likely want too. */
interface Demand {
  context: ProjectContext;
  base: string;
  warm(path: string): Promise<void>;
}

/** Hands out slots, takes them back, and keeps spares ready in the background. */
export class Pool {
  readonly #deps: { log: Log; projects: Projects; configs: Configs };
  readonly #slots: Slots;
  /** Slots that are in someone's hands now, though no task may hold them. */
  readonly #taken = new Set<Slot>();
  readonly #preparing = new Map<Slot, { done: Promise<void>; stop: AbortController }>();
  readonly #demands = new Map<string, Demand>();
  /** For each project, how many camps each campaign will soon want at once. */
  readonly #forecasts = new Map<string, Map<string, number>>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #rounds = new Map<string, Promise<void>>();

  readonly #trash: string;
  #emptying: Promise<void> = Promise.resolve();

  constructor(deps: { home: string; log: Log; projects: Projects; configs: Configs }, slots: Slots) {
    this.#trash = join(deps.home, "camps", "trash");
    this.#deps = deps;
    this.#slots = slots;
  }

  /** The idle slot that is nearest to ready, or a new one. It is the caller's until `release`. */
  async take(context: ProjectContext, signal?: AbortSignal): Promise<Slot> {
    const projectId = context.project.id;
    await this.#discardInterrupted(context);
    signal?.throwIfAborted();
    const slot = this.#idle(projectId)[0] ?? this.#slots.add(projectId, null);
    this.#taken.add(slot);
    // A set-up that is under way finishes sooner than a new one would.
    const preparing = this.#preparing.get(slot);
    const stop = () => preparing?.stop.abort();
    signal?.addEventListener("abort", stop);
    await preparing?.done;
    signal?.removeEventListener("abort", stop);
    return slot;
  }

  /** Whether the next `take` has to wait for a spare's set-up. */
  isSettingUp(projectId: string): boolean {
    const [next] = this.#idle(projectId);
    return next?.setup === null && this.#preparing.has(next);
  }

  /** Keeps a slot out of the pool while its holder gives it up. */
  reserve(slot: Slot): void {
    this.#taken.add(slot);
  }

  release(slot: Slot): void {
    this.#taken.delete(slot);
  }

  /** Nobody waits for it but the slot's next user, who makes the worktree again if it fails. */
  scrubSoon(context: ProjectContext, slot: Slot, commit: string): void {
    void this.#work(slot, new AbortController(), () => new Outfit(this.#slots, slot, context).scrub(commit));
  }

  async discard(context: ProjectContext, slot: Slot): Promise<void> {
    this.#taken.add(slot);
    try {
      this.#slots.update(slot, { holder: null, state: "unmade" });
      await forgetWorktree(context.project, slot.path);
      mkdirSync(this.#trash, { recursive: true });
      unlessMissing(() => renameSync(slot.path, join(this.#trash, newId())));
      this.#slots.remove(slot);
      this.emptyTrash();
    } finally {
      this.#taken.delete(slot);
    }
  }

  /** Deleting a camp's dependencies takes seconds, for which nobody should wait. */
  emptyTrash(): Promise<void> {
    this.#emptying = this.#emptying
      .then(async () => {
        for (const name of unlessMissing(() => readdirSync(this.#trash)) ?? [])
          await removeFolder(join(this.#trash, name));
      })
      .catch((error) => this.#deps.log.problem("Could not delete a camp", error));
    return this.#emptying;
  }

  /** Removes idle slots beyond `most`, the least ready first. */
  async trim(context: ProjectContext, most: number): Promise<void> {
    await this.#discardInterrupted(context);
    for (;;) {
      const slot = this.#idle(context.project.id).slice(most).at(-1);
      if (!slot) return;
      this.#taken.add(slot);
      try {
        this.#preparing.get(slot)?.stop.abort();
        await this.#preparing.get(slot)?.done;
        await new Outfit(this.#slots, slot, context).rescueStrayWork();
        await this.discard(context, slot);
      } finally {
        this.#taken.delete(slot);
      }
    }
  }

  expect(demand: Demand): void {
    this.#demands.set(demand.context.project.id, demand);
    this.tendSoon(demand.context.project.id);
  }

  forecast(projectId: string, owner: string, count: number): void {
    const forecasts = this.#forecasts.get(projectId) ?? new Map<string, number>();
    if ((forecasts.get(owner) ?? 0) === count) return;
    if (count > 0) forecasts.set(owner, count);
    else forecasts.delete(owner);
    this.#forecasts.set(projectId, forecasts);
    this.tendSoon(projectId);
  }

  /** How many idle camps are kept ready, and how many are kept at all. */
  bounds(projectId: string, { camp: { spares } }: Config): { ready: number; kept: number } {
    const forecasts = [...(this.#forecasts.get(projectId)?.values() ?? [])];
    const ready = spares === 0 ? 0 : Math.max(spares, ...forecasts);
    return { ready, kept: ready + Math.max(EXTRA_IDLE, ...forecasts) };
  }

  tendSoon(projectId: string): void {
    clearTimeout(this.#timers.get(projectId));
    if (!this.#demands.has(projectId)) return;
    this.#timers.set(projectId, setTimeout(() => this.tend(projectId), TEND_AFTER).unref());
  }

  /** Brings `camp.spares` idle slots to the base's tip, one at a time. It never rejects. */
  tend(projectId: string): Promise<void> {
    clearTimeout(this.#timers.get(projectId));
    const round = (this.#rounds.get(projectId) ?? Promise.resolve())
      .then(() => this.#round(projectId))
      .catch((error) => this.#deps.log.problem("Could not keep a spare camp ready", error));
    this.#rounds.set(projectId, round);
    return round;
  }

  /** Ends the background work for one project, or for all. */
  async rest(projectId?: string): Promise<void> {
    for (const id of projectId ? [projectId] : [...this.#demands.keys()]) {
      this.#demands.delete(id);
      clearTimeout(this.#timers.get(id));
      for (const slot of this.#slots.of(id)) this.#preparing.get(slot)?.stop.abort();
      await this.#rounds.get(id);
    }
    await Promise.all(this.#busy(projectId));
  }

  /** A git command of the earlier sentinel may still be writing in one, so none is used again. */
  async #discardInterrupted(context: ProjectContext): Promise<void> {
    await Promise.all(this.#slots.takeInterrupted(context.project.id).map((slot) => this.discard(context, slot)));
  }

  async #round(projectId: string): Promise<void> {
    for (let index = 0; ; index++) {
      const demand = this.#demands.get(projectId);
      if (!demand) return;
      const context = { ...demand.context, project: this.#deps.projects.get(projectId) };
      const config = this.#deps.configs.lastGood(context.project, context.env);
      const { ready, kept } = this.bounds(projectId, config);
      if (index >= ready) return this.trim(context, kept).then(() => this.#age(context, ready));
      // A campaign's branch is gone once it has landed.
      const tip =
        (await resolveCommit(gitOf(context), branchRef(demand.base))) ?? (await resolveCommit(gitOf(context), "HEAD"));
      while (this.#busy(projectId).length > 0) await Promise.all(this.#busy(projectId));
      if (!tip || !this.#demands.has(projectId)) return;

      const slot = this.#idle(projectId)[index] ?? this.#slots.add(projectId, null);
      const stop = new AbortController();
      const options = { background: true, signal: stop.signal };
      await this.#work(slot, stop, () => new Outfit(this.#slots, slot, context, options).prepare(tip, config));
      if (this.#isIdle(slot) && slot.state === "ready") await demand.warm(slot.path);
    }
  }

  async #work(slot: Slot, stop: AbortController, job: () => Promise<unknown>): Promise<void> {
    const done = job()
      .catch((error) => {
        // The dispatch that takes this slot tries again, and reports the cause to someone who can act on it.
        if (!stop.signal.aborted) this.#deps.log.problem("Could not prepare a spare camp", error);
      })
      .then(() => void this.#preparing.delete(slot));
    this.#preparing.set(slot, { done, stop });
    await done;
  }

  /** The background work under way in one project's slots, or in all. */
  #busy(projectId?: string): Promise<void>[] {
    return [...this.#preparing].flatMap(([{ project }, { done }]) =>
      !projectId || project === projectId ? [done] : [],
    );
  }

  /** git reads every file that is as new as the index, at each status, until the index is written in a later second. */
  async #age(context: ProjectContext, most: number): Promise<void> {
    if (most === 0) return;
    await delay(1010 - (Date.now() % 1000));
    for (const slot of this.#idle(context.project.id).slice(0, most)) {
      if (!this.#isIdle(slot) || slot.state !== "ready") continue;
      const camp = gitOf(context).at(slot.path);
      await this.#work(slot, new AbortController(), () => camp.attempt(["update-index", "-q", "--refresh"]));
    }
  }

  #isIdle(slot: Slot): boolean {
    return slot.holder === null && !this.#taken.has(slot) && this.#slots.at(slot.path) === slot;
  }

  /** The most ready first, and among those the last struck, whose caches are the warmest. */
  #idle(projectId: string): Slot[] {
    const readiness = (slot: Slot) =>
      (slot.setup ? 4 : 0) +
      (isClean(slot) || (slot.setup && this.#preparing.has(slot)) ? 2 : 0) +
      (this.#preparing.has(slot) && !slot.setup ? 1 : 0);
    return this.#slots
      .of(projectId)
      .filter((slot) => this.#isIdle(slot))
      .sort((one, other) => readiness(other) - readiness(one) || other.struckAt - one.struckAt);
  }
}

/** The bytes on disk below a folder. `du` also reports a total when files vanish under it. */
export function diskUse(folder: string): Promise<number> {
  return new Promise((resolve) => {
    execFile("du", ["-sk", folder], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } }, (_error, stdout) =>
      resolve((Number.parseInt(stdout, 10) || 0) * 1024),
    );
  });
}
