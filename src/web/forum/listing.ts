import { parsePatch, type StructuredPatch } from "diff";
import { NOTE_LIMITS } from "../../base/note-limits.ts";
import type { Anchor } from "../../forum/forum.ts";
import { visible } from "../visible.ts";

export interface Row {
  kind: "same" | "added" | "removed" | "hunk";
  text: string;
  /** Its number before and after the change. */
  before?: number;
  after?: number;
}

/** One file of a diff, or the whole of a text. */
export interface Listing {
  name: string;
  /** What a note names as its file. The forum's own subject needs no name. */
  file: string | undefined;
  remark: string | undefined;
  rows: Row[];
  insertions: number;
  deletions: number;
}

export function listText(name: string, text: string, changedLines: number[]): Listing {
  const changed = new Set(changedLines);
  const rows = visible(text)
    .replace(/\n$/, "")
    .split("\n")
    .map((line, index): Row => ({ kind: changed.has(index + 1) ? "added" : "same", text: line, after: index + 1 }));
  return { name, file: undefined, remark: undefined, rows, insertions: 0, deletions: 0 };
}

/** `isOfSubject`: the diff is of the reviewed document itself, and not of a repository's files. */
export function listDiff(diff: string, isOfSubject: boolean): Listing[] {
  if (diff.trim() === "") return [];
  return parsePatch(diff).map((patch) => {
    const [before, after] = [patch.oldFileName, patch.newFileName].map((path = "") =>
      patch.isGit ? path.replace(/^[ab]\//, "") : path,
    );
    const name = (patch.isDelete ? before : after) ?? "";
    const rows = patch.hunks.flatMap(rowsOf);
    const [insertions = 0, deletions = 0] = ["added", "removed"].map(
      (kind) => rows.filter((row) => row.kind === kind).length,
    );
    return { name, file: isOfSubject ? undefined : name, remark: remarkOn(patch, before), rows, insertions, deletions };
  });
}

export function totalOf(listings: Listing[]): Pick<Listing, "insertions" | "deletions"> {
  const sum = (key: "insertions" | "deletions"): number => listings.reduce((total, listing) => total + listing[key], 0);
  return { insertions: sum("insertions"), deletions: sum("deletions") };
}

export function anchorOfRows({ file }: Listing, rows: Row[], selected?: string): Anchor | undefined {
  const present = rows.filter((row) => row.after !== undefined);
  const chosen = present.length > 0 ? present : rows.filter((row) => row.before !== undefined);
  const [line, endLine] = [chosen[0], chosen.at(-1)].map((row) => row?.after ?? row?.before);
  if (!line) return undefined;
  const quote = (selected ?? chosen.map(({ text }) => text).join("\n")).trim().slice(0, NOTE_LIMITS.quote);
  return { kind: "line", file, line, endLine, quote, ...(present.length === 0 && { removed: true }) };
}

/** The row's number on the side of the diff that an anchor is about. */
export function numberFor(anchor: Anchor, row: Row): number | undefined {
  return anchor.removed ? (row.kind === "removed" ? row.before : undefined) : row.after;
}

function rowsOf({ oldStart, newStart, newLines, lines }: StructuredPatch["hunks"][number]): Row[] {
  let [before, after] = [oldStart, newStart];
  const rows = lines.flatMap((line): Row | [] => {
    const text = visible(line.slice(1).replace(/\r$/, ""));
    if (line.startsWith("\\")) return [];
    if (line.startsWith("+")) return { kind: "added", text, after: after++ };
    if (line.startsWith("-")) return { kind: "removed", text, before: before++ };
    return { kind: "same", text, before: before++, after: after++ };
  });
  return newStart > 1
    ? [{ kind: "hunk", text: `Lines ${newStart}–${newStart + Math.max(newLines, 1) - 1}` }, ...rows]
    : rows;
}

function remarkOn(patch: StructuredPatch, before: string | undefined): string | undefined {
  const remarks = [
    patch.isCreate && "new",
    patch.isDelete && "deleted",
    patch.isRename && `renamed from ${before}`,
    patch.isBinary && "binary",
    patch.oldMode && patch.newMode && `mode ${patch.oldMode} → ${patch.newMode}`,
  ];
  return remarks.filter(Boolean).join(", ") || undefined;
}
