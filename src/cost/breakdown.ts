import { addUsage, NO_USAGE, totalTokens, type Usage } from "../harness/events.ts";
import type { Entry } from "./ledger.ts";

/** `cost` covers what has a price, and is null if nothing has. `unpricedTokens` are those that it leaves out. */
export interface Spending extends Usage {
  tokens: number;
  unpricedTokens: number;
}

export interface NamedSpending extends Spending {
  name: string;
}

export interface CostBreakdown {
  total: Spending;
  /** Oldest first. The other lists are most expensive first. */
  days: NamedSpending[];
  roles: NamedSpending[];
  models: NamedSpending[];
  tasks: NamedSpending[];
}

export function breakDown(entries: Entry[]): CostBreakdown {
  const by = (key: "day" | "role" | "model" | "taskId"): NamedSpending[] => {
    const groups = new Map<string, Entry[]>();
    for (const entry of entries) groups.get(entry[key])?.push(entry) ?? groups.set(entry[key], [entry]);
    return [...groups].map(([name, group]) => ({ name, ...sum(group) }));
  };
  const costliestFirst = (a: Spending, b: Spending): number => (b.cost ?? 0) - (a.cost ?? 0) || b.tokens - a.tokens;
  return {
    total: sum(entries),
    days: by("day"),
    roles: by("role").sort(costliestFirst),
    models: by("model").sort(costliestFirst),
    tasks: by("taskId").sort(costliestFirst),
  };
}

function sum(entries: Entry[]): Spending {
  return spendingOf(entries.map((entry) => entry.usage));
}

export function spendingOf(usages: Usage[]): Spending {
  const usage = usages.reduce(addUsage, NO_USAGE);
  const unpriced = usages.filter(({ cost }) => cost === null).reduce(addUsage, NO_USAGE);
  return { ...usage, tokens: totalTokens(usage), unpricedTokens: totalTokens(unpriced) };
}
