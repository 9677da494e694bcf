import type { Services } from "./services.ts";

/** Calls back after anything that `status` or the muster shows may have changed, until the signal aborts. */
export function onAnyChange(
  { tasks, campaigns, landing, shipping, wakes, pending }: Services,
  signal: AbortSignal,
  callback: () => void,
): void {
  if (signal.aborted) return;
  const sources = [tasks, campaigns, landing, shipping, wakes, pending].map((service) => service.changed);
  const stops = [...sources, tasks.activityChanged].map((source) => source.add(callback));
  signal.addEventListener("abort", () => {
    for (const stop of stops) stop();
  });
}

/** Resolves with the first value that `look` finds, looking again after each change. */
export function until<Value>(services: Services, signal: AbortSignal, look: () => Value | undefined): Promise<Value> {
  const done = new AbortController();
  return new Promise<Value>((resolve, reject) => {
    signal.throwIfAborted();
    const check = (): void => {
      try {
        const value = look();
        if (value !== undefined) resolve(value);
      } catch (error) {
        reject(error);
      }
    };
    signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
    onAnyChange(services, done.signal, check);
    check();
  }).finally(() => done.abort());
}
