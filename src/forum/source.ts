import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join, relative, sep } from "node:path";
import { errorMessage, VxError } from "../base/error.ts";
import { decode, encodingOf } from "../config/document.ts";

export const MAX_SOURCE_BYTES = 20 * 1024 * 1024;

export type Format = "html" | "markdown" | "diff" | "text";

export function formatOf(path: string): Format {
  const extension = extname(path).toLowerCase();
  if (/^\.(html?|xhtml)$/.test(extension)) return "html";
  if (/^\.(md|markdown|mdown|mkd)$/.test(extension)) return "markdown";
  return "text";
}

/** The real path of a file that may be shown. */
export function resolveSource(path: string): string {
  const real = realpathSync.native(path);
  if (basename(path).startsWith(".") || basename(real).startsWith(".")) {
    throw new VxError("dotfile", `${path} is a dotfile, and the forum serves none.`, {
      hint: "Copy it to a name without the dot, if it holds no secret.",
    });
  }
  readSource(real);
  return real;
}

/** The text at a real path, with plain line ends. It is refused if a link has taken the file's place. */
export function readSource(path: string): string {
  const refuse = (code: string, why: string, hint: string): VxError => new VxError(code, `${path} ${why}.`, { hint });
  const facts = statSync(path, { throwIfNoEntry: false });
  if (!facts) throw refuse("no_such_file", "does not exist", "It is shown as soon as it is back.");
  if (!facts.isFile()) throw refuse("not_a_file", "is not a file", "Name an HTML, Markdown or other text file.");
  if (realpathSync.native(path) !== path) throw refuse("not_a_file", "has become a link", "Open its target instead.");
  if (facts.size > MAX_SOURCE_BYTES) throw refuse("too_large", "is larger than 20 MB", "Show a part of it.");
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw refuse("unreadable_file", `cannot be read (${errorMessage(error)})`, "Check its permissions.");
  }
  const text = decode(bytes);
  if (text.includes("\0") || (encodingOf(bytes) === "utf-8" && !isUtf8(bytes))) {
    throw refuse("not_text", "is not UTF-8 text", "Save it as UTF-8. To show an image, put it in a Markdown file.");
  }
  return text;
}

/** Resolves a file inside `folder`, a real path. Undefined if the name or a link leads outside it or to a dotfile. */
export function resolveInside(folder: string, name: string): string | undefined {
  const isHidden = (path: string): boolean => path.split(sep).some((part) => part.startsWith("."));
  if (isHidden(name)) return undefined;
  try {
    const real = realpathSync.native(join(folder, name));
    return !isHidden(relative(folder, real)) && statSync(real).isFile() ? real : undefined;
  } catch {
    return undefined;
  }
}
