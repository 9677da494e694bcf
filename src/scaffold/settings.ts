import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { VxError } from "../base/error.ts";
import { LINE_END, lineEnd } from "./part.ts";

// jsonc-parser's own `modify` reformats the neighbours of what it adds, and cannot be undone byte for byte.

/** The keys that lead to a list in a JSON file, such as `["hooks", "Stop"]`. */
export type Keys = readonly string[];

/** The text of each empty object or list that vx has filled, by its keys joined with dots. */
export type Empties = Record<string, string>;

/** The item of a list whose text matches `mark`. Throws `malformed_file` with the place of a fault. */
export function findEntry(text: string, keys: Keys, mark: RegExp): unknown {
  const node = isBlank(text) ? undefined : entryNode(nodesAlong(text, keys), keys, mark);
  return node && getNodeValue(node);
}

/** Adds an item to a list, making the list if need be. `text` is undefined for a file that does not exist. */
export function addEntry(text: string | undefined, keys: Keys, value: unknown, empties: Empties): string {
  if (text === undefined || isBlank(text)) {
    const eol = lineEnd(text ?? "");
    const document = format(nest(keys, value), { eol, indent: "", step: "  " });
    if (text === undefined) return document + eol;
    empties[""] = "";
    return text + document;
  }
  const nodes = nodesAlong(text, keys);
  const parent = nodes.at(-1) as Node;
  const depth = nodes.length - 1;
  const [key, ...deeper] = keys.slice(depth);
  const last = parent.children?.at(-1);
  const style = styleInside(text, parent);
  const member =
    key === undefined
      ? format(value, style)
      : `${JSON.stringify(key)}:${style.step ? " " : ""}${format(nest(deeper, value), style)}`;
  const lead = style.eol + style.indent;
  if (last) return splice(text, endOf(last), endOf(last), `,${lead}${member}`);
  const empty = text.slice(parent.offset, endOf(parent));
  empties[keys.slice(0, depth).join(".")] = empty;
  const tail = style.eol + indentAt(text, parent.offset);
  return splice(text, parent.offset + 1, endOf(parent) - 1, lead + member + tail);
}

/** The file as it was before `addEntry`, or undefined if vx made it. */
export function removeEntry(text: string, keys: Keys, mark: RegExp, empties: Empties): string | undefined {
  const nodes = nodesAlong(text, keys);
  let member = entryNode(nodes, keys, mark);
  if (!member) return text;
  for (const [depth, parent] of [...nodes.entries()].reverse()) {
    const siblings = parent.children ?? [];
    const index = siblings.indexOf(member as Node);
    const [previous, own, next] = [siblings[index - 1], siblings[index] as Node, siblings[index + 1]];
    if (previous) return splice(text, endOf(previous), endOf(own), "");
    if (next) return splice(text, own.offset, next.offset, "");
    const name = keys.slice(0, depth).join(".");
    const empty = empties[name];
    delete empties[name];
    if (empty !== undefined) return splice(text, parent.offset, endOf(parent), empty);
    member = parent.parent;
  }
  return undefined;
}

/** The root, and as many of the values that the keys lead to as exist. */
function nodesAlong(text: string, keys: Keys): Node[] {
  const nodes = [parse(text)];
  for (let node = nodes[0]; node; ) {
    const depth = nodes.length - 1;
    const key = keys[depth];
    if (node.type !== (key === undefined ? "array" : "object")) {
      const name = depth === 0 ? "the file" : `"${keys.slice(0, depth).join(".")}"`;
      throw fault(text, node.offset, `${name} should be ${key === undefined ? "a list" : "an object"}`);
    }
    if (key === undefined) break;
    // Of two equal keys, the last is the one that counts.
    node = node.children?.findLast((property) => property.children?.[0]?.value === key)?.children?.[1];
    if (node) nodes.push(node);
  }
  return nodes;
}

function entryNode(nodes: Node[], keys: Keys, mark: RegExp): Node | undefined {
  return nodes[keys.length]?.children?.find((item) => mark.test(JSON.stringify(getNodeValue(item))));
}

/** Parses strictly, as harnesses do: they ignore a file that has a comment, vx's hooks included. */
function parse(text: string): Node {
  const errors: ParseError[] = [];
  const root = parseTree(text.replace(/^\ufeff/, " "), errors, { disallowComments: true });
  const [first] = errors;
  if (root && !first) return root;
  const cause = first ? printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, " $&") : "no value";
  throw fault(text, first?.offset ?? 0, `this is not valid JSON (${cause.toLowerCase()})`);
}

function fault(text: string, offset: number, what: string): VxError {
  const lines = text.slice(0, offset).split(LINE_END);
  const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
  return new VxError("malformed_file", `${place}: ${what}`, { hint: "Correct the file." });
}

interface Style {
  eol: string;
  indent: string;
  step: string;
}

/** How the members of an object or list are laid out, or would be. */
function styleInside(text: string, parent: Node): Style {
  const last = parent.children?.at(-1);
  if (last && !/[\r\n]/.test(text.slice(parent.offset, last.offset))) return { eol: "", indent: "", step: "" };
  const step = /[\r\n]([ \t]+)"/.exec(text)?.[1] ?? "  ";
  return {
    eol: lineEnd(text),
    step,
    indent: last ? indentAt(text, last.offset) : indentAt(text, parent.offset) + step,
  };
}

function format(value: unknown, { eol, indent, step }: Style): string {
  return JSON.stringify(value, null, step).replaceAll("\n", eol + indent);
}

function nest(keys: Keys, value: unknown): unknown {
  return keys.reduceRight<unknown>((inner, key) => ({ [key]: inner }), [value]);
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(0, offset).split(LINE_END).at(-1) ?? "")?.[0] ?? "";
}

function isBlank(text: string): boolean {
  return text.trim() === "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function splice(text: string, start: number, end: number, inserted: string): string {
  return text.slice(0, start) + inserted + text.slice(end);
}
