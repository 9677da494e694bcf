import { join } from "node:path";
import { z } from "zod";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { Configs, Stack } from "../config/configs.ts";
import { originOf } from "../config/layer.ts";
import { addUsage, NO_USAGE, totalTokens, type Usage, usageSchema } from "../harness/events.ts";
import { usageSince } from "../harness/usage.ts";
import type { ProjectContext } from "../project/context.ts";
import { Records } from "../store/records.ts";
import { type Allowance, BUDGET_KEYS, type Cap, firstOverrun, type Overrun } from "./budget.ts";

export { type Allowance, allowanceSchema, type Overrun, overrunSchema } from "./budget.ts";

const spenderSchema = z.object({
  projectId: z.string(),
  taskId: z.string(),
  /** The soldier's key. */
  soldier: z.string(),
  role: z.string(),
  /** `harness:name` */
  model: z.string(),
});
export type Spender = z.infer<typeof spenderSchema>;

/** `usage` is what the soldier spent on that day, and `total` all that it had spent by the end of it. */
const entrySchema = spenderSchema.extend({ usage: usageSchema, total: usageSchema });
export type Entry = z.infer<typeof entrySchema> & { day: string };

const dayRecordSchema = z.object({
  /** By soldier. */
  entries: z.record(z.string(), entrySchema),
  /** Caps that were raised for this day, by budget key and project. */
  raised: z.record(z.string(), z.number()),
});
type DayRecord = z.infer<typeof dayRecordSchema>;

/** The days on which a soldier has an entry, so that one resumed weeks later is not counted twice. */
const soldierIndexSchema = z.object({ days: z.array(z.string()) });

/** Delays the write so that it does not hold up a wake. After a crash, a running soldier reports its totals again. */
const WRITE_DELAY = 100;
const WRITE_INTERVAL = 1000;

/** What was spent, and the caps on it. */
export class Ledger {
  readonly changed = new Listeners();
  readonly #deps: { log: Log; configs: Configs };
  readonly #dayRecords: Records<DayRecord>;
  readonly #soldierIndex: Records<z.infer<typeof soldierIndexSchema>>;
  readonly #unindexed = new Set<string>();
  #open: { day: string; dayRecord: DayRecord } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isDirty = false;
  #writtenAt = 0;

  constructor(deps: { home: string; log: Log; configs: Configs }) {
    this.#deps = deps;
    this.#dayRecords = new Records(join(deps.home, "ledger", "days"), dayRecordSchema, deps.log);
    this.#soldierIndex = new Records(join(deps.home, "ledger", "soldiers"), soldierIndexSchema, deps.log);
  }

  /**
   * `total` is cumulative for that soldier, so recording it again adds nothing. It runs before a wake, so keep it fast.
   */
  record(spender: Spender, total: Usage): void {
    const { entries } = this.#today();
    const entry = entries[spender.soldier];
    const before = entry?.total ?? this.#earlierTotal(spender.soldier);
    const growth = usageSince(before, total);
    if (totalTokens(growth) === 0 && !growth.cost) return;
    if (!entry) this.#unindexed.add(spender.soldier);
    const usage = addUsage(entry?.usage ?? NO_USAGE, growth);
    entries[spender.soldier] = { ...spender, usage, total: addUsage(before, growth) };
    this.#isDirty = true;
    const rest = Math.min(WRITE_INTERVAL, this.#writtenAt + WRITE_INTERVAL - Date.now());
    this.#timer ??= setTimeout(() => this.flush(), Math.max(WRITE_DELAY, rest)).unref();
    this.changed.emit();
  }

