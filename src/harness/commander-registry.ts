import type { Environment } from "../base/environment.ts";
import type { CommanderAdapter, CommanderDetector, EnvMarker } from "./commander.ts";
import { BUILT_IN_HARNESSES, type BuiltInHarness } from "./registry.ts";
import type { DriverDeps } from "./soldier.ts";

export const COMMANDER_DETECTORS: Record<BuiltInHarness, CommanderDetector> = {
  claude: {
    marker: ({ CLAUDE_CODE_SESSION_ID: session, CLAUDE_PID }) =>
      session ? { session, pid: toPid(CLAUDE_PID) } : undefined,
    isProgram: ({ program }) => program === "claude",
    isHeadless: (env) => env.CLAUDE_CODE_SESSION_ATTENDED === "0",
  },
  opencode: {
    // 1.x names its process, and no session.
    marker: ({ OPENCODE_SESSION_ID: session, OPENCODE_PID }) =>
      session || OPENCODE_PID ? { session: session || null, pid: toPid(OPENCODE_PID) } : undefined,
    isProgram: ({ program }) => /^opencode\d?$/.test(program),
  },
  codex: {
    // A subagent has a thread of its own, and the session is its commander's thread.
    marker: ({ CODEX_THREAD_ID: thread, CODEX_SESSION_ID }) =>
      thread ? { session: CODEX_SESSION_ID || thread } : undefined,
    isProgram: ({ program }) => /^codex(-(x86_64|aarch64)-.*)?$/.test(program),
  },
  pi: {
    marker: ({ PI_SESSION_ID: session, PI_PROVIDER, PI_MODEL }) =>
      session ? { session, model: PI_PROVIDER && PI_MODEL && `${PI_PROVIDER}/${PI_MODEL}` } : undefined,
    isProgram: ({ program }) => program === "pi" || program === "pi-rpc",
  },
};

const ADAPTERS: Record<BuiltInHarness, () => Promise<{ createCommander(deps: DriverDeps): CommanderAdapter }>> = {
  claude: () => import("./claude/commander.ts"),
  opencode: () => import("./opencode/commander.ts"),
  codex: () => import("./codex/commander.ts"),
  pi: () => import("./pi/commander.ts"),
};

export type HarnessMarker = EnvMarker & { harness: BuiltInHarness };

/** The marker of each harness whose variables are in this environment. */
export function markersIn(env: Environment): HarnessMarker[] {
  return BUILT_IN_HARNESSES.flatMap((harness) => {
    const marker = COMMANDER_DETECTORS[harness].marker(env);
    return marker ? { ...marker, harness } : [];
  });
}

/**
 * Whether the caller is a headless run. If `harness` is known only it counts, since other variables may have leaked.
 */
export function isHeadless(env: Environment, harness: BuiltInHarness | undefined): boolean {
  return (harness ? [harness] : BUILT_IN_HARNESSES).some((each) => COMMANDER_DETECTORS[each].isHeadless?.(env));
}

/** Loads each adapter on first use. */
export function commanderAdapters(deps: DriverDeps): (harness: BuiltInHarness) => Promise<CommanderAdapter> {
  const loaded: Partial<Record<BuiltInHarness, Promise<CommanderAdapter>>> = {};
  return (harness) => {
    loaded[harness] ??= ADAPTERS[harness]().then(({ createCommander }) => createCommander(deps));
    return loaded[harness];
  };
}

function toPid(text: string | undefined): number | undefined {
  return text && /^[1-9]\d*$/.test(text) ? Number(text) : undefined;
}
