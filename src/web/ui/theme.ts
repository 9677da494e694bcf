const KEY = "vx-theme";

export function applyTheme(): void {
  const apply = (): void => {
    document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "";
  };
  addEventListener("storage", apply);
  apply();
}

/** Switching back to what the system uses follows the system again. */
export function toggleTheme(): void {
  if (localStorage.getItem(KEY)) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  dispatchEvent(new Event("storage"));
}
