import { LINES, linesOf, locate } from "./anchors.ts";
import type { Marks } from "./messages.ts";

const STYLE = `
  :host { all: initial; position: fixed; inset: 0; z-index: 2147483647; pointer-events: none; font: 600 11px/1 Inter, system-ui, sans-serif; }
  div, button { position: absolute; box-sizing: border-box; }
  .hover, .active { border-radius: 6px; border: 1.5px solid #8b6be099; background: #8b6be00d; }
  .active { border-color: #8b6be0; background: #8b6be01f; }
  .changed { width: 3px; border-radius: 2px; background: #2fa36b; }
  .pin { min-width: 18px; padding: 3.5px 4px; border-radius: 9px 9px 2px 9px; background: #6f4bd1; color: #fff; text-align: center; box-shadow: 0 1px 3px #0005; }
  button { pointer-events: auto; padding: 7px 10px; border: 0; border-radius: 7px; background: #6f4bd1; color: #fff; font: inherit; font-size: 12px; cursor: pointer; box-shadow: 0 2px 8px #0005; }
`;
const MAX_CHANGE_BARS = 500;

/** All that vx draws over a reviewed page. It is in a shadow root, so that the page's styles and selectors miss it. */
export class Overlay {
  readonly host = document.createElement("vx-overlay");
  readonly #layer = document.createElement("div");
  readonly #button = Object.assign(document.createElement("button"), { textContent: "Comment", hidden: true });
  #hovered: Element | undefined;
  #active: Element | undefined;
  #selection: Range | undefined;
  #pins: { number: number; element: Element }[] = [];
  #changed: Element[] = [];
  #isDue = false;

  constructor(onComment: () => void) {
    const root = this.host.attachShadow({ mode: "open" });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLE);
    root.adoptedStyleSheets = [sheet];
    root.append(this.#layer, this.#button);
    // Pressing the button must not clear the selection that it is for.
    this.#button.onmousedown = (event) => event.preventDefault();
    this.#button.onclick = onComment;
    document.documentElement.append(this.host);
    addEventListener("scroll", () => this.#redraw(), { capture: true, passive: true });
    new ResizeObserver(() => this.#redraw()).observe(document.body);
  }

  get hovered(): Element | undefined {
    return this.#hovered;
  }

  hover(element: Element | undefined): void {
    this.#hovered = element;
    this.#redraw();
  }

  offerComment(selection: Range | undefined): void {
    this.#selection = selection;
    this.#redraw();
  }

  show({ pins, active, changedLines }: Marks): void {
    this.#pins = pins.flatMap(({ number, anchor }) => {
      const element = locate(anchor);
      return element ? { number, element } : [];
    });
    this.#active = active ? locate(active) : undefined;
    this.#changed = changedBlocks(changedLines.slice(0, MAX_CHANGE_BARS));
    this.#redraw();
  }

  #redraw(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw(): void {
    const outline = (name: string, element: Element | undefined): HTMLElement[] => {
      const box = element?.getBoundingClientRect();
      return box ? [shape(name, box.left - 6, box.top - 3, box.width + 12, box.height + 6)] : [];
    };
    const bars = this.#changed.map((element) => {
      const box = element.getBoundingClientRect();
      const edge = (element.closest("ul, ol, table") ?? element).getBoundingClientRect().left;
      return shape("changed", Math.max(2, edge - 12), box.top, undefined, box.height);
    });
    const pins = this.#pins.map(({ number, element }, index) => {
      const box = element.getBoundingClientRect();
      const earlier = this.#pins.slice(0, index).filter((pin) => pin.element === element).length;
      const pin = shape("pin", Math.max(2, box.left - 24), box.top - 8 + earlier * 20);
      pin.textContent = String(number);
      return pin;
    });
    this.#layer.replaceChildren(
      ...outline("hover", this.#hovered),
      ...outline("active", this.#active),
      ...bars,
      ...pins,
    );
    const end = this.#selection && [...this.#selection.getClientRects()].at(-1);
    this.#button.hidden = !end;
    if (end)
      Object.assign(this.#button.style, {
        left: `${Math.max(4, Math.min(end.right - 40, innerWidth - 100))}px`,
        top: `${Math.min(end.bottom + 6, innerHeight - 32)}px`,
      });
  }
}

function shape(name: string, left: number, top: number, width?: number, height?: number): HTMLElement {
  const element = Object.assign(document.createElement("div"), { className: name });
  for (const [side, size] of Object.entries({ left, top, width, height })) {
    if (size !== undefined) element.style.setProperty(side, `${size}px`);
  }
  return element;
}

/** For each changed line, the innermost block that holds it. A block of other blocks is too wide to say anything. */
function changedBlocks(lines: number[]): Element[] {
  if (lines.length === 0) return [];
  const blocks = [...document.body.querySelectorAll(LINES)]
    .filter((element) => !/^(inline|none|contents|table-cell)$/.test(getComputedStyle(element).display))
    .map((element) => ({ element, span: linesOf(element) ?? ([0, 0] as const) }));
  const found = lines.flatMap(
    (line) => blocks.findLast(({ span }) => span[0] <= line && line <= span[1])?.element ?? [],
  );
  return [...new Set(found)].filter((element) => !found.some((other) => other !== element && element.contains(other)));
}
