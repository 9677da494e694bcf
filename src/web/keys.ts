/** Whether a key is a shortcut, and neither typing nor the browser's own. */
export function isShortcut(event: KeyboardEvent): boolean {
  const { target } = event;
  const isTyping =
    target instanceof HTMLElement && (target.isContentEditable || target.matches("input, textarea, select"));
  return !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey;
}

/** The item before or after this one. From none, it is the first. */
export function neighbour<Item>(items: Item[], current: Item | null | undefined, step: number): Item | undefined {
  const index = current ? items.indexOf(current) : -1;
  return index < 0 ? items[0] : (items[index + step] ?? items[index]);
}
