import { readFileSync } from "node:fs";
import { lookup } from "mrmime";
import type { Message } from "../soldier.ts";

const ATTACHED = "Attached file: ";

export interface Attachment {
  path: string;
  mimeType: string;
  base64(): string;
}

/** The image formats that every provider takes. */
export function isImage(mimeType: string): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mimeType);
}

/**
 * Picks out the attachments that the harness accepts natively. The text lists every path, for the soldier's own tools.
 */
export function unpack(message: Message, takes: (mimeType: string) => boolean): { text: string; files: Attachment[] } {
  const files = message.attachments.map((path) => ({
    path,
    mimeType: lookup(path) ?? "text/plain",
    base64: () => readFileSync(path, "base64"),
  }));
  // A harness would take "/login is broken" for one of its own commands, and never ask the model.
  const words = /^\s*\//.test(message.text) ? `Request: ${message.text}` : message.text;
  return {
    text: [words, ...files.map(({ path }) => ATTACHED + path)].join("\n\n"),
    files: files.filter(({ mimeType }) => takes(mimeType)),
  };
}

/** The paths that `unpack` has named in a text. */
export function attachedPaths(text: string): string[] {
  return text.split("\n").flatMap((line) => (line.startsWith(ATTACHED) ? line.slice(ATTACHED.length) : []));
}
