import { createHash, randomBytes } from "node:crypto";

/** Without vowels and look-alikes, so that an id is easy to type and never spells a word. */
const ALPHABET = "23456789bcdfghjkmnpqrstvwxz";
const LENGTH = 8;

/** A random id for a task, a campaign or another record. */
export function newId(length = LENGTH): string {
  return spell(randomBytes(length));
}

/** The same id for the same seed, so that a request that is sent again names the record that it already made. */
export function idFor(seed: string): string {
  return spell(createHash("sha256").update(seed).digest().subarray(0, LENGTH));
}

function spell(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => ALPHABET[byte % ALPHABET.length]).join("");
}

/** A short hash of plain data. */
export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 24);
}
