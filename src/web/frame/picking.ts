import type { Anchor } from "../../forum/forum.ts";
import { isShortcut, neighbour } from "../keys.ts";
import { anchorOf, anchorOfSelection } from "./anchors.ts";
import { postToParent } from "./messages.ts";
import { Overlay } from "./overlay.ts";

/** A click on these is the page's own, unless Alt is held. */
const CONTROLS =
  "a[href], button, input, select, textarea, label, summary, video, audio, [contenteditable], [onclick], [role=button], [role=tab]";
const BLOCKS = "h1, h2, h3, h4, h5, h6, p, li, tr, pre, figure, img, dt, dd, fieldset, button";

/** Lets the person choose what to comment on: with a click, a selection, or `j`, `k` and `c`. */
export function startPicking(isCommenting: () => boolean): Overlay {
  const overlay = new Overlay(pickSelection);
  /** `j` and `k` go on from here after a comment. */
  let lastPicked: Element | undefined;

  function pick(anchor: Anchor, { left, top, bottom }: DOMRect): void {
    overlay.hover(undefined);
    overlay.offerComment(undefined);
    postToParent({ type: "pick", anchor, box: { left, top, bottom } });
  }

  function pickSelection(): boolean {
    const selection = getSelection();
    const anchor = selection && anchorOfSelection(selection);
    if (anchor) pick(anchor, selection.getRangeAt(0).getBoundingClientRect());
    return Boolean(anchor);
  }

  function targetOf({ target, altKey }: MouseEvent): Element | undefined {
    if (!(target instanceof Element) || target === overlay.host || target.matches("html, body, main")) return undefined;
    if (!altKey && (!isCommenting() || target.closest(CONTROLS))) return undefined;
    if (target instanceof SVGElement) return target.closest("g[id], .node, svg") ?? target;
    let element = target;
    while (
      getComputedStyle(element).display === "inline" &&
      !element.matches(`img, ${CONTROLS}`) &&
      element.parentElement
    ) {
      element = element.parentElement;
    }
    return element.closest("pre") ?? element;
  }

  addEventListener("mousemove", (event) => overlay.hover(event.buttons ? undefined : targetOf(event)), {
    passive: true,
  });
  document.documentElement.addEventListener("mouseleave", () => overlay.hover(undefined));
  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    overlay.offerComment(selection?.toString().trim() && !selection.isCollapsed ? selection.getRangeAt(0) : undefined);
  });
  addEventListener(
    "click",
    (event) => {
      const element = event.isTrusted && getSelection()?.isCollapsed !== false ? targetOf(event) : undefined;
      if (!element) return;
      event.preventDefault();
      event.stopPropagation();
      const box = element.getBoundingClientRect();
      // In something tall, the note opens where the click was.
      pick(anchorOf("element", element), box.height > 160 ? new DOMRect(event.clientX, event.clientY, 0, 8) : box);
    },
    { capture: true },
  );
  addEventListener("keydown", (event) => {
    if (!isShortcut(event) || !isCommenting()) return;
    const { hovered } = overlay;
    if (event.key === "c") {
      event.preventDefault();
      if (pickSelection() || !hovered) return;
      lastPicked = hovered;
      pick(anchorOf("element", hovered), hovered.getBoundingClientRect());
    } else if (event.key === "j" || event.key === "k") {
      const blocks = [...document.body.querySelectorAll(BLOCKS)].filter((block) => block.getClientRects().length > 0);
      const from = hovered ?? lastPicked;
      const next = from?.matches(BLOCKS)
        ? neighbour(blocks, from, event.key === "j" ? 1 : -1)
        : blocks.find((block) => block.getBoundingClientRect().top >= 0);
      next?.scrollIntoView({ block: "nearest" });
      overlay.hover(next);
    }
  });
  return overlay;
}
