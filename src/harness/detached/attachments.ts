import { readFileSync } from "node:fs";
import { lookup } from "mrmime";
import type { Message } from "../soldier.ts";

export interface Attachment {
  path: string;
  mimeType: string;
  base64(): string;
}

/** The image formats that every provider takes. */
export function isImage(mimeType: string): boolean {
  return /^image\/(png|jpeg|gif|webp)$/.test(mimeType);
}

/** Splits off the attachments that a harness takes as such. The text names every one, for the soldier's own tools. */
export function unpack(message: Message, takes: (mimeType: string) => boolean): { text: string; files: Attachment[] } {
  const files = message.attachments.map((path) => ({
    path,
    mimeType: lookup(path) ?? "text/plain",
    base64: () => readFileSync(path, "base64"),
  }));
  return {
    text: [message.text, ...files.map(({ path }) => `Attached file: ${path}`)].join("\n\n"),
    files: files.filter(({ mimeType }) => takes(mimeType)),
  };
}
