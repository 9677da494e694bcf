import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import type { Environment } from "../../base/environment.ts";
import { maskSecrets } from "../../base/secrets.ts";
import { unlessMissing } from "../../store/files.ts";

const CHUNK = 4 * 1024 * 1024;
const NEWLINE = 0x0a;
const BLANKABLE = /^(?![\d.]+$)\w[\w+/=.:~@!#$%^&-]{11,}$/;

/**
 * The whole lines of a growing file from byte `offset` on, each with the offset that follows it. A soldier may print its
 * own keys, so `secrets` are blanked, in the file as well.
 */
export function* readLines(path: string, offset: number, secrets: string[]): Generator<[string, number]> {
  const file = unlessMissing(() => openSync(path, "r+"));
  if (file === undefined) return;
  try {
    const { size } = fstatSync(file);
    for (let position = offset, length = CHUNK; position < size; ) {
      const buffer = Buffer.allocUnsafe(Math.min(length, size - position));
      const read = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, position));
      const whole = read.subarray(0, read.lastIndexOf(NEWLINE) + 1);
      if (whole.length === 0 && read.length < length) return;
      length = whole.length === 0 ? length * 2 : CHUNK;
      if (blank(whole, secrets)) writeSync(file, whole, 0, whole.length, position);
      for (let start = 0; start < whole.length; ) {
        const end = whole.indexOf(NEWLINE, start) + 1;
        yield [whole.toString("utf8", start, end), position + end];
        start = end;
      }
      position += whole.length;
    }
  } finally {
    closeSync(file);
  }
}

/** Undefined for a line that is not JSON, such as the banner of a wrapper script. */
export function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** Some readers also end a line at U+2028 and U+2029, which JSON leaves as they are. */
export function formatLine(value: object): string {
  return `${JSON.stringify(value).replace(/[\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)}\n`;
}

/**
 * The secrets that can be overwritten in JSON output: those that need no escaping and cannot be a number or a keyword.
 */
export function secretsOf(env: Environment): string[] {
  return Object.entries(env)
    .filter(([name, value]) => BLANKABLE.test(value) && maskSecrets(value, { [name]: value }) !== value)
    .map(([, value]) => value);
}

function blank(bytes: Buffer, secrets: string[]): boolean {
  let found = false;
  for (const secret of secrets) {
    for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1)) {
      bytes.fill("*", at, at + secret.length);
      found = true;
    }
  }
  return found;
}
