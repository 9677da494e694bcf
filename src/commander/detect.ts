import { type Environment, pathVariables } from "../base/environment.ts";
import { pidExists } from "../base/pid.ts";
import type { CommanderAdapter } from "../harness/commander.ts";
import { COMMANDER_DETECTORS, type HarnessMarker } from "../harness/commander-registry.ts";
import { type BuiltInHarness, isBuiltIn } from "../harness/registry.ts";
import { ancestors, type Relative, startedWith } from "../process/ancestry.ts";
import { identifyProcess } from "../process/identity.ts";
import type { PaneState } from "../terminal/multiplexer.ts";
import { enclosingPane, namedPanes } from "../terminal/panes.ts";
import { checkSharedPresence } from "./presence.ts";
import type { DetectedCommander } from "./record.ts";

interface HarnessMatch {
  marker: HarnessMarker;
  /** The nearest ancestor that is this harness. */
  harnessProcess: Relative | undefined;
}

/** Finds the commander behind a command, from its variables, its ancestors and its pane. */
export async function detectCommander(
  caller: { pid: number; env: Environment },
  markers: HarnessMarker[],
  adapterOf: (harness: BuiltInHarness) => Promise<CommanderAdapter>,
): Promise<DetectedCommander | null> {
  const [chain, panes] = await Promise.all([ancestors(caller.pid), namedPanes(caller.env)]);
  const match = chooseHarness(markers, chain, panes);
  if (!match) return null;
  const { marker, harnessProcess } = match;
  const { harness } = marker;
  const adapter = await adapterOf(harness);
  const reporting = panes.find(({ agent }) => agent?.harness === harness);
  const {
    program = null,
    openMark = null,
    ...sessionInfo
  } = await adapter.describeSession(marker, pathVariables(caller.env), harnessProcess);
  const known = {
    ...sessionInfo,
    harness,
    program,
    openMark,
    pathVariables: pathVariables(caller.env),
    model: marker.model || null,
  };

  if (sessionInfo.isShared) {
    // `panes` lists tmux first, since tmux inside herdr is the nearer of the two.
    const state = reporting ?? panes[0];
    const id = `${harness}-${sessionInfo.session ?? state?.pane.identity}`;
    const detected = { ...known, id, ui: null, pane: state?.pane ?? null, inPane: !marker.session };
    const { gone: _, ...seen } = state ? await checkSharedPresence(detected, state, adapter) : {};
    return sessionInfo.session || reporting ? { ...detected, ...seen } : null;
  }
  const pid = harnessProcess ? outermost(harness, harnessProcess, chain).pid : marker.pid;
  const ui = (pid && identifyProcess(pid)) || null;
  const state = enclosingPane(panes, chain) ?? (reporting?.pid === undefined ? reporting : undefined);
  const session = sessionInfo.session ?? (state === reporting ? state?.agent?.session : undefined) ?? null;
  const id = `${harness}-${session ?? (ui ? `${ui.pid}-${ui.started}` : state?.pane.identity)}`;
  return { ...known, id, session, ui, pane: state?.pane ?? null, inPane: state !== undefined };
}

/**
 * Decides which harness ran a command. Variables leak from a harness into everything that it starts, so the nearest
 * harness among the ancestors wins, unless a script below it set a session variable itself.
 */
export function chooseHarness(
  markers: HarnessMarker[],
  chain: Relative[],
  panes: PaneState[],
): HarnessMatch | undefined {
  const own = enclosingPane(panes, chain);
  const live = markers.filter(({ session, pid }) => session && (!pid || pidExists(pid)));
  const setBelow = (above: Relative | undefined): HarnessMarker | undefined =>
    above && live.find(({ session }) => startedWith(above, `=${session}`) === false);

  for (const [index, harnessProcess] of chain.entries()) {
    const marker = markers.find(
      ({ harness, pid }) => pid === harnessProcess.pid || COMMANDER_DETECTORS[harness].isProgram(harnessProcess),
    );
    if (marker) {
      const scripted = setBelow(chain[index - 1]);
      if (!scripted) return { marker, harnessProcess };
      const isLeaked =
        scripted.pid === harnessProcess.pid && COMMANDER_DETECTORS[scripted.harness].isProgram(harnessProcess);
      return { marker: isLeaked ? { ...scripted, pid: undefined } : scripted, harnessProcess: undefined };
    }
    // Processes above the pane only started the multiplexer.
    if (harnessProcess.pid === own?.pid) break;
  }
  // A script or a detached command has no harness ancestor, so use the variables. Ignore those that the pane started
  // with, which it inherited from the multiplexer.
  const marker = own ? setBelow(chain.find(({ pid }) => pid === own.pid)) : live[0];
  if (marker) return { marker, harnessProcess: undefined };

  const agent = (own ?? panes.find(({ pid }) => pid === undefined))?.agent;
  if (!agent || !isBuiltIn(agent.harness)) return undefined;
  const { isProgram } = COMMANDER_DETECTORS[agent.harness];
  return { marker: { harness: agent.harness, session: agent.session ?? null }, harnessProcess: chain.find(isProgram) };
}

/** Returns the UI process: a UI may run its commands through a child server that is the same program. */
function outermost(harness: BuiltInHarness, harnessProcess: Relative, chain: Relative[]): Relative {
  const parent = chain[chain.indexOf(harnessProcess) + 1];
  const isServer = harnessProcess.foreground <= 0 && parent && COMMANDER_DETECTORS[harness].isProgram(parent);
  return isServer && parent.foreground > 0 ? parent : harnessProcess;
}
