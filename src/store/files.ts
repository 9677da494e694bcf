import { constants, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { copyFile, link, mkdir, rename } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../base/error.ts";
import { newId } from "./id.ts";

/** The result of a file operation, or undefined where the file does not exist. Other failures are thrown. */
export function unlessMissing<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}

/** Changes whenever the file does. */
export function fileStamp(path: string): string {
  const stat = unlessMissing(() => lstatSync(path));
  return stat ? `${stat.size}-${stat.mtimeMs}` : "gone";
}

/** The names in a folder, or none if it does not exist. */
export function listFolder(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

/** A file's text, or none if it does not exist. */
export function readOrEmpty(path: string): string {
  return unlessMissing(() => readFileSync(path, "utf8")) ?? "";
}

/**
 * Gives a file that never changes a second name, unless that exists. Across file systems it is copied, by way of
 * another name so that half a file never has the real one.
 */
export async function linkOrCopy(from: string, to: string): Promise<void> {
  if (existsSync(to)) return;
  await mkdir(dirname(to), { recursive: true });
  await link(from, to).catch(async (error) => {
    if (errorCode(error) === "EEXIST") return;
    const draft = `${to}.${newId()}`;
    await copyFile(from, draft, constants.COPYFILE_FICLONE);
    await rename(draft, to);
  });
}
