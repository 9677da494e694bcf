import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Environment, places } from "../base/environment.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { commanderAdapters, marksIn } from "../harness/commander-registry.ts";
import type { BuiltInHarness } from "../harness/registry.ts";
import type { Project } from "../project/projects.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { detectCommander } from "./detect.ts";
import { mayHaveGone, OTHER_SESSION, observe } from "./presence.ts";
import { type CommanderRecord, commanderSchema, type DetectedCommander } from "./record.ts";

export interface Commander {
  /** Stable for as long as the commander lives. */
  id: string;
  harness: string;
}

const DAY = 86_400_000;
/**
 * The same variables mean the same commander for as long as its UI runs, so that a command costs no look at processes or
 * panes. With no UI to tell that it has moved, they do for this long.
 */
const RECOGNITION_LIFE = 10_000;

/** Who the commanders are, where they are, and who follows one that is gone. */
export class Commanders {
  /** A commander came, went or moved. */
  readonly changed = new Listeners();
  readonly adapter: (harness: BuiltInHarness) => Promise<CommanderAdapter>;
  readonly #log: Log;
  readonly #known: CachedRecords<CommanderRecord>;
  readonly #recognised = new Map<string, { id: string; until: number }>();
  #succession: Promise<void> = Promise.resolve();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#log = log;
    this.adapter = commanderAdapters({ home, log });
    this.#known = new CachedRecords(join(home, "commanders"), commanderSchema, log, { spare: true });
  }

  /** Who ran this command, or null for a plain terminal. It records the commander, its places and its pane. */
  async identify(
    caller: { pid: number; cwd: string; env: Environment },
    project: Project | undefined,
    { isHook = false } = {},
  ): Promise<Commander | null> {
    const { env } = caller;
    const marks = marksIn(env);
    if (marks.length === 0 && !env.HERDR_PANE_ID) return null;
    const key = marks.length > 0 && JSON.stringify([marks, env.TMUX, env.TMUX_PANE, env.HERDR_PANE_ID, places(env)]);
    const warm = key ? this.#recall(key) : undefined;
    const detected = warm ?? (await detectCommander(caller, marks, this.adapter));
    if (!detected) return null;
    const before = this.#match(detected);
    // A hook may have a barer `PATH` than the commander's own commands.
    const own = isHook && before ? before.places : detected.places;
    const commander = this.#record({ ...detected, places: own }, before, project);
    if (key && !warm)
      this.#recognised.set(key, { id: commander.id, until: Date.now() + (commander.ui ? DAY : RECOGNITION_LIFE) });
    if (!warm) this.#supersede(commander);
    if (project) this.#succeed(commander, project.id, !before?.projects.includes(project.id) || before.gone !== null);
    return { id: commander.id, harness: commander.harness };
  }

  /** The model that the commander now uses, as `name[#variant]`, where its harness tells. */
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

  /** The commander and those that took over from it in this project. The last is the one to wake, and may be gone too. */
  line(id: string, projectId: string): CommanderRecord[] {
    const line: CommanderRecord[] = [];
    // Where the record itself was lost, whoever is there now is better than nobody.
    let next = this.get(id) ?? this.inProject(projectId).find(({ gone }) => !gone);
    for (; next && !line.includes(next); next = next.gone ? this.get(next.heirs[projectId] ?? "") : undefined) {
      line.push(next);
    }
    return line;
  }

  /** Finds out whether a commander has gone or has come back. */
  async look(id: string): Promise<void> {
    const commander = this.get(id);
    if (!commander) return;
    try {
      const presence = await observe(commander, await this.adapter(commander.harness));
      // A command that came meanwhile knows better.
      if (this.get(id) === commander) this.#update(commander, presence);
    } catch (error) {
      this.#log.problem(`Cannot look at the pane of commander ${id}`, error);
    }
  }

  /** Its session no longer exists, so nothing that its pane shows can bring it back. */
  markDeleted(id: string, reason: string): void {
    const commander = this.get(id);
    if (commander) this.#update(commander, { gone: reason, pane: null, inPane: false });
  }

  /** Resolves once the commanders that have run a command have taken over from those that are gone. */
  settled(): Promise<void> {
    return this.#succession;
  }

  /** Forgets the commanders that were last seen long ago, except those that wakes still wait for. */
  prune(needed: Set<string>): void {
    for (const { id, seenAt } of this.#known.all()) {
      if (needed.has(id) || Date.now() - seenAt < 30 * DAY) continue;
      this.#known.remove(id);
    }
  }

  #recall(key: string): CommanderRecord | undefined {
    for (const [each, { until }] of this.#recognised) if (until < Date.now()) this.#recognised.delete(each);
    const commander = this.get(this.#recognised.get(key)?.id ?? "");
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
    // A session that works on after its UI has closed is still one that was seen there.
    const inPane = detected.inPane || (before?.inPane === true && isDeepStrictEqual(before.pane, detected.pane));
    return this.#save({ ...detected, id, model, inPane, projects, seenAt, gone: null, heirs: {} }, before);
  }

  /** One UI shows one session, so any other that was seen in it is gone. */
  #supersede({ id, ui }: CommanderRecord): void {
    for (const other of this.#known.all()) {
      if (ui && other.id !== id && !other.gone && isDeepStrictEqual(other.ui, ui)) {
        this.#update(other, { gone: OTHER_SESSION });
      }
    }
  }

  /** Makes this commander the heir of those in the project that are gone by now. The command does not wait for it. */
  #succeed(heir: CommanderRecord, projectId: string, isNew: boolean): void {
    const others = (): CommanderRecord[] => this.inProject(projectId).filter(({ id }) => id !== heir.id);
    const inherit = (): void => {
      for (const other of others()) {
        const current = this.get(other.heirs[projectId] ?? "");
        // A session that no UI shows must not keep wakes from one that the person can see.
        if (other.gone && (!current || (!current.ui && heir.ui))) {
          this.#update(other, { heirs: { ...other.heirs, [projectId]: heir.id } });
        }
      }
    };
    inherit();
    const suspects = others().filter((other) => !other.gone && (isNew || mayHaveGone(other)));
    if (suspects.length === 0) return;
    const looks = suspects.map(async (other) => {
      await this.look(other.id);
      const isDeleted = other.isShared && (await (await this.adapter(other.harness)).isDeleted?.(other));
      if (isDeleted) this.markDeleted(other.id, "its session was deleted");
    });
    this.#succession = Promise.all([this.#succession, ...looks])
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

/** The harness session ids that an environment names, by which a soldier's shell is known. */
export function sessionIds(env: Environment): string[] {
  return marksIn(env).flatMap(({ session }) => session ?? []);
}
