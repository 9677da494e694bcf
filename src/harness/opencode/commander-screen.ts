import type { Screen } from "../../terminal/multiplexer.ts";
import type { ScreenState } from "../commander.ts";

const BOTTOM_EDGE = /^(\s*)╹▀*/;
/** A dialog lies over the conversation and leaves the editor in view. Its title line ends in `esc`. */
const DIALOG_TITLE = /\S {4,}esc(?: {2,}|\s*$)/;

/**
 * Reads the screen of OpenCode 1.x or 2.x. The editor is the last box: lines that start with `┃`, the last of them
 * naming agent and model, above a `╹` edge. A permission ask or a question takes the whole box's place.
 */
export function readScreen({ lines, cursorLine }: Screen): ScreenState {
  const bottom = lines.findLastIndex((line) => BOTTOM_EDGE.test(line));
  const [edge = "", indent = ""] = BOTTOM_EDGE.exec(lines[bottom] ?? "") ?? [];
  const top = lines.slice(0, bottom).findLastIndex((line) => !line.startsWith(`${indent}┃`));
  // The edge is as wide as the box, and a sidebar lies beyond it. Transparent themes draw no edge.
  const width = edge.endsWith("▀") ? edge.length : undefined;
  const box = lines.slice(top + 1, bottom).map((line) => line.slice(indent.length + 1, width).trim());
  const mode = box.pop() ?? "";
  const footer = lines.slice(bottom + 1).join("\n");
  const hasFocus = cursorLine === undefined || (cursorLine > top && cursorLine < bottom);
  // In shell mode the editor looks empty, and would run the wake as a command.
  const isEditor = bottom >= 0 && box.length > 0 && mode.includes("·") && !/┃|exit shell mode/.test(footer);
  if (!isEditor || !hasFocus || lines.some((line) => DIALOG_TITLE.test(line))) return { kind: "dialog" };
  const editor = box.join("\n").replace(/\[Pasted ~(\d+) lines?\]/g, "[pasted $1]");
  return { kind: /esc (again to |to )?interrupt|[■⬝]{4}/.test(footer) ? "working" : "idle", editor: editor.trim() };
}
