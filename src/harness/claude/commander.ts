import type { Screen } from "../../terminal/multiplexer.ts";
import type { CommanderAdapter, ScreenState } from "../commander.ts";

/** Its hooks run `vx sentinel await`. Esc ends a turn without running any, so typing is kept as the way in after that. */
export function createCommander(): CommanderAdapter {
  return {
    describeSession: async ({ session }) => ({
      session,
      isShared: false,
      noInbox: "Claude Code is mid-turn, or has not run vx's hook",
    }),
    readScreen,
  };
}

/** The editor lies between the last two rules and starts with `❯`. Shell mode has `!` there, and dialogs no such box. */
export function readScreen({ lines, cursorLine }: Screen): ScreenState {
  const [top = -1, bottom = -1] = lines.flatMap((line, index) => (/^─{8}/.test(line) ? index : [])).slice(-2);
  const box = lines.slice(top + 1, bottom).join("\n");
  const footer = lines.slice(bottom + 1).join("\n");
  const hasFocus = cursorLine === undefined || (cursorLine > top && cursorLine < bottom);
  if (bottom < 0 || !box.startsWith("❯") || !hasFocus || /esc to cancel/i.test(footer)) return { kind: "dialog" };
  const editor = box
    .slice(1)
    .replace(/\[Pasted text #\d+(?: \+(\d+) lines)?\]/g, (_, more = 0) => `[pasted ${+more + 1}]`);
  return { kind: /esc to interrupt/i.test(footer) ? "working" : "idle", editor: editor.trim() };
}
