import { createHash } from "node:crypto";
import { structuredPatch } from "diff";

/**
 * The state of one of vx's parts in a file. `stale`: written by another version of vx, so it can be replaced. `edited`:
 * changed by the person, so it is kept. `malformed`: vx cannot find its own part, so the file is left alone.
 */
export type PartState = "absent" | "current" | "stale" | "edited" | "malformed";

export type PartKind = "block" | "skill" | "command" | "hook" | "config";

export interface Finding {
  /** From the checkout's root. */
  path: string;
  kind: PartKind;
  state: PartState;
  /** For `edited`, the difference from vx's text. For `malformed`, the fault and its place. */
  detail?: string;
}

export const LINE_END = /\r\n|\r|\n/;

/** The line end that a text uses. */
export function lineEnd(text: string): string {
  return LINE_END.exec(text)?.[0] ?? "\n";
}

/** A hash that ignores what editors, formatters and git change by themselves, such as line ends and blank lines. */
export function fingerprint(text: string): string {
  return createHash("sha256").update(meaningfulLines(text)).digest("hex").slice(0, 8);
}

export function stateOf(found: string, wanted: string, written: string | undefined): "current" | "stale" | "edited" {
  const print = fingerprint(found);
  if (print === fingerprint(wanted)) return "current";
  return print === written ? "stale" : "edited";
}

/** The lines of vx's text that the person removed (-) and those that they added (+). */
export function difference(wanted: string, found: string): string {
  const options = { context: 0, maxEditLength: 500 };
  const patch = structuredPatch("", "", meaningfulLines(wanted), meaningfulLines(found), "", "", options);
  return patch?.hunks.flatMap((hunk) => hunk.lines).join("\n") ?? "(more than 500 lines differ)";
}

function meaningfulLines(text: string): string {
  return text
    .replace(/^\ufeff/, "")
    .split(LINE_END)
    .map((line) => line.replaceAll("\u00a0", " ").trimEnd())
    .filter(Boolean)
    .map((line) => `${line}\n`)
    .join("");
}
