import { VxError } from "./error.ts";

/** Of a comment in a forum. The page and the sentinel both hold to them. */
export const NOTE_LIMITS = { length: 20_000, images: 8, quote: 1000, selector: 500 };

export function checkImageSize(bytes: number): void {
  if (bytes > 10 * 1024 * 1024) {
    throw new VxError("too_large", "That image is larger than 10 MB.", { hint: "Crop it, or scale it down." });
  }
}
