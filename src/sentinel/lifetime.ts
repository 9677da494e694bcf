import { lstatSync, watch } from "node:fs";
import { dirname } from "node:path";
import { installed, packagePath } from "../base/installation.ts";

const IDLE_LIMIT = 2 * 60 * 60_000;
const IDLE_CHECK = 15 * 60_000;
/** An install removes the package and then writes it again, which takes a while. */
const INSTALL_CHECK = 1000;
const INSTALL_CHECKS = 120;

/** Calls back when a file is removed. */
export function whenRemoved(path: string, action: () => void): void {
  watchQuietly(dirname(path), () => {
    if (!lstatSync(path, { throwIfNoEntry: false })) action();
  });
}

/** Calls back when another build has taken this one's place. Its templates and pages are then no longer this one's. */
export function whenReplaced(action: () => void): void {
  let timer: NodeJS.Timeout | undefined;
  const check = (triesLeft: number): void => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const found = installed();
      if (found === "missing" && triesLeft > 0) check(triesLeft - 1);
      else if (found !== "same") action();
    }, INSTALL_CHECK);
  };
  watchQuietly(packagePath("dist"), () => check(INSTALL_CHECKS));
}

/** Calls back once there has been nothing to watch for a long time. */
export function whenIdle(state: { isBusy(): boolean; lastUsed(): number }, action: () => void): void {
  let lastBusy = Date.now();
  setInterval(() => {
    if (state.isBusy()) lastBusy = Date.now();
    else if (Date.now() - Math.max(lastBusy, state.lastUsed()) > IDLE_LIMIT) action();
  }, IDLE_CHECK);
}

function watchQuietly(folder: string, onChange: () => void): void {
  try {
    watch(folder, onChange).on("error", onChange);
  } catch {
    // The system's watches can run out. The sentinel's real work matters more than these courtesies.
  }
}
