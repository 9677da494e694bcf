import { closeSync, fsyncSync, mkdirSync, openSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";
import { VxError } from "../error.ts";
import type { Log } from "../log.ts";
import { unlessMissing } from "./files.ts";

/** The format version of every stored record. */
export const FORMAT = 1;

const SUFFIX = ".json";
/** A record that could not be read is renamed to `<id>.json.damaged-<time>`, beside where it was. */
export const DAMAGED_MARK = ".json.damaged-";

/**
 * A folder of JSON records of one kind. Calls are synchronous, so that no other change can come between a decision and
 * its write. A write that returns is on disk.
 */
export class Records<Value extends object> {
  readonly directory: string;
  readonly #schema: z.ZodType<Value>;
  readonly #log: Log;

  constructor(directory: string, schema: z.ZodType<Value>, log: Log) {
    this.directory = directory;
    this.#schema = schema;
    this.#log = log;
  }

  /** Undefined if there is no such record, or if it was damaged and has now been set aside. */
  read(id: string): Value | undefined {
    const path = this.#path(id);
    const text = unlessMissing(() => readFileSync(path, "utf8"));
    if (text === undefined) return undefined;
    let format: unknown;
    try {
      const { format: stored, ...value } = JSON.parse(text);
      format = stored;
      if (format === FORMAT) return this.#schema.parse(value);
    } catch (error) {
      this.#log.problem(`${path} is not a valid record`, error);
    }
    if (typeof format === "number" && format > FORMAT) {
      throw new VxError("newer_format", `${path} was written by a newer vx.`, {
        hint: "Update vx: npm install -g vexillary",
      });
    }
    renameSync(path, `${path.slice(0, -SUFFIX.length)}${DAMAGED_MARK}${Date.now()}`);
    this.#log.problem(`Set the damaged record ${path} aside`);
    return undefined;
  }

  readAll(): Value[] {
    return this.ids().flatMap((id) => this.read(id) ?? []);
  }

  ids(): string[] {
    return this.#names()
      .filter((name) => name.endsWith(SUFFIX))
      .map((name) => decodeURIComponent(name.slice(0, -SUFFIX.length)));
  }

  /** The paths of the records that were set aside. */
  damaged(): string[] {
    return this.#names()
      .filter((name) => name.includes(DAMAGED_MARK))
      .map((name) => join(this.directory, name));
  }

  /** Without `syncFolder` the record outlasts any crash of vx, but a power cut may bring back the one before it. */
  write(id: string, value: Value, { syncFolder = true } = {}): void {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(this.#path(id), `${JSON.stringify({ format: FORMAT, ...value })}\n`, { mode: 0o600 });
    if (!syncFolder) return;
    // The rename is only durable once the folder is synced too.
    const folder = openSync(this.directory, "r");
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  }

  remove(id: string): void {
    rmSync(this.#path(id), { force: true });
  }

  #names(): string[] {
    return unlessMissing(() => readdirSync(this.directory)) ?? [];
  }

  #path(id: string): string {
    return join(this.directory, encodeURIComponent(id) + SUFFIX);
  }
}
