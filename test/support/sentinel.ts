import { signal } from "./processes.ts";
import { until } from "./until.ts";
import type { World } from "./world.ts";

/** The world's sentinel, found without running a command, which would start one. */
export function sentinelPid(world: World) {
  return world.processes().find(({ command }) => !command.startsWith("/bin/sh") && command.includes("/sentinel.cjs "))
    ?.pid;
}

/** As in a crash. Its parent then starts another. */
export async function killSentinel(world: World) {
  const pid = await until(() => sentinelPid(world));
  signal(pid, "SIGKILL");
  await until(() => sentinelPid(world) !== pid);
}

/** As in a reboot: every process of the world ends at once, and its files stay. */
export async function powerOff(world: World) {
  await until(() => world.processes().filter(({ pid }) => signal(pid, "SIGKILL")).length === 0);
}
