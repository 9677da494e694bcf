import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { VxError } from "../base/error.ts";

const MAX_FORUM_BYTES = 200 * 1024 * 1024;

/**
 * Images are recognised by their first bytes, not by the browser's type. SVG is left out because it can hold scripts.
 */
const SIGNATURES = { png: /^89504e470d0a1a0a/, jpg: /^ffd8ff/, gif: /^47494638/, webp: /^52494646.{8}57454250/ };

/** Stores a pasted image under a name made from its content, and returns that name. */
export async function saveImage(folder: string, bytes: Buffer): Promise<string> {
  const start = bytes.subarray(0, 12).toString("hex");
  const type = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
  if (!type)
    throw new VxError("not_an_image", "That is not a PNG, JPEG, GIF or WebP image.", { hint: "Paste one that is." });
  const name = `${createHash("sha256").update(bytes).digest("hex").slice(0, 24)}.${type}`;
  if (existsSync(join(folder, name))) return name;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const sizeOf = (each: string): number => statSync(join(folder, each), { throwIfNoEntry: false })?.size ?? 0;
  if (readdirSync(folder).reduce((sum, each) => sum + sizeOf(each), bytes.length) > MAX_FORUM_BYTES) {
    throw new VxError("too_large", "This forum holds 200 MB of images, which is its limit.", {
      hint: "Save the image in the project, and name it in a comment.",
    });
  }
  await writeFileAtomic(join(folder, name), bytes, { mode: 0o600 });
  return name;
}
