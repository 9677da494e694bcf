import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Environment, pathVariables } from "../base/environment.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { commanderAdapters, markersIn } from "../harness/commander-registry.ts";
import type { BuiltInHarness } from "../harness/registry.ts";
import type { Project } from "../project/projects.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { detectCommander } from "./detect.ts";
import { checkPresence, mayHaveGone, OTHER_SESSION } from "./presence.ts";
import { type CommanderRecord, commanderSchema, type DetectedCommander } from "./record.ts";

export interface Commander {
  /** Stable for as long as the commander lives. */
  id: string;
  harness: string;
}

const DAY = 86_400_000;
/**
 * Identification is cached by the caller's variables, so that most commands inspect no processes or panes. An entry is
 * valid while the commander's UI runs, or for this long if no UI is known.
 */
const IDENTITY_CACHE_TTL = 10_000;

/** Tracks the commanders, where each one runs, and which one succeeds a commander that is gone. */
export class Commanders {
  /** A commander came, went or moved. */
  readonly changed = new Listeners();
  readonly adapter: (harness: BuiltInHarness) => Promise<CommanderAdapter>;
  readonly #log: Log;
  readonly #known: CachedRecords<CommanderRecord>;
  readonly #identityCache = new Map<string, { id: string; until: number }>();
  #takeovers: Promise<void> = Promise.resolve();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#log = log;
    this.adapter = commanderAdapters({ home, log });
    this.#known = new CachedRecords(join(home, "commanders"), commanderSchema, log, { spare: true });
  }

  /** Returns the commander that ran this command, or null for a plain terminal. Records its path variables and pane. */
  async identify(
    caller: { pid: number; cwd: string; env: Environment },
    project: Project | undefined,
    { isHook = false } = {},
  ): Promise<Commander | null> {
    const { env } = caller;
    const markers = markersIn(env);
    if (markers.length === 0 && !env.HERDR_PANE_ID) return null;
    const key =
      markers.length > 0 && JSON.stringify([markers, env.TMUX, env.TMUX_PANE, env.HERDR_PANE_ID, pathVariables(env)]);
    const cached = key ? this.#cached(key) : undefined;
    const detected = cached ?? (await detectCommander(caller, markers, this.adapter));
    if (!detected) return null;
    const before = this.#match(detected);
    // A hook may have a barer `PATH` than the commander's own commands.
    const own = isHook && before ? before.pathVariables : detected.pathVariables;
    const commander = this.#record({ ...detected, pathVariables: own }, before, project);
    if (key && !cached)
      this.#identityCache.set(key, { id: commander.id, until: Date.now() + (commander.ui ? DAY : IDENTITY_CACHE_TTL) });
    if (!cached) this.#markReplaced(commander);
    if (project) this.#takeOver(commander, project.id, !before?.projects.includes(project.id) || before.gone !== null);
    return { id: commander.id, harness: commander.harness };
  }

  /** The model that the commander now uses, as `name[#variant]`, if its harness reports one. */
  async model({ id }: Commander): Promise<string | undefined> {
    const commander = this.get(id);
    return commander && (commander.model ?? (await this.adapter(commander.harness)).model?.(commander));
  }

  get(id: string): CommanderRecord | undefined {
    return this.#known.get(id);
  }

  /** Newest first. */
  inProject(projectId: string): CommanderRecord[] {
    return this.#known
      .all()
      .filter(({ projects }) => projects.includes(projectId))
      .sort((a, b) => b.seenAt - a.seenAt);
  }

  /** The commander, followed by its successors in this project. Wakes go to the last one, which may be gone too. */
  successors(id: string, projectId: string): CommanderRecord[] {
    const line: CommanderRecord[] = [];
    // If the record was lost, fall back to any live commander of the project.
    let next = this.get(id) ?? this.inProject(projectId).find(({ gone }) => !gone);
    for (; next && !line.includes(next); next = next.gone ? this.get(next.heirs[projectId] ?? "") : undefined) {
      line.push(next);
    }
    return line;
  }

  /** Checks whether a commander has gone or has come back, and updates its record. */
  async refreshPresence(id: string): Promise<void> {
    const commander = this.get(id);
    if (!commander) return;
    try {
      const presence = await checkPresence(commander, await this.adapter(commander.harness));
      // If a command updated the record meanwhile, that is newer than this check.
      if (this.get(id) === commander) this.#update(commander, presence);
    } catch (error) {
      this.#log.problem(`Cannot look at the pane of commander ${id}`, error);
    }
  }

  /** Marks a commander as gone for good: its session was deleted, so nothing in its pane can bring it back. */
  markDeleted(id: string, reason: string): void {
    const commander = this.get(id);
    if (commander) this.#update(commander, { gone: reason, pane: null, inPane: false });
  }

  /** Resolves once the commanders that have run a command have taken over from those that are gone. */
  settled(): Promise<void> {
    return this.#takeovers;
  }

  /** Forgets the commanders that were last seen long ago, except those that wakes still wait for. */
  prune(needed: Set<string>): void {
    for (const { id, seenAt } of this.#known.all()) {
      if (needed.has(id) || Date.now() - seenAt < 30 * DAY) continue;
      this.#known.remove(id);
    }
  }

  #cached(key: string): CommanderRecord | undefined {
    for (const [each, { until }] of this.#identityCache) if (until < Date.now()) this.#identityCache.delete(each);
    const commander = this.get(this.#identityCache.get(key)?.id ?? "");
    return commander && !commander.gone && !mayHaveGone(commander) ? commander : undefined;
  }

  /** A commander that was first seen before herdr knew its session keeps the id that it got then. */
  #match({ id, harness, session }: DetectedCommander): CommanderRecord | undefined {
    const same = (each: CommanderRecord): boolean => each.harness === harness && each.session === session;
    return this.get(id) ?? (session ? this.#known.all().find(same) : undefined);
  }

  #record(
    detected: DetectedCommander,
    before: CommanderRecord | undefined,
    project: Project | undefined,
  ): CommanderRecord {
    const projects = [...new Set([...(before?.projects ?? []), ...(project ? [project.id] : [])])];
    const seenAt = before && Date.now() - before.seenAt < DAY && !before.gone ? before.seenAt : Date.now();
    const id = before?.id ?? detected.id;
    const model = detected.model ?? before?.model ?? null;
    // A session can keep running after its UI has closed, so `inPane` stays true for the same pane.
    const inPane = detected.inPane || (before?.inPane === true && isDeepStrictEqual(before.pane, detected.pane));
    return this.#save({ ...detected, id, model, inPane, projects, seenAt, gone: null, heirs: {} }, before);
  }

  /** A UI shows one session at a time, so any other commander that was seen in this UI is gone. */
  #markReplaced({ id, ui }: CommanderRecord): void {
    for (const other of this.#known.all()) {
      if (ui && other.id !== id && !other.gone && isDeepStrictEqual(other.ui, ui)) {
        this.#update(other, { gone: OTHER_SESSION });
      }
    }
  }

  /** Makes this commander the successor of the project's gone commanders. The slow checks run in the background. */
  #takeOver(successor: CommanderRecord, projectId: string, isNew: boolean): void {
    const others = (): CommanderRecord[] => this.inProject(projectId).filter(({ id }) => id !== successor.id);
    const inherit = (): void => {
      for (const other of others()) {
        const current = this.get(other.heirs[projectId] ?? "");
        // A successor with a UI replaces one without, so that wakes go where the person can see them.
        if (other.gone && (!current || (!current.ui && successor.ui))) {
          this.#update(other, { heirs: { ...other.heirs, [projectId]: successor.id } });
        }
      }
    };
    inherit();
    const possiblyGone = others().filter((other) => !other.gone && (isNew || mayHaveGone(other)));
    if (possiblyGone.length === 0) return;
    const checks = possiblyGone.map(async (other) => {
      await this.refreshPresence(other.id);
      const isDeleted = other.isShared && (await (await this.adapter(other.harness)).isDeleted?.(other));
      if (isDeleted) this.markDeleted(other.id, "its session was deleted");
    });
    this.#takeovers = Promise.all([this.#takeovers, ...checks])
      .then(inherit)
      .catch((error) => this.#log.problem("Cannot tell which commanders are gone", error));
  }

  #update(commander: CommanderRecord, change: Partial<CommanderRecord>): void {
    this.#save({ ...commander, ...change, ...(change.gone === null && { heirs: {} }) }, commander);
  }

  #save(commander: CommanderRecord, before: CommanderRecord | undefined): CommanderRecord {
    if (before && isDeepStrictEqual(commander, before)) return before;
    this.#known.save(commander);
    this.changed.emit();
    return commander;
  }
}

/** The harness session ids in an environment. They identify commands that come from a soldier's shell. */
export function sessionIds(env: Environment): string[] {
  return markersIn(env).flatMap(({ session }) => session ?? []);
}
