import hljs from "highlight.js/lib/common";

/** Longer code is left plain, since some grammars take seconds on it. */
const MAX_LENGTH = 50_000;

/** Code as escaped HTML with `hljs-` classes, or undefined for a language that is unknown. */
export function highlight(code: string, language: string): string | undefined {
  if (code.length > MAX_LENGTH || !hljs.getLanguage(language)) return undefined;
  return hljs.highlight(code, { language, ignoreIllegals: true }).value;
}

export interface Token {
  text: string;
  kind: string;
}

/** The tokens of each line. The lines are highlighted together, so that a comment or a string can span several. */
export function highlightLines(lines: string[], language: string): Token[][] | undefined {
  const html = highlight(lines.join("\n"), language);
  if (html === undefined) return undefined;
  const template = document.createElement("template");
  template.innerHTML = html;
  const result: Token[][] = [[]];
  const texts = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node; node = texts.nextNode()) {
    for (const [index, text] of (node.nodeValue ?? "").split("\n").entries()) {
      if (index > 0) result.push([]);
      result.at(-1)?.push({ text, kind: node.parentElement?.className ?? "" });
    }
  }
  return result.length === lines.length ? result : undefined;
}
