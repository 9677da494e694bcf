import { distance } from "fastest-levenshtein";

const NOT_FOR_CODE = /image|audio|tts|realtime|live|transcribe|search|embed|guard/;

/**
 * A family is a pattern that a model's name must match and one that it must not. No versions, so nothing goes stale.
 */
const FAMILIES = new Map<string, [has: RegExp, lacks?: RegExp]>([
  ["claude-opus", [/\bopus\b/, /fast/]],
  ["claude-sonnet", [/\bsonnet\b/]],
  ["claude-haiku", [/\bhaiku\b/]],
  ["gpt", [/\bgpt-\d/, /mini|nano|codex|chat|pro|turbo|spark/]],
  ["gpt-codex", [/\bgpt-.*codex/, /mini|spark/]],
  ["gpt-mini", [/\bgpt-\d.*mini/]],
  ["gpt-nano", [/\bgpt-\d.*nano/]],
  ["gemini-pro", [/\bgemini-.*pro/]],
  ["gemini-flash", [/\bgemini-.*flash/, /lite/]],
  ["grok-code", [/\bgrok-code/]],
  ["minimax", [/\bminimax-m/]],
  ["kimi", [/\bkimi\b/]],
  ["glm-vision", [/\bglm-[\d.]+v\b/]],
]);

export const FAMILY_NAMES = [...FAMILIES.keys()];

export function inFamily(family: string, model: string): boolean {
  const [has, lacks] = FAMILIES.get(family) ?? [];
  const name = bareName(model);
  return Boolean(has?.test(name)) && !lacks?.test(name) && !NOT_FOR_CODE.test(name);
}

/** The naming pattern of each vendor. A harness lists only recent models, but every model of the vendor fits this. */
const VENDOR_NAMES = new Map([
  ["anthropic", /^(claude-.+|opus|sonnet|haiku|fable|opusplan|best)(\[1m\])?$/],
  ["openai", /^(gpt-|chatgpt-|codex-|o\d|ft:)/],
]);

/** Whether a provider may have a model that its harness does not list. Rejects names that look like a typo of one. */
export function mayExist(name: string, provider: string, listed: string[]): boolean {
  if (VENDOR_NAMES.get(provider)?.test(name) === false) return false;
  const own = wordsOf(name);
  const known = listed.filter(wordingFor).map(wordsOf);
  return known.includes(own) || !known.some((other) => isTypo(own, other));
}

/** The name without its version numbers. */
function wordsOf(model: string): string {
  return (model.toLowerCase().match(/[a-z]{2,}/g) ?? []).join("-");
}

/** Whether the names differ by one added, missing or wrong letter, or by two swapped letters. */
function isTypo(a: string, b: string): boolean {
  const letters = (word: string): string => [...word].sort().join("");
  return distance(a, b) <= (letters(a) === letters(b) ? 2 : 1);
}

/** Which of a role's wordings suits a model. */
export function wordingFor(model: string | null): "claude" | "gpt" | "gemini" | undefined {
  const name = bareName(model ?? "");
  if (/claude|\b(opus|sonnet|haiku)\b/.test(name)) return "claude";
  if (/gpt|codex/.test(name)) return "gpt";
  return name.includes("gemini") ? "gemini" : undefined;
}

/** Sorts the newest version first, and between equals the plain name before its dated or special editions. */
export function newestFirst(a: string, b: string): number {
  const [x, y] = [version(a), version(b)];
  return y.major - x.major || y.minor - x.minor || a.length - b.length || (a < b ? 1 : -1);
}

/** From `4-5` or `4.5`; a date or a size such as `70b` is no version. A name without one always means the latest. */
function version(model: string): { major: number; minor: number } {
  const undated = bareName(model).replace(/\d{4}-\d\d-\d\d|\d{4,}|\d+b\b/g, "");
  const [, major, minor] = /(\d+)(?:[.-](\d+))?/.exec(undated) ?? [];
  return { major: Number(major ?? Number.MAX_SAFE_INTEGER), minor: Number(minor ?? 0) };
}

function bareName(model: string): string {
  return model.slice(model.lastIndexOf("/") + 1).toLowerCase();
}
