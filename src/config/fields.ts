// Schemas for the values in vx's files. Each accepts common spellings, and its error says what it expects.
import { z } from "zod";
import { suggest } from "./suggest.ts";

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A key with nothing after it, as when all below it is commented out, counts as absent. */
function presentEntries(map: Record<string, unknown>): [string, unknown][] {
  return Object.entries(map).filter(([, value]) => value !== null);
}

/** Known keys, all optional, in any letter case. */
export function section<Shape extends Record<string, z.ZodType>>(shape: Shape) {
  const keys = Object.keys(shape);
  const normalize = (key: string): string => keys.find((known) => known.toLowerCase() === key.toLowerCase()) ?? key;
  return z.preprocess(
    (value) => (isMap(value) ? Object.fromEntries(presentEntries(value).map(([k, v]) => [normalize(k), v])) : value),
    z
      .strictObject(shape, {
        error: (issue) =>
          issue.code === "unrecognized_keys"
            ? suggest(issue.keys[0] ?? "", keys)
            : `must hold keys such as ${keys.slice(0, 3).join(", ")}`,
      })
      .partial(),
  );
}

/** Values under keys that the person chooses. */
export function table<Value extends z.ZodType>(value: Value, normalize: (key: string) => string = String) {
  return z.preprocess(
    (map) => (isMap(map) ? Object.fromEntries(presentEntries(map).map(([k, v]) => [normalize(k), v])) : map),
    z.record(z.string(), value, "must hold `name: value` pairs"),
  );
}

export function oneOf<const Word extends string>(words: readonly [Word, ...Word[]]) {
  return z.preprocess(
    (value) => (value === false ? "off" : typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, `must be one of ${words.join(", ")}`),
  );
}

/** YAML reads the command `true` as a boolean, and a name such as `4.1` as a number. */
export const text = z.preprocess(
  (value) => (typeof value === "boolean" || typeof value === "number" ? String(value) : value),
  z
    .string("must be text; put it in quotes if it holds `: ` or starts with a bracket")
    .trim()
    .min(1, "must not be empty")
    .refine((value) => !value.includes("\ufffd"), "is not UTF-8; save the file in that encoding"),
);

/** The brackets may be left out. A comma inside braces belongs to a glob. */
export function list<Item extends z.ZodType>(item: Item) {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.split(/,(?![^{}]*\})/) : value),
    z.array(item, "must be a list, such as [a, b]"),
  );
}

const FLAGS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

export const flag = z.preprocess(
  (value) => (typeof value === "string" ? (FLAGS.get(value.trim().toLowerCase()) ?? value) : value),
  z.boolean("must be true or false"),
);

function numeric(value: unknown): unknown {
  const isNumber = typeof value === "string" && /^\s*\$?\d[\d_]*(\.\d+)?\s*$/.test(value);
  return isNumber ? Number(value.replace(/[$_]/g, "")) : value;
}

export function amount(least: number, most: number) {
  const error = `must be a number from ${least} to ${most}`;
  return z.preprocess(numeric, z.number(error).min(least, error).max(most, error));
}

export function wholeNumber(least: number, most: number) {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.preprocess(numeric, z.int(error).min(least, error).max(most, error));
}

const CAP_ERROR = "must be a number above 0, or off";

/** A spending limit, or `off`. */
export const cap = z.preprocess(
  (value) => (/^(off|false)$/i.test(String(value)) ? "off" : numeric(value)),
  z.union([z.number().positive(CAP_ERROR), z.literal("off")], CAP_ERROR),
);

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION_ERROR = "must be a time with its unit, such as 500ms, 30s, 10m or 2h";

export function milliseconds(time: string): number {
  return Math.round(Number.parseFloat(time) * UNITS[time.replace(/[\d.]/g, "") as keyof typeof UNITS]);
}

export const duration = z.preprocess(
  (value) => (value === 0 ? "0s" : typeof value === "string" ? value.replace(/\s/g, "").toLowerCase() : value),
  z
    .string(DURATION_ERROR)
    .regex(/^\d+(\.\d+)?(ms|s|m|h|d)$/, { error: DURATION_ERROR, abort: true })
    // A timer set any further ahead fires at once.
    .refine((time) => milliseconds(time) <= 24 * UNITS.d, "must be at most 24d"),
);
