import MarkdownIt from "markdown-it";
import { highlight } from "../highlight.ts";

const FRONT_MATTER = /^---[ \t]*\n([\w-]+:[\s\S]*?\n)---[ \t]*(?=\n|$)/;

/** HTML in which each block says in `data-vx-lines` where it is in the source. The result still needs sanitising. */
export function renderMarkdown(source: string, allowsHtml: boolean): string {
  const markdown = new MarkdownIt({ html: allowsHtml, linkify: true });
  markdown.linkify.set({ fuzzyLink: false });
  const { escapeHtml } = markdown.utils;
  const text = source.replace(FRONT_MATTER, "~~~~yaml\n$1~~~~");
  const lines = text.split("\n");
  const spanOf = (map: [number, number] | null): string => {
    let [start, end] = map ?? [0, 0];
    while (end > start + 1 && !lines[end - 1]?.trim()) end--;
    return `${start + 1}-${end}`;
  };

  const { rules } = markdown.renderer;
  rules.fence = (tokens, index) => {
    const { info = "", content = "", map = null } = tokens[index] ?? {};
    const language = info.trim().split(/\s/)[0]?.toLowerCase() ?? "";
    const place = `data-vx-lines="${spanOf(map)}"`;
    if (language === "mermaid") return `<figure class="mermaid" ${place}>${escapeHtml(content)}</figure>\n`;
    return `<pre ${place} data-vx-code="${(map?.[0] ?? 0) + 2}"><code>${highlight(content, language) ?? escapeHtml(content)}</code></pre>\n`;
  };
  rules.html_block = (tokens, index) => {
    const { content = "", map = null } = tokens[index] ?? {};
    return content.replace(/^\s*<[a-z][\w-]*/i, `$& data-vx-lines="${spanOf(map)}"`);
  };

  const tokens = markdown.parse(text, {});
  for (const [index, token] of tokens.entries()) {
    if (token.map && token.type !== "inline") token.attrSet("data-vx-lines", spanOf(token.map));
    if (token.type === "heading_open") token.attrSet("id", slugOf(tokens[index + 1]?.content ?? ""));
    const first = token.type === "list_item_open" ? tokens[index + 2]?.children?.[0] : undefined;
    const box = first?.content.match(/^\[([ xX])\] /);
    if (first && box) {
      first.content = first.content.slice(4);
      token.attrSet("class", box[1] === " " ? "task" : "task ticked");
    }
  }
  return markdown.renderer.render(tokens, markdown.options, {});
}

function slugOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\s_-]/gu, "")
    .trim()
    .replace(/\s/g, "-");
}
