import type { CommanderAdapter } from "../commander.ts";

/** Nothing reaches Pi from outside: its extension runs `vx sentinel await`. */
export function createCommander(): CommanderAdapter {
  return {
    describeSession: async ({ session }) => ({
      session,
      isShared: false,
      noInbox: "Pi is mid-turn, or has not loaded vx's extension",
    }),
  };
}
