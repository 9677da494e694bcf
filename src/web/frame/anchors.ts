import type { Anchor } from "../../forum/forum.ts";

export const LINES = "[data-vx-lines]";
const QUOTE_LENGTH = 300;

export function linesOf(element: Element): [number, number] | undefined {
  const [start, end] = element.closest(LINES)?.getAttribute("data-vx-lines")?.split("-").map(Number) ?? [];
  return start && end ? [start, end] : undefined;
}

export function textOf(element: Element): string {
  const shown = element.matches("tr")
    ? [...element.children].map((cell) => cell.textContent).join(" ")
    : element.textContent;
  const label = ["aria-label", "alt", "title", "placeholder", "name"]
    .map((name) => element.getAttribute(name))
    .find(Boolean);
  return toQuote(shown ?? "") || toQuote(label ?? "");
}

export function toQuote(text: string): string {
  return text
    .trim()
    .slice(0, QUOTE_LENGTH * 4)
    .replace(/\s+/g, " ")
    .slice(0, QUOTE_LENGTH);
}

export function selectorOf(element: Element): string {
  const id = element.getAttribute("id");
  if (id && document.querySelector(`#${CSS.escape(id)}`) === element) return `#${CSS.escape(id)}`;
  const parent = element.parentElement;
  const tag = CSS.escape(element.localName);
  if (!parent || element === document.body) return tag;
  const alike = [...parent.children].filter((child) => child.localName === element.localName);
  return `${selectorOf(parent)} > ${tag}${alike.length > 1 ? `:nth-of-type(${alike.indexOf(element) + 1})` : ""}`;
}

export function anchorOf(kind: Anchor["kind"], element: Element, quote = textOf(element)): Anchor {
  const [line, endLine] = linesOf(element) ?? [];
  return { kind, line, endLine, selector: selectorOf(element), quote };
}

export function anchorOfSelection(selection: Selection): Anchor | undefined {
  const range = selection.rangeCount > 0 ? selection.getRangeAt(0) : undefined;
  const [first, last] = [range?.startContainer, range?.endContainer].map((node) =>
    node instanceof Element ? node : node?.parentElement,
  );
  const quote = toQuote(selection.toString());
  if (!range || !first || !last || !quote) return undefined;
  const anchor = anchorOf("selection", first, quote);
  const code = first.closest("pre[data-vx-code]");
  if (!code?.contains(last)) return { ...anchor, endLine: linesOf(last)?.[1] };
  // Code keeps its lines, so they can be counted.
  const before = new Range();
  before.setStart(code, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const line = Number(code.getAttribute("data-vx-code")) + before.toString().split("\n").length - 1;
  return { ...anchor, line, endLine: line + range.toString().trimEnd().split("\n").length - 1 };
}

export function find(selector: string | undefined): Element | undefined {
  try {
    return (selector && document.querySelector(selector)) || undefined;
  } catch {
    return undefined;
  }
}

/** Finds an anchor's element. The page may have been rewritten since, so the quote is trusted over the selector. */
export function locate({ kind, selector, quote }: Anchor): Element | undefined {
  const named = find(selector);
  const words = quote.slice(0, 40);
  const holds = (element: Element): boolean =>
    textOf(element).startsWith(words) || (element.textContent ?? "").replace(/\s+/g, " ").includes(words);
  if (kind === "answer") return find(`${selector}[aria-pressed=true]`) ?? named;
  if (!words || (named && holds(named))) return named;
  return [...document.body.querySelectorAll(LINES)].findLast(holds) ?? named;
}
