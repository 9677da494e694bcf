// Printing a parsed document again would keep its comments but not its spacing, so only the one entry is rewritten.
import { isMap, isNode, isScalar, type Node, parseDocument, stringify, type YAMLMap } from "yaml";
import { asYaml, findEntry } from "./document.ts";

/** The YAML text with one key set, and every other byte as it was. The text must parse. */
export function spliceValue(original: string, path: string[], value: unknown): string {
  const text = asYaml(original);
  const document = parseDocument(text);
  const newline = /\r\n?|\n/.exec(original)?.[0] ?? "\n";
  const put = (start: number, end: number, part: string): string =>
    original.slice(0, start) + part + original.slice(end);
  const addLines = (after: number, column: number, keys: string[]): string => {
    const lines = stringify(nest(keys, PLACEHOLDER))
      .trimEnd()
      .replace(PLACEHOLDER, () => inline(value));
    const indented = lines.replace(/^/gm, " ".repeat(column)).replaceAll("\n", newline);
    const end = after + (/^[^\r\n]*/.exec(text.slice(after))?.[0].length ?? 0);
    return end === 0 ? `${indented}${newline}${original}` : put(end, end, newline + indented);
  };
  const columnOf = (node: Node): number => startOf(node) - text.lastIndexOf("\n", startOf(node) - 1) - 1;
  const endOf = (node: unknown): number => text.slice(0, (isNode(node) && node.range?.[1]) || 0).trimEnd().length;

  const within = (map: YAMLMap, [key = "", ...rest]: string[], isInFlow: boolean): string => {
    const entry = findEntry(map, key);
    const isFlow = isInFlow || map.flow === true;
    if (!entry || !isNode(entry.key)) {
      const last = map.items.at(-1);
      const end = last ? Math.max(endOf(last.key), endOf(last.value)) : startOf(map) + 1;
      if (!isFlow) return addLines(end, columnOf(map), [key, ...rest]);
      return put(end, end, `${last ? ", " : ""}${inline(nest([key, ...rest], value)).slice(2, -2)}`);
    }
    const old = entry.value;
    if (isMap(old) && rest.length > 0) return within(old, rest, isFlow);
    const afterColon = text.indexOf(":", endOf(entry.key)) + 1;
    const isEmpty = !isNode(old) || (isScalar(old) && old.source === "" && old.value === null);
    if (isEmpty && rest.length > 0 && !isFlow) return addLines(afterColon, columnOf(entry.key) + 2, rest);
    const kept = rest.length > 0 && isNode(old) ? old.toJS(document) : null;
    // A bare decision stands for the rule "*", which must be kept when another rule is added.
    const fresh =
      rest.length === 0 ? value : { ...(typeof kept === "string" ? { "*": kept } : kept), ...nest(rest, value) };
    const written = inline(fresh, isFlow);
    if (isEmpty) return put(afterColon, afterColon, ` ${written}`);
    // A block list may stand in its key's own column, where no other value can.
    const margin = columnOf(old) <= columnOf(entry.key) ? " ".repeat(columnOf(entry.key) - columnOf(old) + 2) : "";
    const isBelow = text.slice(afterColon, startOf(old)).includes("\n");
    if (isBelow && text.slice(afterColon, startOf(old)).trim() === "")
      return put(afterColon, endOf(old), ` ${written}`);
    return put(startOf(old), endOf(old), (isBelow ? margin : "") + written);
  };
  return isMap(document.contents) ? within(document.contents, path, false) : addLines(text.trimEnd().length, 0, path);
}

const PLACEHOLDER = "vx-value-goes-here";

function startOf(node: Node): number {
  return node.range?.[0] ?? 0;
}

function nest(keys: string[], value: unknown): Record<string, unknown> {
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value) as Record<string, unknown>;
}

/** On one line. Inside brackets, commas in text need quotes too. */
function inline(value: unknown, isInFlow = false): string {
  if (typeof value === "string" && value.includes("\n")) return JSON.stringify(value);
  const options = { collectionStyle: "flow", lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true } as const;
  return isInFlow ? stringify([value], options).trimEnd().slice(2, -2) : stringify(value, options).trimEnd();
}
