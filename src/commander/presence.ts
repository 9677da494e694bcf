import { existsSync } from "node:fs";
import { pidExists } from "../base/pid.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { COMMANDER_DETECTORS } from "../harness/commander-registry.ts";
import { foregroundProcesses } from "../process/ancestry.ts";
import { identifyProcess, isRunning } from "../process/identity.ts";
import type { PaneState } from "../terminal/multiplexer.ts";
import { multiplexer } from "../terminal/panes.ts";
import type { CommanderRecord, DetectedCommander } from "./record.ts";

/**
 * Changes to a commander's record. Empty if the check was inconclusive: a commander is never marked gone on a guess.
 */
export type Presence = Partial<Pick<CommanderRecord, "session" | "ui" | "inPane" | "gone">>;

const PROCESS_ENDED = "its process has ended";
export const OTHER_SESSION = "its terminal shows another session";
const CLOSED = "its session is no longer open";
const PANE_ENDED = "its pane has ended";

/** Checks the process and the pane in which a commander was last seen. */
export async function checkPresence(commander: CommanderRecord, adapter: CommanderAdapter): Promise<Presence> {
  const { ui, pane, isShared, inPane, openMark } = commander;
  if (!isShared && ui && !isRunning(ui)) return { gone: PROCESS_ENDED };
  if (openMark && !existsSync(openMark)) return { gone: CLOSED };
  if (commander.gone === CLOSED) return { gone: null };
  // tmux knows nothing of sessions, so it cannot add to what a commander's own process says.
  if (!pane || (!isShared && pane.kind === "tmux")) return {};
  const state = await multiplexer(pane).inspect(pane);
  // A UI ends with its pane. While it runs, the multiplexer has only stopped answering, as after its upgrade.
  if (!state) return inPane && !(ui && isRunning(ui)) ? { gone: PANE_ENDED } : {};
  return isShared ? checkSharedPresence(commander, state, adapter) : reportedByHerdr(commander, state);
}

/** A commander in a shared service is in a pane only while the harness runs there and shows its session. */
export async function checkSharedPresence(
  commander: DetectedCommander,
  state: PaneState,
  adapter: CommanderAdapter,
): Promise<Presence> {
  const unseen = (reason: string): Presence => (commander.inPane ? { gone: reason } : {});
  const ui = commander.ui && isRunning(commander.ui) ? commander.ui : await uiIn(state, commander);
  const { agent } = state;
  if (!ui && agent?.harness !== commander.harness) return unseen(PROCESS_ENDED);
  if (!commander.session) return { ...reportedByHerdr(commander, state), ui };
  const shows = agent?.session ? agent.session === commander.session : await adapter.hasTitle?.(commander, state.title);
  if (shows) return { ui, inPane: true, gone: null };
  if (shows === false) return unseen(OTHER_SESSION);
  return commander.ui && commander.ui !== ui ? unseen(PROCESS_ENDED) : {};
}

function reportedByHerdr({ harness, session, ui }: DetectedCommander, { agent }: PaneState): Presence {
  if (agent?.harness !== harness) return ui ? {} : { gone: PROCESS_ENDED };
  if (!agent.session) return {};
  return session && session !== agent.session ? { gone: OTHER_SESSION } : { session: agent.session, gone: null };
}

async function uiIn({ pid }: PaneState, { harness }: DetectedCommander): Promise<DetectedCommander["ui"]> {
  const found = pid && (await foregroundProcesses(pid)).find(COMMANDER_DETECTORS[harness].isProgram);
  return (found && identifyProcess(found.pid)) || null;
}

/** Whether another presence check could find that a gone commander is back. Any can come back by running a command. */
export function canReturn({ gone, pane, isShared }: CommanderRecord): boolean {
  if (gone === CLOSED) return true;
  return pane !== null && gone !== PANE_ENDED && (isShared || (pane.kind === "herdr" && gone === OTHER_SESSION));
}

/** A cheap guess (a system call or two) that can run for every command. `checkPresence` gives the real answer. */
export function mayHaveGone({ ui, openMark }: CommanderRecord): boolean {
  return (ui !== null && !pidExists(ui.pid)) || (openMark !== null && !existsSync(openMark));
}
