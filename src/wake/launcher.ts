import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { packagePath } from "../installation.ts";
import { unlessMissing } from "../store/files.ts";

/** Keeps `bin/vx` under `VX_HOME`, through which a hook finds this vx and its node on any `PATH`. */
export function writeLauncher(home: string): void {
  const [node, vx] = [process.execPath, packagePath("bin", "vx")].map((path) => `'${path.replaceAll("'", `'\\''`)}'`);
  const script = `#!/bin/sh
[ -x ${node} ] && [ -f ${vx} ] && exec ${node} ${vx} "$@"
# That installation has moved or was removed.
vx=$(command -v vx) && [ ! "$vx" -ef "$0" ] || exit 0
exec "$vx" "$@"
`;
  const path = join(home, "bin", "vx");
  if (unlessMissing(() => readFileSync(path, "utf8")) === script) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, script, { mode: 0o700 });
}
