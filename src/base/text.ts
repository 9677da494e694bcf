import { stripVTControlCharacters } from "node:util";

/** Text that is safe to show in a terminal: no escape sequences, control characters or direction overrides. */
export function plain(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** At most `length` characters, with an ellipsis where it was cut. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function oneLine(text: string, length: number): string {
  return clip(
    plain(text.trimStart().slice(0, length * 8))
      .replace(/\s+/g, " ")
      .trim(),
    length,
  );
}

/** Marks another's words as a quotation, line by line, so that they cannot pass for vx's own. */
export function quote(text: string): string {
  return plain(text).trim().replace(/^/gm, "> ");
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** At most `bytes` of UTF-8, with an ellipsis where it was cut. */
export function clipBytes(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  return `${text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes - 3)).read)}…`;
}

export function describeStat(
  stat: { commits: number; files: number; insertions: number; deletions: number } | null | undefined,
): string {
  if (!stat) return "no commits";
  return `${count(stat.commits, "commit")}, ${count(stat.files, "file")}, +${stat.insertions} -${stat.deletions}`;
}

/** A few paths, for a message. */
export function listSome(paths: string[], most = 5): string {
  const shown = paths.slice(0, most).map((path) => clip(/\p{Cc}/u.test(path) ? JSON.stringify(path) : path, 200));
  return shown.join(", ") + (paths.length > most ? ` and ${paths.length - most} more` : "");
}
