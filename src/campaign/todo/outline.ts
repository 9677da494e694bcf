import { distance } from "fastest-levenshtein";
import { oneLine } from "../../base/text.ts";
import { type Line, readLines } from "./lines.ts";

export interface Fault {
  /** Counted from 0; undefined for a fault of the whole file. */
  line?: number;
  text: string;
}

export type FieldName = "after" | "check" | "critical" | "profile" | "evidence";

export interface Scheduler {
  name: FieldName;
  line: Line;
  /** Its name and colon, as written. */
  label: string;
  /** What follows the label, then each bullet or fenced block below it. */
  values: string[];
  /** The line after its last one. */
  end: number;
}

/** An item as it stands in the file, before its values are read. */
export interface Entry {
  line: Line;
  box: "none" | "empty" | "ticked";
  id: string | undefined;
  title: string;
  details: string[];
  fields: Scheduler[];
}

const FIELD_NAMES = new Map<string, FieldName>([
  ["after", "after"],
  ["depends on", "after"],
  ["depends", "after"],
  ["dependencies", "after"],
  ["deps", "after"],
  ["blocked by", "after"],
  ["check", "check"],
  ["critical", "critical"],
  ["profile", "profile"],
  ["evidence", "evidence"],
]);

export const BOX = /^\[\s{0,2}([x✓✔])?\s{0,2}\](?!\()\s*/i;
/** A name and its colon. Emphasis or code quotes around the name close before the colon, or after it. */
const LABEL = /^([*_`]{0,3})([a-z]{1,12}(?:[ _-][a-z]{1,12})?)(?:([*_`]{1,3})\s{0,3}[:：]|\s{0,3}[:：](\1)?)/i;
/** `TASK-002` needs nothing after it, `Task 2` a colon or a dash, and any other word a colon. */
const ID =
  /^[*_`[]{0,3}([a-z]{1,20}[-_‐‑–]?\d{1,9}[a-z]?(?:[.-]\d{1,9}){0,3}(?!\w)|[a-z]{1,20} \d{1,9}(?=[*_`\] ]{0,4}[-:.)–—])|[a-z\d][\w.-]{0,39}(?=[*_`\] ]{0,4}:))[*_`\]]{0,3}\s{0,3}(?:[:：.)–—]|-(?=\s))?(?:[*_`]{1,3}(?=\s))?\s*/i;

/** Finds a todo's items and their fields, whatever its bullets, indents, emphasis and letter case. */
export function outline(text: string): { entries: Entry[]; faults: Fault[] } {
  const { lines, unclosed } = readLines(text);
  const faults: Fault[] =
    unclosed === undefined ? [] : [{ line: unclosed, text: "a code fence or comment is never closed" }];
  const entries: Entry[] = [];
  let entry: Entry | undefined;
  let field: Scheduler | undefined;
  for (const line of lines) {
    const named = readField(line);
    const isBelow = entry !== undefined && isUnder(line, entry.line);
    const opened = named ? undefined : readEntry(line, isBelow);
    if (named) {
      field = named;
      if (entry) entry.fields.push(named);
      else if (named.name === "check") faults.push({ line: line.start, text: "this Check belongs to no item" });
    } else if (opened) {
      [entry, field] = [opened, undefined];
      entries.push(opened);
    } else if (field && extend(field, line)) field.end = line.end;
    else {
      field = undefined;
      if (!isBelow && !line.continues) entry = undefined;
      entry?.details.push(line.kind === "code" ? `\`\`\`\n${line.text}\n\`\`\`` : line.lead.trimStart() + line.text);
      const meant = entry && misspeltField(line);
      if (meant) faults.push({ line: line.start, text: `"${oneLine(line.text, 30)}" is no field; write "${meant}:"` });
    }
  }
  const described = new Set(entries.filter(({ fields }) => fields.length > 0).map(({ id }) => id));
  return { entries: entries.filter((each) => !isProse(each, described)), faults };
}

function isUnder(line: Line, head: Line): boolean {
  return line.kind !== "heading" && (head.kind === "heading" || line.indent > head.indent);
}

function readField(line: Line): Scheduler | undefined {
  const box = BOX.exec(line.text)?.[0] ?? "";
  const [label, opening = "", word = "", before, after] =
    (line.kind === "text" && LABEL.exec(line.text.slice(box.length))) || [];
  const name = FIELD_NAMES.get(word.toLowerCase().replace(/[_-]/, " "));
  if (!label || !name) return undefined;
  const value = line.text.slice(box.length + label.length).trim();
  // In **Check: npm test** they hold the whole line.
  const closing = !before && !after && value.endsWith(opening) ? opening.length : 0;
  return { name, line, label: box + label, values: [value.slice(0, value.length - closing)], end: line.end };
}

/** Below an item, only a box with a numbered id starts another. Any other box there is one of its steps. */
function readEntry(line: Line, isBelow: boolean): Entry | undefined {
  if (line.kind === "code") return undefined;
  const box = BOX.exec(line.text);
  const rest = line.text.slice(box?.[0].length ?? 0);
  const [marked = "", id] = ID.exec(rest) ?? [];
  const isNumbered = id !== undefined && /\d/.test(id);
  const isItem = box ? !isBelow || isNumbered : !isBelow && isNumbered && (line.isListed || !line.continues);
  if (!isItem) return undefined;
  const title = rest.slice(marked.length);
  const emphasis = marked.split("**").length === 2 && title.endsWith("**") ? 2 : 0;
  return {
    line,
    box: box ? (box[1] ? "ticked" : "empty") : "none",
    id: id?.toUpperCase().replace(/[ ‐‑–]/, "-"),
    title: title.slice(0, title.length - emphasis),
    details: [],
    fields: [],
  };
}

/** Adds a wrapped line, a bullet or a fenced block to the field above it, if it belongs there. */
function extend(field: Scheduler, line: Line): boolean {
  const isDeeper = line.indent > field.line.indent;
  const last = field.values.length - 1;
  const value = field.values[last] ?? "";
  const isOpen = value === "";
  if (line.continues && isOpen) field.values[last] = line.text;
  else if (line.continues && value.endsWith("\\")) field.values[last] = `${value.slice(0, -1)}${line.text}`;
  else if (line.continues && isDeeper) field.values[last] = `${value} ${line.text}`;
  else if (line.kind === "code" ? isOpen : isDeeper && field.values[0] === "") field.values.push(line.text);
  else return false;
  return true;
}

/** `Aftr:` or `Critcal:` would otherwise pass for a note, and the item would run early or go unaudited. */
function misspeltField(line: Line): string | undefined {
  if (line.kind === "code") return undefined;
  const word = LABEL.exec(line.text)?.[2]?.toLowerCase() ?? "";
  const isSlip = (name: string): boolean =>
    distance(word, name) === 1 || [...word].sort().join("") === [...name].sort().join("");
  const meant = ["After", "Check", "Critical", "Profile"].find((name) => isSlip(name.toLowerCase()));
  return meant ?? /^(After|Critical)(?= task-?\d| (?:yes|true)$|$)/i.exec(line.text)?.[1];
}

/** A heading such as "Wave 1: schema", or a note that begins with an item's id. */
function isProse(entry: Entry, described: Set<string | undefined>): boolean {
  if (entry.box !== "none" || entry.fields.length > 0) return false;
  return !entry.id?.startsWith("TASK") || described.has(entry.id);
}