  /** The cap that a task has reached, if any. With `taskId`, unpriced usage after a model switch is detected too. */
  overrun(usage: Usage, allowance: Allowance, context: ProjectContext, taskId?: string): Overrun | undefined {
    const stack = this.#deps.configs.lastGoodStack(context.project, context.env);
    const { budget } = stack.config;
    const isUnpriced =
      usage.cost === null ||
      Object.values(this.#today().entries).some((entry) => entry.taskId === taskId && entry.usage.cost === null);
    const isChosen = originOf(stack.layers, ["budget", "taskTokens"])?.name !== "built-in";
    const tokens = allowance.tokens ?? (isUnpriced || isChosen ? budget.taskTokens : Infinity);
    return firstOverrun([
      { scope: "task", unit: "dollars", limit: allowance.dollars ?? budget.task, spent: usage.cost ?? 0 },
      { scope: "task", unit: "tokens", limit: tokens, spent: totalTokens(usage) },
      ...this.dayCaps(context),
    ]);
  }

  /** Today's caps and what counts against each. */
  dayCaps({ project, env }: ProjectContext): Cap[] {
    const stack = this.#deps.configs.lastGoodStack(project, env);
    const { entries, raised } = this.#today();
    return (["dollars", "tokens"] as const).flatMap((unit) => {
      const configured = stack.config.budget[BUDGET_KEYS.day[unit]];
      if (configured === undefined) return [];
      const { projectId, id } = dayCapScope(unit, stack, project.id);
      const spent = Object.values(entries)
        .filter((entry) => projectId === undefined || entry.projectId === projectId)
        .reduce((sum, { usage }) => sum + (unit === "tokens" ? totalTokens(usage) : (usage.cost ?? 0)), 0);
      return [{ scope: "day" as const, unit, limit: raised[id] ?? configured, spent }];
    });
  }

  /**
   * Raises a cap to `limit`, or by its own size. A day's cap is stored here; a task's is returned as its new allowance.
   */
  raise(overrun: Overrun, allowance: Allowance, context: ProjectContext, limit?: number): Allowance {
    const { scope, unit, spent } = overrun;
    // Counted from what was spent, since one reply can overshoot a cap by more than its size.
    if (scope === "task") return { ...allowance, [unit]: limit ?? spent + overrun.limit };
    const stack = this.#deps.configs.lastGoodStack(context.project, context.env);
    const cap = this.dayCaps(context).find((each) => each.unit === unit);
    // Several tasks stop at one day's cap, and answering each must not lift it each time.
    if (!cap || (limit === undefined && !firstOverrun([cap]))) return allowance;
    const step = stack.config.budget[BUDGET_KEYS.day[unit]] ?? cap.limit;
    this.#today().raised[dayCapScope(unit, stack, context.project.id).id] = limit ?? cap.spent + step;
    this.#write();
    this.changed.emit();
    return allowance;
  }

  /** A project's spending on each of the last days that had any, oldest first. `day` is `YYYY-MM-DD`, local time. */
  days(projectId: string, count: number): { day: string; usage: Usage }[] {
    const found: { day: string; usage: Usage }[] = [];
    for (const day of this.#knownDays().reverse()) {
      if (found.length >= count) break;
      const spent = this.#entriesOn(day).filter((entry) => entry.projectId === projectId);
      if (spent.length > 0) found.unshift({ day, usage: spent.map((entry) => entry.usage).reduce(addUsage) });
    }
    return found;
  }

  /** Every project's entries from that day on, oldest first. */
  entriesSince(firstDay: string): Entry[] {
    return this.#knownDays().flatMap((day) => (day >= firstDay ? this.#entriesOn(day) : []));
  }

  /** Writes whatever is still only in memory, when the sentinel exits. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      if (this.#isDirty) this.#write();
    } catch (error) {
      this.#deps.log.problem("The ledger could not be written", error);
    }
  }

  #write(): void {
    if (!this.#open) return;
    const { day, dayRecord } = this.#open;
    this.#writtenAt = Date.now();
    // Write the index first: an index without its entry is harmless, but an unindexed entry would be counted twice.
    for (const soldier of this.#unindexed) {
      this.#soldierIndex.write(soldier, { days: [...(this.#soldierIndex.read(soldier)?.days ?? []), day] });
      this.#unindexed.delete(soldier);
    }
    this.#dayRecords.write(day, dayRecord);
    this.#isDirty = false;
  }

  #today(): DayRecord {
    const day = localDay(new Date());
    if (this.#open?.day !== day) {
      this.flush();
      this.#open = { day, dayRecord: this.#dayRecords.read(day) ?? { entries: {}, raised: {} } };
    }
    return this.#open.dayRecord;
  }

  #earlierTotal(soldier: string): Usage {
    for (const day of this.#soldierIndex.read(soldier)?.days.toReversed() ?? []) {
      const entry = this.#dayRecords.read(day)?.entries[soldier];
      if (entry) return entry.total;
    }
    return NO_USAGE;
  }

  #knownDays(): string[] {
    return [...new Set([...this.#dayRecords.ids(), localDay(new Date())])].sort();
  }

  #entriesOn(day: string): Entry[] {
    const dayRecord = day === this.#open?.day ? this.#open.dayRecord : this.#dayRecords.read(day);
    return Object.values(dayRecord?.entries ?? {}).map((entry) => ({ ...entry, day }));
  }
}

export function localDay(date: Date): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

/**
 * A cap in a project's own file counts that project; from any other layer it counts them all. The configured amount is
 * part of the id, so that changing it replaces an earlier decision.
 */
function dayCapScope(unit: Cap["unit"], stack: Stack, ownId: string): { projectId?: string; id: string } {
  const key = BUDGET_KEYS.day[unit];
  const projectId = originOf(stack.layers, ["budget", key])?.name === "project" ? ownId : undefined;
  return { projectId, id: `${key} ${stack.config.budget[key]} ${projectId ?? "all"}` };
}
