/** What a person or a model is told about a failure. It is also the `error` object of `--json`. */
export interface Problem {
  code: string;
  message: string;
  hint: string;
}

/** A failure with a stable code, that says what happened and names the next step. */
export class VxError extends Error implements Problem {
  override readonly name = "VxError";
  readonly code: string;
  readonly hint: string;

  constructor(code: string, message: string, options: { hint: string; cause?: unknown }) {
    super(message, { cause: options.cause });
    this.code = code;
    this.hint = options.hint;
  }
}

/** The client and its lazily loaded commands are separate bundles, so `instanceof` would miss some. */
export function isVxError(error: unknown, code?: string): error is VxError {
  return error instanceof Error && error.name === "VxError" && (code === undefined || errorCode(error) === code);
}

/** The `code` of a system error or a VxError. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function toProblem(error: unknown): Problem {
  if (isVxError(error)) return { code: error.code, message: error.message, hint: error.hint };
  if (errorCode(error) === "ENOSPC" || errorCode(error) === "EDQUOT") {
    return {
      code: "disk_full",
      message: `The disk is full: ${errorMessage(error)}`,
      hint: "Free some space, then try again.",
    };
  }
  return { code: "unexpected", message: errorMessage(error), hint: "Run `vx doctor` to look for the cause." };
}
