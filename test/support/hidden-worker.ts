import { join } from "node:path";
import { Project } from "./project.ts";
import type { RunOptions } from "./run.ts";
import { quote } from "./steps.ts";
import { until } from "./until.ts";
import type { World } from "./world.ts";

/** Mount namespaces are Linux's. */
export const canHideWorker = process.platform === "linux";

/**
 * Has the world's sentinel use a worker in another process, over a pipe. The worker's folder is a file system that
 * exists only in its own mount namespace, where the sentinel's folder and `hidden` are empty in turn.
 */
export async function hideWorker(world: World, hidden: string[]) {
  const home = world.folder("worker").path;
  const isRoot = process.getuid?.() === 0;
  const mounts = [home, world.folder(world.vxHome).path, ...hidden].map(
    (path) => `mount -t tmpfs -o mode=700 none ${quote(path)}`,
  );
  const user = isRoot ? [] : ["--map-current-user", "--keep-caps"];
  const holder = world.run("unshare", [...user, "--mount", "sh", "-ec", `${mounts.join("; ")}; exec sleep infinity`]);
  const { pid } = holder.child;
  await Promise.race([
    until(() => world.processes().some((each) => each.pid === pid && each.command === "sleep infinity")),
    holder.then(({ stderr }) => Promise.reject(new Error(`Could not make a mount namespace: ${stderr}`))),
  ]);
  const enter = `nsenter --target ${pid} --mount ${isRoot ? "" : "--user --preserve-credentials"}`;
  world.install("on-worker", `VX_HOME=${quote(home)} exec ${enter} "$@"`);
  world.env.VX_WORKER_WRAPPER = join(world.bin, "on-worker");
  // One that runs already has a worker of its own.
  await world.vx("sentinel", "stop");

  return {
    home,
    /** A folder as the worker sees it. */
    folder: (path: string) =>
      new (class extends Project {
        run(program: string, args: string[] = [], options: RunOptions = {}) {
          return world.run("on-worker", ["env", "--chdir", path, program, ...args], options);
        }
      })(world, `/proc/${pid}/root${path}`),
  };
}
