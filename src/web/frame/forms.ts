import { anchorOf, toQuote } from "./anchors.ts";
import { postToParent } from "./messages.ts";

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export const FIELDS =
  "input:not([type=password], [type=file], [type=hidden], [type=submit], [type=button]), textarea, select";

/** The last button pressed in each form, or under each name. */
const pressed = new Map<Element | string, HTMLButtonElement>();

/** Queues what the person enters in named fields, as they enter it, so that no answer waits for a forgotten button. */
export function startAnswering(): void {
  addEventListener("input", (event) => event.isTrusted && isField(event.target) && answer(event.target), {
    capture: true,
  });
  // Scripts that drive a list of options report only a change.
  addEventListener(
    "change",
    (event) => isField(event.target) && navigator.userActivation?.isActive && answer(event.target),
    { capture: true },
  );
  addEventListener("click", ({ target }) => {
    const button = target instanceof Element ? target.closest<HTMLButtonElement>("button[name]") : null;
    if (!button) return;
    markPressed(button);
    answer(button);
  });
  addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target instanceof HTMLFormElement) answer(event.target);
  });
}

export function markPressed(button: HTMLButtonElement): void {
  const group = button.form ?? button.name;
  pressed.get(group)?.setAttribute("aria-pressed", "false");
  pressed.set(group, button);
  button.setAttribute("aria-pressed", "true");
}

export function isField(target: unknown): target is Field {
  return target instanceof Element && target.matches(FIELDS);
}

export function isCheckable(field: Field): field is HTMLInputElement {
  return field.type === "radio" || field.type === "checkbox";
}

export function valuesOf(field: Field): string[] {
  return field instanceof HTMLSelectElement ? [...field.selectedOptions].map(({ value }) => value) : [field.value];
}

/** One answer for a form, and one for each name outside any. */
function answer(source: Field | HTMLButtonElement | HTMLFormElement): void {
  const form = source instanceof HTMLFormElement ? source : source.form;
  const name = source.getAttribute("name") ?? "";
  if (!form && !name) return;
  const fields = [...document.querySelectorAll<Field>(FIELDS)].filter(
    (field) => field.name && !field.disabled && field.form === form && (form || field.name === name),
  );
  const values = new Map<string, string[]>();
  const add = (key: string, more: string[]): unknown =>
    values.set(key, [...(values.get(key) ?? []), ...more.filter(Boolean)]);
  for (const field of fields) {
    if (!isCheckable(field)) add(field.name, valuesOf(field));
    else add(field.name, field.checked ? [field.getAttribute("value") ?? (labelOf(field) || "yes")] : []);
  }
  const button = pressed.get(form ?? name);
  if (button) add(button.name, [button.value || toQuote(button.textContent ?? "")]);
  if (values.size === 0) return;

  const legends = form
    ? form.querySelectorAll("legend")
    : (source.closest("fieldset")?.querySelectorAll("legend") ?? []);
  const legend = legends.length === 1 ? legends[0]?.textContent : undefined;
  const title =
    (form ?? source).closest("[data-question]")?.getAttribute("data-question") ??
    legend ??
    form?.getAttribute("aria-label");
  const quote = toQuote(title ?? [...values.keys()].join(", "));
  const anchor = anchorOf("answer", form ?? source.closest("fieldset") ?? fields[0] ?? source, quote);
  const text = [...values].map(([key, given]) => `${key}: ${given.join(", ") || "(none)"}`).join("\n");
  postToParent({
    type: "answer",
    anchor: form ? anchor : { ...anchor, selector: `[name="${CSS.escape(name)}"]` },
    text,
  });
}

function labelOf(field: Field): string {
  return toQuote(field.labels?.[0]?.textContent ?? "");
}
