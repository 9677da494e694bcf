import { find, LINES, selectorOf, textOf } from "./anchors.ts";
import { FIELDS, type Field, isCheckable, isField, markPressed, valuesOf } from "./forms.ts";
import { type FrameState, postToParent } from "./messages.ts";

/** Restores the scroll position and fields of the previous version of the page, then reports each change to them. */
export function restoreAndTrack(path: string, earlier: FrameState | undefined): void {
  const state: FrameState = earlier?.path === path ? earlier : { path, x: 0, y: 0, scrolled: {}, fields: {} };
  if (state === earlier) restore(state);
  const report = (): void => postToParent({ type: "state", state });

  addEventListener(
    "scroll",
    ({ target }) => {
      if (target instanceof Element) state.scrolled[selectorOf(target)] = [target.scrollLeft, target.scrollTop];
      else Object.assign(state, { x: scrollX, y: scrollY, landmark: landmark() });
      report();
    },
    { capture: true, passive: true },
  );
  addEventListener(
    "input",
    ({ target }) => {
      if (!isField(target)) return;
      const group = target.type === "radio" ? fields().filter(({ name }) => name === target.name) : [target];
      for (const field of group) state.fields[keyOf(field)] = isCheckable(field) ? field.checked : valuesOf(field);
      report();
    },
    { capture: true },
  );
  addEventListener("click", () => {
    const chosen = document.querySelectorAll<HTMLButtonElement>("button[name][aria-pressed=true]");
    state.pressed = [...chosen].map(
      ({ name, value }) => `button[name="${CSS.escape(name)}"][value="${CSS.escape(value)}"]`,
    );
    report();
  });
  addEventListener("focusin", ({ target }) => {
    state.focus = isField(target) ? keyOf(target) : undefined;
    report();
  });
  addEventListener(
    "focus",
    () =>
      fields()
        .find((field) => keyOf(field) === state.focus)
        ?.focus({ preventScroll: true }),
    { once: true },
  );
}

function restore(state: FrameState): void {
  for (const field of fields()) {
    const value = state.fields[keyOf(field)];
    if (value === undefined) continue;
    if (typeof value === "boolean") Object.assign(field, { checked: value });
    else if (field instanceof HTMLSelectElement)
      for (const option of field.options) option.selected = value.includes(option.value);
    else field.value = value[0] ?? "";
    // For the page's own scripts.
    if (value !== false) field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  for (const button of state.pressed?.map(find) ?? []) if (button instanceof HTMLButtonElement) markPressed(button);
  for (const [selector, [left, top]] of Object.entries(state.scrolled))
    find(selector)?.scrollTo({ left, top, behavior: "instant" });
  scrollTo({ left: state.x, top: state.y, behavior: "instant" });
  // Text may have been added above, so the same words go back to the same height.
  const { text, top = 0 } = state.landmark ?? {};
  const shifts = leaves()
    .filter((element) => textOf(element) === text)
    .map((element) => element.getBoundingClientRect().top - top);
  const [shift] = shifts.sort((a, b) => Math.abs(a) - Math.abs(b));
  if (shift) scrollBy({ top: shift, behavior: "instant" });
}

function landmark(): FrameState["landmark"] {
  const element =
    scrollY > 0 ? leaves().find((leaf) => leaf.getBoundingClientRect().top > 0 && textOf(leaf)) : undefined;
  return element && { text: textOf(element), top: element.getBoundingClientRect().top };
}

function leaves(): Element[] {
  return [...document.body.querySelectorAll(`${LINES}:is(h1, h2, h3, h4, p, li, tr, pre)`)];
}

function fields(): Field[] {
  return [...document.querySelectorAll<Field>(FIELDS)];
}

function keyOf(field: Field): string {
  if (!field.name) return selectorOf(field);
  const alike = fields().filter(
    (each) => each.name === field.name && (!isCheckable(field) || each.value === field.value),
  );
  return JSON.stringify([field.name, isCheckable(field) && field.value, alike.indexOf(field)]);
}
