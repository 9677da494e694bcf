import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { packagePath } from "../base/installation.ts";
import { unlessMissing } from "../store/files.ts";

export function launcherPath(home: string): string {
  return join(home, "bin", "vx");
}

/** Writes `bin/vx` under `VX_HOME`, a script through which a hook finds this vx and its node whatever its `PATH`. */
export function writeLauncher(home: string): void {
  if (launchesThisVx(home)) return;
  mkdirSync(dirname(launcherPath(home)), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(launcherPath(home), script(), { mode: 0o700 });
}

export function launchesThisVx(home: string): boolean {
  return unlessMissing(() => readFileSync(launcherPath(home), "utf8")) === script();
}

function script(): string {
  const [node, vx] = [process.execPath, packagePath("bin", "vx")].map((path) => `'${path.replaceAll("'", `'\\''`)}'`);
  return `#!/bin/sh
[ -x ${node} ] && [ -f ${vx} ] && exec ${node} ${vx} "$@"
# That installation has moved or was removed.
vx=$(command -v vx) && [ ! "$vx" -ef "$0" ] || exit 0
exec "$vx" "$@"
`;
}
