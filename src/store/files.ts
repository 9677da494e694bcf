import { errorCode } from "../base/error.ts";

/** The result of a file operation, or undefined where the file does not exist. Other failures are thrown. */
export function unlessMissing<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}
