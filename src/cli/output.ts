import { fstatSync, writeSync } from "node:fs";
import { styleText } from "node:util";
import textTable from "text-table";
import { errorCode, type Problem } from "../base/error.ts";
import { oneLine, plain } from "../base/text.ts";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "blue" | "cyan" | "magenta";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[K";

/** Read from the arguments themselves, so that a command line that does not parse is still answered in JSON. */
export function isJson(): boolean {
  const end = process.argv.indexOf("--");
  return process.argv.slice(2, end < 0 ? undefined : end).includes("--json");
}

const terminals: (boolean | undefined)[] = [];

/** Whether standard output (1) or standard error (2) is a terminal. */
export function isTerminal(descriptor: 1 | 2 = 1): boolean {
  terminals[descriptor] ??=
    fstatSync(descriptor).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(descriptor);
  return terminals[descriptor];
}

/** Colours text on a terminal, and leaves it alone elsewhere. */
export function paint(style: Style, text: string, descriptor: 1 | 2 = 1): string {
  const hasColour = isTerminal(descriptor) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return hasColour ? styleText(style, text, { validateStream: false }) : text;
}

/** A command's result: the value under `--json`, else the text. Pass others' words through `plain` or `oneLine` first. */
export function print<Value>(value: Value, render: (value: Value) => string): void {
  const text = isJson() ? JSON.stringify(value, null, isTerminal() ? 2 : undefined) : render(value);
  if (text !== "") write(`${text}\n`);
  else endProgress();
}

/** Also makes the exit code 1. */
export function printProblem(problem: Problem): void {
  process.exitCode = 1;
  if (isJson()) print({ error: problem }, () => "");
  else write(`${paint("red", "error:", 2)} ${plain(problem.message)}\n${plain(problem.hint)}\n`, 2);
}

/** Writes directly, since making `process.stdout` costs a simple command several milliseconds. */
export function write(text: string, descriptor: 1 | 2 = 1): void {
  endProgress();
  writeAll(text, descriptor);
}

/** Aligned columns. Wide characters are not measured, so free text belongs in the last one. */
export function table(rows: string[][], align: ("l" | "r")[] = []): string {
  return textTable(rows, { align, stringLength: (cell) => plain(cell).length });
}

/** The width to fit lines to. */
export function columns(): number {
  return (isTerminal() && process.stdout.columns) || 160;
}

let spinner: NodeJS.Timeout | undefined;
let lastProgress = "";

/** What a slow command is doing: a spinner on a terminal, else a line on standard error. Nothing under `--json`. */
export function showProgress({ progress }: { progress: string }): void {
  if (isJson() || progress === lastProgress) return;
  lastProgress = progress;
  if (isTerminal(2)) spin();
  else writeAll(`${oneLine(progress, 200)}\n`, 2);
}

function spin(): void {
  let frame = 0;
  spinner ??= setInterval(() => {
    const text = oneLine(lastProgress, (process.stderr.columns || 80) - 3);
    // Wrapping is off meanwhile, so that wide characters cannot spill onto a line that is never cleared.
    writeAll(`${CLEAR_LINE}\x1b[?7l${paint("cyan", SPINNER.charAt(frame++ % SPINNER.length), 2)} ${text}\x1b[?7h`, 2);
  }, 80).unref();
}

function endProgress(): void {
  if (!spinner) return;
  clearInterval(spinner);
  spinner = undefined;
  writeAll(CLEAR_LINE, 2);
}

function writeAll(text: string, descriptor: 1 | 2): void {
  const bytes = Buffer.from(text);
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(descriptor, bytes, sent);
    } catch (error) {
      if (errorCode(error) === "EPIPE") process.exit();
      if (errorCode(error) !== "EAGAIN") throw error;
      // The pipe is full and does not block, so give its reader a moment.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}
