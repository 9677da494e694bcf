import MarkdownIt from "markdown-it";
import { difference, fingerprint, LINE_END, lineEnd, stateOf } from "./part.ts";

const MARKER = /^\s*<!--\s*(BEGIN|END)\s+VX(?:\s+hash:\s*(\w*))?\s*-->\s*$/i;

interface Marker {
  word: string;
  hash: string | undefined;
  line: number;
  start: number;
  end: number;
}

export type Block =
  | { state: "absent" }
  | { state: "malformed"; detail: string }
  | { state: "current" | "stale"; start: number; end: number }
  | { state: "edited"; detail: string };

/** Finds vx's block in a rules file, and compares it with the body that this vx would write. */
export function findBlock(text: string, body: string): Block {
  const [begin, end, extra] = markers(text);
  if (!begin) return { state: "absent" };
  if (begin.word !== "BEGIN") return malformed(begin, "ends a block that has no BEGIN VX line");
  if (end?.word !== "END") return malformed(begin, "begins a block that has no END VX line");
  if (extra) return malformed(extra, "is a marker after the block has ended");
  const found = text.slice(begin.end, end.start);
  const state = stateOf(found, body, begin.hash);
  return state === "edited" ? { state, detail: difference(body, found) } : { state, start: begin.start, end: end.end };
}

/** The file with the block added or refreshed. `text` is undefined for a file that does not exist. */
export function withBlock(text: string | undefined, body: string): string {
  const eol = lineEnd(text ?? "");
  const lines = [`<!-- BEGIN VX hash:${fingerprint(body)} -->`, ...body.split(LINE_END), "<!-- END VX -->"];
  const block = lines.join(eol);
  if (text === undefined) return block + eol;
  const found = findBlock(text, body);
  if (found.state === "stale") return text.slice(0, found.start) + block + text.slice(found.end);
  if (found.state !== "absent") return text;
  // The file ends as it did, with a line end or without, which is how `withoutBlock` knows what to restore.
  return /(^|[\r\n])$/.test(text) ? text + eol + block + eol : text + eol + eol + block;
}

/** The file as it was before `withBlock`, or undefined if vx made it. An edited block is kept. */
export function withoutBlock(text: string, body: string): string | undefined {
  const found = findBlock(text, body);
  if (!("start" in found)) return text;
  const before = text.slice(0, found.start);
  const after = text.slice(found.end);
  const eol = lineEnd(text.slice(found.start));
  if (before === "" && after.trim() === "") return undefined;
  if (after === "") return dropEnd(dropEnd(before, eol), eol);
  const rest = after.replace(LINE_END, "");
  const isSetOff = /(^|[\r\n])$/.test(dropEnd(before, eol));
  // If the person wrote text below the block, the blank line may be all that separates two paragraphs.
  return (isSetOff && /^([\r\n]|$)/.test(rest) ? dropEnd(before, eol) : before) + rest;
}

function dropEnd(text: string, ending: string): string {
  return text.endsWith(ending) ? text.slice(0, -ending.length) : text;
}

function malformed(marker: Marker, fault: string): Block {
  return { state: "malformed", detail: `line ${marker.line + 1} ${fault}` };
}

function markers(text: string): Marker[] {
  const found: Marker[] = [];
  let start = text.startsWith("\ufeff") ? 1 : 0;
  for (const [line, content] of text.slice(start).split(LINE_END).entries()) {
    const end = start + content.length;
    const [, word, hash] = MARKER.exec(content) ?? [];
    if (word) found.push({ word: word.toUpperCase(), hash: hash?.toLowerCase(), line, start, end });
    start = end + (text.startsWith("\r\n", end) ? 2 : 1);
  }
  if (found.length === 0 || !/```|~~~/.test(text)) return found;
  const examples = closedFences(text);
  return found.filter(({ line }) => !examples.some(([from, to]) => from <= line && line < to));
}

/** The lines of code examples. A fence that the person never closed would hide a block added after it. */
function closedFences(text: string): [number, number][] {
  const source = text.replace(/^\ufeff/, "");
  const lines = source.split(LINE_END);
  return new MarkdownIt()
    .parse(source, {})
    .flatMap(({ type, map, markup }) => (type === "fence" && map && lines[map[1] - 1]?.includes(markup) ? [map] : []));
}
