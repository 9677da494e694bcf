import { type Environment, places } from "../base/environment.ts";
import { pidExists } from "../base/pid.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { COMMANDER_SIGNS, type HarnessMark } from "../harness/commander-registry.ts";
import { type BuiltInHarness, isBuiltIn } from "../harness/registry.ts";
import { ancestors, type Relative, startedWith } from "../process/ancestry.ts";
import { identifyProcess } from "../process/identity.ts";
import type { PaneState } from "../terminal/multiplexer.ts";
import { enclosingPane, namedPanes } from "../terminal/panes.ts";
import { observeShared } from "./presence.ts";
import type { DetectedCommander } from "./record.ts";

interface Suspect {
  mark: HarnessMark;
  /** The nearest ancestor that is this harness. */
  host: Relative | undefined;
}

/** Finds the commander behind a command, from its variables, its ancestors and its pane. */
export async function detectCommander(
  caller: { pid: number; env: Environment },
  marks: HarnessMark[],
  adapterOf: (harness: BuiltInHarness) => Promise<CommanderAdapter>,
): Promise<DetectedCommander | null> {
  const [chain, panes] = await Promise.all([ancestors(caller.pid), namedPanes(caller.env)]);
  const suspect = chooseHarness(marks, chain, panes);
  if (!suspect) return null;
  const { mark, host } = suspect;
  const { harness } = mark;
  const adapter = await adapterOf(harness);
  const reporting = panes.find(({ agent }) => agent?.harness === harness);
  const { program = null, openMark = null, ...seating } = await adapter.seat(mark, places(caller.env), host);
  const known = { ...seating, harness, program, openMark, places: places(caller.env), model: mark.model || null };

  if (seating.isShared) {
    // tmux comes first: inside herdr, it is the nearer of the two.
    const state = reporting ?? panes[0];
    const id = `${harness}-${seating.session ?? state?.pane.identity}`;
    const detected = { ...known, id, ui: null, pane: state?.pane ?? null, inPane: !mark.session };
    const { gone: _, ...seen } = state ? await observeShared(detected, state, adapter) : {};
    return seating.session || reporting ? { ...detected, ...seen } : null;
  }
  const pid = host ? outermost(harness, host, chain).pid : mark.pid;
  const ui = (pid && identifyProcess(pid)) || null;
  const state = enclosingPane(panes, chain) ?? (reporting?.pid === undefined ? reporting : undefined);
  const session = seating.session ?? (state === reporting ? state?.agent?.session : undefined) ?? null;
  const id = `${harness}-${session ?? (ui ? `${ui.pid}-${ui.started}` : state?.pane.identity)}`;
  return { ...known, id, session, ui, pane: state?.pane ?? null, inPane: state !== undefined };
}

/**
 * Variables leak from a harness into all that it starts, so the nearest harness among the ancestors decides. A script
 * that names a session itself is nearer still.
 */
export function chooseHarness(marks: HarnessMark[], chain: Relative[], panes: PaneState[]): Suspect | undefined {
  const own = enclosingPane(panes, chain);
  const live = marks.filter(({ session, pid }) => session && (!pid || pidExists(pid)));
  const setBelow = (above: Relative | undefined): HarnessMark | undefined =>
    above && live.find(({ session }) => startedWith(above, `=${session}`) === false);

  for (const [index, host] of chain.entries()) {
    const mark = marks.find(({ harness, pid }) => pid === host.pid || COMMANDER_SIGNS[harness].isProgram(host));
    if (mark) {
      const scripted = setBelow(chain[index - 1]);
      if (!scripted) return { mark, host };
      const isLeaked = scripted.pid === host.pid && COMMANDER_SIGNS[scripted.harness].isProgram(host);
      return { mark: isLeaked ? { ...scripted, pid: undefined } : scripted, host: undefined };
    }
    // What lies beyond the pane only started the multiplexer.
    if (host.pid === own?.pid) break;
  }
  // A script or a detached command has no harness above it. What a pane began with is the multiplexer's, not the person's.
  const mark = own ? setBelow(chain.find(({ pid }) => pid === own.pid)) : live[0];
  if (mark) return { mark, host: undefined };

  const agent = (own ?? panes.find(({ pid }) => pid === undefined))?.agent;
  if (!agent || !isBuiltIn(agent.harness)) return undefined;
  const { isProgram } = COMMANDER_SIGNS[agent.harness];
  return { mark: { harness: agent.harness, session: agent.session ?? null }, host: chain.find(isProgram) };
}

/** A UI may run its commands through a server of its own, which is the same program. */
function outermost(harness: BuiltInHarness, host: Relative, chain: Relative[]): Relative {
  const parent = chain[chain.indexOf(host) + 1];
  const isServer = host.foreground <= 0 && parent && COMMANDER_SIGNS[harness].isProgram(parent);
  return isServer && parent.foreground > 0 ? parent : host;
}
