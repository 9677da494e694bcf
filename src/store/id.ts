import { randomBytes } from "node:crypto";

/** Without vowels and look-alikes, so that an id is easy to type and never spells a word. */
const ALPHABET = "23456789bcdfghjkmnpqrstvwxz";

/** A random id for a task, a campaign or another record. */
export function newId(length = 8): string {
  return Array.from(randomBytes(length), (byte) => ALPHABET[byte % ALPHABET.length]).join("");
}
