import { signal } from "@preact/signals";

const dollarFormat = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

const now = signal(Date.now());
setInterval(() => {
  now.value = Date.now();
}, 20_000);

export const dollars = (amount: number): string => dollarFormat.format(amount);
export const compact = (amount: number): string => compactFormat.format(amount);
export const plural = (amount: number, noun: string): string =>
  `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;

/** Dollars where the price is known, else tokens. */
export function spent({ cost, tokens }: { cost: number | null; tokens: number }): string {
  return cost ? dollars(cost) : tokens > 0 ? `${compact(tokens)} tokens` : "";
}

/** A component that calls this is drawn again as time passes. */
export function age(since: number | string): string {
  const elapsed = now.value - new Date(since).getTime();
  const [unit, size] = UNITS.find(([, each]) => elapsed >= each) ?? [];
  return size ? `${Math.floor(elapsed / size)}${unit}` : "now";
}

export function clockTime(at: number): string {
  return new Date(at).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
}

/** The key that goes with Enter. */
export const MOD = /Mac/.test(navigator.platform) ? "⌘" : "Ctrl";
