const NOT_FOR_CODE = /image|audio|tts|realtime|live|transcribe|search|embed|guard/;

/** Each family is the words that a model's name has, and those that it has not. No version appears, so none goes stale. */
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
