import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { InvalidArgumentError } from "commander";
import { errorMessage, VxError } from "../base/error.ts";
import { MAX_TEXT_BYTES } from "../protocol/wire.ts";

export const FILE_OPTION = ["--file <file>", "read the text from a file; - is standard input"] as const;

/** No flag's name holds a space, so a word such as a Markdown list is text. `readText` takes the shield off again. */
export function shieldText(word: string): string {
  return /^-[^=\s]*\s/.test(word) ? ` ${word}` : word;
}

/** A command's text: its words, the file of `--file`, or standard input for `-`. `noun` names it in errors. */
export async function readText(noun: string, words: string[], file: string | undefined): Promise<string> {
  const hint = `Give the ${noun} in quotes, with --file <file>, or as - on standard input.`;
  const given = words.map((word) => word.replace(/^ (?=-)/, "")).join(" ");
  if (file !== undefined && words.length > 0) throw new VxError("usage", `The ${noun} was given twice.`, { hint });
  const source = file ?? (given === "-" ? given : undefined);
  const text = source === undefined ? given : await readSource(source);
  if (text.trim() === "") throw new VxError("empty_text", `The ${noun} is empty.`, { hint });
  return text;
}

async function readSource(source: string): Promise<string> {
  const name = source === "-" ? "Standard input" : source;
  const bytes = await readAtMost(source, MAX_TEXT_BYTES + 1);
  if (bytes.length > MAX_TEXT_BYTES) {
    throw new VxError("too_large", `${name} holds more than 1 MB.`, {
      hint: "Shorten it, and name files for the soldier to read.",
    });
  }
  if (bytes.includes(0) || !isUtf8(bytes)) {
    throw new VxError("not_text", `${name} is not UTF-8 text.`, {
      hint: "Save it as UTF-8, or pass an image or PDF with --attach.",
    });
  }
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").trimEnd();
}

/** Stops at the limit, so that an endless pipe is refused at once. */
async function readAtMost(source: string, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of source === "-" ? process.stdin : createReadStream(source)) {
      chunks.push(chunk);
      length += chunk.length;
      if (length >= limit) break;
    }
  } catch (error) {
    throw new VxError("unreadable_file", `Cannot read ${source}: ${errorMessage(error)}`, {
      hint: "Check the path.",
      cause: error,
    });
  }
  return Buffer.concat(chunks);
}

/** For an option that may be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const MILLISECONDS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** `30s`, `5m` or `2h`, in milliseconds. A bare number is seconds. */
export function parseDuration(value: string): number {
  const [, amount, unit = "s"] =
    value
      .trim()
      .toLowerCase()
      .match(/^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/) ?? [];
  if (amount === undefined) throw new InvalidArgumentError("Give a time such as 30s, 5m or 2h.");
  return Number(amount) * (MILLISECONDS[unit] ?? 1);
}

export function parseDollars(value: string): number {
  const amount = Number(value.trim().replace(/^\$/, ""));
  if (!Number.isFinite(amount) || amount <= 0)
    throw new InvalidArgumentError("Give an amount in US dollars, such as 5 or 0.50.");
  return amount;
}
