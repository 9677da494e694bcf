import { join } from "node:path";
import { until } from "./until.ts";
import type { World } from "./world.ts";

let pauses = 0;

/** A shell command that waits until the test lets it go on. */
export function pause(world: World) {
  const [reached, open] = ["reached", "open"].map((name) => `${name}-${++pauses}`);
  const root = world.folder(world.root);
  return {
    command: `touch ${join(root.path, reached)}; until test -e ${join(root.path, open)}; do sleep 0.02; done`,
    reached: () => until(() => root.has(reached)),
    release: () => root.write({ [open]: "" }),
  };
}
