import type { Call } from "./call.ts";
import type { Services } from "./services.ts";

/** Busy soldiers change their activity far more often than anyone can read it. */
const WATCH_INTERVAL = 100;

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

/** Sends the state now and after each change, until the client goes away. */
export function stream<State>(services: Services, call: Call<State>, read: () => State): Promise<never> {
  return new Promise((_, reject) => {
    let isDue = false;
    let last: string | undefined;
    const send = (): void => {
      isDue = false;
      try {
        const state = read();
        const text = JSON.stringify(state);
        if (text !== last) call.emit(state);
        last = text;
      } catch (error) {
        reject(error);
      }
    };
    onAnyChange(services, call.signal, () => {
      if (!isDue) setTimeout(send, WATCH_INTERVAL);
      isDue = true;
    });
    call.signal.addEventListener("abort", () => reject(call.signal.reason));
    send();
  });
}
