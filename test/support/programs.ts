import { currentEnvironment } from "../../src/base/environment.ts";
import { findProgram } from "../../src/process/which.ts";

/** Where a system program is on this machine. */
export function systemProgram(name: string) {
  return findProgram(name, currentEnvironment());
}

/** For `describe.skipIf(missing("tmux"))`. It prints a notice; under CI, where nothing may be skipped, it throws. */
export function missing(...programs: string[]) {
  const absent = programs.filter((name) => !systemProgram(name)).join(", ");
  if (!absent) return false;
  if (process.env.CI) throw new Error(`These tests need ${absent}, and CI allows no skipped suite.`);
  console.warn(`Skipping the tests that need ${absent}: not installed.`);
  return true;
}
