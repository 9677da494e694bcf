import { type DefaultTreeAdapterTypes, parse } from "parse5";

/**
 * Prepares a page for the frame: inserts `head` before its content, and gives each element a `data-vx-lines` attribute
 * with its source lines. Every other byte is unchanged.
 */
export function prepareMarkup(html: string, head: string): string {
  const document = parse(html, { sourceCodeLocationInfo: true });
  const insertions = new Map<number, string>();
  let start = 0;
  // No recursion, since a page may nest deeper than the stack.
  const nodes: DefaultTreeAdapterTypes.Node[] = [document];
  for (let node = nodes.pop(); node; node = nodes.pop()) {
    if ("childNodes" in node) for (const child of node.childNodes) nodes.push(child);
    if (node.nodeName === "#documentType") start = node.sourceCodeLocation?.endOffset ?? 0;
    if (!("tagName" in node) || !node.sourceCodeLocation?.startTag) continue;
    const { startTag, startLine, endLine } = node.sourceCodeLocation;
    const nameLength = html.slice(startTag.startOffset, startTag.endOffset).search(/[\t\n\f />]/);
    insertions.set(startTag.startOffset + nameLength, ` data-vx-lines="${startLine}-${endLine}"`);
  }
  // Before <html> the parser opens the head by itself, and the page's own tags then add their attributes to it.
  insertions.set(start, start > 0 ? head : `<!doctype html>${head}`);
  let from = 0;
  const parts = [...insertions]
    .sort(([a], [b]) => a - b)
    .map(([offset, text]) => {
      const before = html.slice(from, offset);
      from = offset;
      return before + text;
    });
  return parts.join("") + html.slice(from);
}
