import type { Usage } from "./events.ts";

/** What was used between two readings of a running total. Never negative: a restarted harness may report less. */
export function usageSince(start: Usage, now: Usage): Usage {
  const since = (key: keyof Usage): number => Math.max(0, (now[key] ?? 0) - (start[key] ?? 0));
  return {
    input: since("input"),
    output: since("output"),
    cacheRead: since("cacheRead"),
    cacheWrite: since("cacheWrite"),
    cost: now.cost === null ? null : since("cost"),
  };
}
