import { readFileSync, statSync } from "node:fs";
import { type Document, isMap, isNode, isSeq, LineCounter, parseDocument, type YAMLError } from "yaml";
import type { z } from "zod";
import { errorMessage, isVxError, VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { unlessMissing } from "../store/files.ts";

/** For a configuration file, a role or a skill. */
export const MAX_FILE_BYTES = 256 * 1024;

export type KeyPath = readonly PropertyKey[];

/** Where a key was written, as `file:line`. */
export type Locate = (path: KeyPath) => string;

export function invalidConfig(place: string, fault: string, hint: string): VxError {
  return new VxError("invalid_config", `${place}: ${oneLine(fault, 400)}`, { hint });
}

/** The encoding that a byte order mark names, as Notepad and PowerShell write one. */
export function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}

export function decode(bytes: Buffer): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, "\n");
}

/** A file's text with its original line ends, and a function that restores its encoding and byte order mark. */
export function editable(bytes: Buffer): { text: string; encode(text: string): Buffer } {
  const encoding = encodingOf(bytes);
  const whole = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
  const mark = whole.startsWith("\ufeff") ? "\ufeff" : "";
  return {
    text: whole.slice(mark.length),
    encode(text) {
      const encoded = Buffer.from(mark + text, encoding === "utf-8" ? "utf8" : "utf16le");
      return encoding === "utf-16be" ? encoded.swap16() : encoded;
    },
  };
}

/** Replaces no-break spaces (from pasted web text) and lone CRs, which YAML rejects. Offsets stay the same. */
export function asYaml(text: string): string {
  return text.replaceAll("\u00a0", " ").replace(/\r(?!\n)/g, "\n");
}

/** A file that a person wrote, or undefined if there is none. */
export function readBytes(path: string): Buffer | undefined {
  try {
    const stats = unlessMissing(() => statSync(path));
    if (!stats) return undefined;
    // Reading a pipe would never return.
    if (!stats.isFile()) throw invalidConfig(path, "it is not a file.", "Put a text file there, or remove it.");
    if (stats.size > MAX_FILE_BYTES) throw invalidConfig(path, "it is larger than 256 KB.", "Shorten it.");
    return unlessMissing(() => readFileSync(path));
  } catch (error) {
    if (isVxError(error)) throw error;
    throw invalidConfig(path, `it cannot be read (${errorMessage(error)}).`, "Check the file's permissions.");
  }
}

export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && decode(bytes);
}

/** The front matter keeps the lines above it, blank, so that its line numbers are the file's. */
export function splitFrontMatter(text: string, source: string): { matter: string; body: string } {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (!opening) return { matter: "", body: text.trim() };
  const rest = text.slice(opening.length);
  const closing = /^(---|\.\.\.)[ \t]*$/m.exec(rest);
  if (!closing) throw invalidConfig(`${source}:1`, "the front matter never ends.", "Close it with a line of `---`.");
  return {
    matter: opening.replace(/[^\n]/g, "") + rest.slice(0, closing.index),
    body: rest.slice(closing.index + closing[0].length).trim(),
  };
}

/** Parses and validates YAML. Throws `invalid_config` with the place of the first fault. */
export function parseYaml<Value>(
  text: string,
  source: string,
  schema: z.ZodType<Value>,
): { value: Value; locate: Locate } {
  const lineCounter = new LineCounter();
  const document = parseDocument(asYaml(text), { lineCounter, prettyErrors: false, merge: true, logLevel: "error" });
  const place = (offset: number): string => `${source}:${lineCounter.linePos(offset).line}`;
  const [fault] = document.errors;
  if (fault) throw invalidConfig(place(fault.pos[0]), `${fault.message}.`, syntaxHint(fault));
  const locate: Locate = (path) => place(offsetOf(document, path));
  const parsed = schema.safeParse(toValue(document, source) ?? {});
  if (parsed.success) return { value: parsed.data, locate };
  const { issues } = parsed.error;
  const unknown = issues.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) {
    const path = [...unknown.path, unknown.keys[0] ?? ""];
    throw invalidConfig(locate(path), `there is no key "${path.join(".")}".`, unknown.message);
  }
  const { path = [], message } = issues[0] ?? {};
  throw invalidConfig(locate(path), `${path.join(".") || "the text"} ${message}.`, "Correct that line.");
}

function toValue(document: Document, source: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw invalidConfig(source, `${errorMessage(error)}.`, QUOTE_HINT);
  }
}

const QUOTE_HINT = 'Put quotes around text that starts with `*` or holds `: `, as in "*": allow.';

function syntaxHint({ code }: YAMLError): string {
  if (code === "TAB_AS_INDENT") return "Indent with spaces.";
  if (code === "DUPLICATE_KEY") return "Keep one of the two.";
  return `Check the indentation and brackets there. ${QUOTE_HINT}`;
}

/** The entry of a YAML map for a key, which may have been written in another letter case. */
export function findEntry(node: unknown, key: PropertyKey): { key: unknown; value: unknown } | undefined {
  if (!isMap(node)) return undefined;
  return (
    node.items.find((pair) => String(pair.key) === String(key)) ??
    node.items.find((pair) => String(pair.key).toLowerCase() === String(key).toLowerCase())
  );
}

/** Where the deepest part of the path that exists begins. */
function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    const entry = findEntry(node, key);
    node = isSeq(node) ? node.items[Number(key)] : entry?.value;
    const start = entry?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}
