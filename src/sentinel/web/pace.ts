/** Busy soldiers change things far more often than anyone can read. */
const INTERVAL = 60;

/**
 * A function that has `action` run soon: at once after a quiet spell or if `isUrgent`, and otherwise once an interval.
 * Even at once means after the present turn, in which a wake may be leaving.
 */
export function paced(action: () => unknown, signal: AbortSignal): (isUrgent?: unknown) => void {
  let timer: NodeJS.Timeout | undefined;
  let isImminent = false;
  let ranAt = 0;
  const run = (): void => {
    clearTimeout(timer);
    timer = undefined;
    isImminent = false;
    ranAt = Date.now();
    // As a promise, so that a fault in one page's view is logged and does not end the sentinel.
    if (!signal.aborted) void Promise.resolve().then(action);
  };
  return (isUrgent) => {
    if (isImminent) return;
    const rest = ranAt + INTERVAL - Date.now();
    if (isUrgent === true || rest <= 0) {
      isImminent = true;
      setImmediate(run);
    } else timer ??= setTimeout(run, rest);
  };
}
