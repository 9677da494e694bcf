import type { Screen } from "../../terminal/multiplexer.ts";
import type { ScreenState } from "../commander.ts";

const DIALOG: ScreenState = { kind: "dialog" };
/** A dialog lies over the conversation and leaves the editor in view. Its title line ends in `esc`. */
const DIALOG_TITLE = /\S {4,}esc(?: {2,}|\s*$)/;
const WORKING = /esc (again to |to )?interrupt|[■⬝]{4}/;

/**
 * Reads the screen of OpenCode 1.x or 2.x. The editor is the last box: lines that start with `┃`, the last of them
 * naming agent and model, above a `╹` edge. A permission ask or a question takes the whole box's place.
 */
export function readScreen({ lines, cursorLine }: Screen): ScreenState {
  const bottom = lines.findLastIndex((line) => /^ *┃/.test(line)) + 1;
  const left = lines[bottom - 1]?.indexOf("┃");
  if (left === undefined || lines.some((line) => DIALOG_TITLE.test(line))) return DIALOG;
  const top = lines.slice(0, bottom).findLastIndex((line) => line[left] !== "┃");
  const footer = lines.slice(bottom + 1).join("\n");
  // Transparent themes draw no edge, but the footer ends where the box does.
  const edge = /^ *╹▀+/.exec(lines[bottom] ?? "")?.[0];
  const width = (edge ?? /^.* commands/m.exec(footer)?.[0])?.length;
  const box = lines.slice(top + 1, bottom).map((line) => line.slice(left + 1, width).trim());
  // In shell mode the editor looks empty, and would run the wake as a command.
  if (!box.pop()?.includes("·") || box.length === 0 || footer.includes("exit shell mode")) return DIALOG;

  const hasFocus =
    cursorLine === undefined
      ? width !== undefined && !hasTerminalBeside(lines, width)
      : cursorLine > top && cursorLine < bottom;
  if (!hasFocus) return DIALOG;
  const editor = box.join("\n").replace(/\[Pasted ~(\d+) lines?\]/g, "[pasted $1]");
  return { kind: WORKING.test(footer) ? "working" : "idle", editor: editor.trim() };
}

/** Beside the editor there may be the sidebar, or a shell that could have the keyboard. */
function hasTerminalBeside(lines: string[], width: number): boolean {
  // The first line holds the tabs, which run across both.
  const beside = lines
    .slice(1)
    .map((line) => line.slice(width).trim())
    .filter(Boolean);
  return beside.length > 0 && !beside.some((text) => /\d% used$/.test(text));
}
