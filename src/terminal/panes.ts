import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import type { Launch } from "../harness/soldier.ts";
import { ancestors, type Relative } from "../process/ancestry.ts";
import { herdr } from "./herdr.ts";
import type { Multiplexer, Pane, PaneState } from "./multiplexer.ts";
import { tmux } from "./tmux.ts";

export { type Pane, paneSchema } from "./multiplexer.ts";

export function multiplexer(pane: Pane): Multiplexer {
  return { tmux, herdr }[pane.kind];
}

/** The live panes that an environment names: two where one multiplexer runs inside the other. */
export async function namedPanes(env: Environment): Promise<PaneState[]> {
  const found = await Promise.all([tmux, herdr].map((each) => each.find(env).catch(() => undefined)));
  return found.filter((state) => state !== undefined);
}

/** The one of these panes that is nearest among a process's ancestors. */
export function enclosingPane(panes: PaneState[], chain: Relative[]): PaneState | undefined {
  return chain.flatMap(({ pid }) => panes.filter((state) => state.pid === pid))[0];
}

/**
 * The herdr or tmux pane in which a caller runs, checked against the multiplexer. A command that a harness's shared
 * service runs has no pane among its ancestors, so its variables are trusted.
 */
export async function findPane(caller: { pid: number; env: Environment }): Promise<Pane | undefined> {
  const panes = await namedPanes(caller.env);
  const nearest = panes.length > 1 ? enclosingPane(panes, await ancestors(caller.pid)) : undefined;
  return (nearest ?? panes[0])?.pane;
}

/** Opens a new tab or window beside a pane, without taking the focus. */
export async function openPane(beside: Pane, title: string, launch: Launch): Promise<Pane> {
  if (await multiplexer(beside).inspect(beside)) return multiplexer(beside).open(beside, title, launch);
  throw new VxError("pane_gone", `The pane from which this task was dispatched (${paneName(beside)}) has ended.`, {
    hint: "Use `vx attach <id>` or `vx logs <id> -f` to watch the soldier.",
  });
}

/** Does nothing if the pane is gone or is no longer the same one. */
export async function closePane(pane: Pane): Promise<void> {
  const { inspect, close } = multiplexer(pane);
  if (!(await inspect(pane))) return;
  await close(pane).catch(async (error) => {
    // Its command may have ended at the same moment.
    if (await inspect(pane)) throw error;
  });
}

export function paneName(pane: Pane): string {
  return `${pane.kind} ${pane.id}`;
}
