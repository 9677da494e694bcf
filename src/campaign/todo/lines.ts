import MarkdownIt from "markdown-it";

/** One line of a todo, or a whole fenced block. */
export interface Line {
  /** Counted from 0. `end` is the line after it. */
  start: number;
  end: number;
  kind: "text" | "heading" | "code";
  /** In columns. */
  indent: number;
  /** The indent and the list marker or heading marks, as written. */
  lead: string;
  isListed: boolean;
  /** It goes on with the paragraph of the line before. */
  continues: boolean;
  /** As written, after `lead`: a command's stars and backslashes are not Markdown. */
  text: string;
}

// People indent freely, so depth alone makes nothing code.
const markdown = new MarkdownIt("commonmark").disable(["code", "lheading", "reference", "inline"]);
const inline = new MarkdownIt("commonmark");

const LEAD = /^(\s*)(#{1,6}\s+)?((?:[-*+]|\d{1,9}[.)]|[a-z]\))(?:\s+|(?=\[[ x]?\]))|[•◦▪‣–—]\s*)?/i;

function splitLines(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

/** The lines that say something. `unclosed` is where a fence or a comment opens that swallows what follows it. */
export function readLines(text: string): { lines: Line[]; unclosed: number | undefined } {
  const source = splitLines(text);
  const lines = new Map(source.map((line, index) => [index, readLine(line, index)]));
  let unclosed: number | undefined;
  for (const token of markdown.parse(source.join("\n"), {})) {
    const [start, end] = token.map ?? [0, 0];
    const isComment = token.type === "html_block" && token.content.trimStart().startsWith("<!--");
    const first = lines.get(start);
    for (let index = start; index < end; index++) {
      const line = lines.get(index);
      if (token.type === "fence" || isComment) lines.delete(index);
      else if (line && token.type === "inline") line.continues = index > start && !line.isListed;
    }
    if (isComment && !token.content.includes("-->")) unclosed ??= start;
    if (token.type !== "fence" || !first) continue;
    if (end === start + 1 || !source[end - 1]?.includes(token.markup)) unclosed ??= start;
    lines.set(start, { ...first, end, kind: "code", text: token.content.trimEnd() });
  }
  return { lines: [...lines.values()].filter((line) => line.text !== "").sort((a, b) => a.start - b.start), unclosed };
}

/** The code span with which a text begins, and what follows it. */
export function leadingCode(text: string): { code: string; rest: string } | undefined {
  const [first, ...others] = inline.parseInline(text, {})[0]?.children ?? [];
  if (first?.type !== "code_inline") return undefined;
  const words = others.map((token) => (token.type === "code_inline" ? `\`${token.content}\`` : token.content));
  return { code: first.content.trim(), rest: words.join("").trim() };
}

function readLine(line: string, index: number): Line {
  const [lead = "", space = "", heading, marker] = LEAD.exec(line) ?? [];
  return {
    start: index,
    end: index + 1,
    kind: heading ? "heading" : "text",
    indent: space.replaceAll("\t", "    ").length,
    lead,
    isListed: marker !== undefined,
    continues: false,
    text: line.slice(lead.length).trim(),
  };
}
