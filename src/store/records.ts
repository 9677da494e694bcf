import {
  closeSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";
import { VxError } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import { unlessMissing } from "./files.ts";
import type { Migrations } from "./format.ts";
import { FORMAT, migrate } from "./format.ts";

const SUFFIX = ".json";
const SPARE = ".spare";
/** A record that could not be read is renamed to `<id>.json.damaged-<time>`, beside where it was. */
export const DAMAGED_MARK = ".json.damaged-";

export interface RecordOptions {
  /** Keeps a second copy of each record to go on from, for those whose loss would leave work unwatched. */
  spare?: boolean;
  /** A record of an older format is migrated whenever it is read, and stored in the new one when it next changes. */
  migrations?: Migrations;
}

/**
 * A folder of JSON records of one kind. Calls are synchronous, so that no other change can come between a decision and
 * its write. A write that returns is on disk.
 */
export class Records<Value extends object> {
  readonly directory: string;
  readonly #schema: z.ZodType<Value>;
  readonly #log: Log;
  /** The spare copies that are still to be written, by path. */
  readonly #spares: Map<string, string> | undefined;
  readonly #migrations: Migrations;

  constructor(directory: string, schema: z.ZodType<Value>, log: Log, { spare, migrations = {} }: RecordOptions = {}) {
    this.#migrations = migrations;
    this.#spares = spare ? new Map() : undefined;
    this.directory = directory;
    this.#schema = schema;
    this.#log = log;
  }

  /** Undefined if there is no such record, or if it was damaged and has now been set aside. */
  read(id: string): Value | undefined {
    const path = this.#path(id);
    const text = unlessMissing(() => readFileSync(path, "utf8"));
    if (text === undefined) return undefined;
    const value = this.#parse(text, path);
    if (value) return value;
    // A link, so that the record's own name never stands empty while its spare takes over.
    linkSync(path, `${path.slice(0, -SUFFIX.length)}${DAMAGED_MARK}${Date.now()}`);
    const spareText = this.#spares && unlessMissing(() => readFileSync(path + SPARE, "utf8"));
    const spare = spareText ? this.#parse(spareText, path + SPARE) : undefined;
    if (spare) this.write(id, spare);
    else rmSync(path);
    this.#log.problem(`Set the damaged record ${path} aside${spare ? ", and went on from its spare copy" : ""}`);
    return spare;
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
    const text = `${JSON.stringify({ format: FORMAT, ...value })}\n`;
    writeFileAtomic.sync(this.#path(id), text, { mode: 0o600 });
    // Off the way to a wake.
    if (this.#spares?.size === 0) setImmediate(() => this.#writeSpares());
    this.#spares?.set(this.#path(id) + SPARE, text);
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
    this.#spares?.delete(this.#path(id) + SPARE);
    if (this.#spares) rmSync(this.#path(id) + SPARE, { force: true });
    rmSync(this.#path(id), { force: true });
  }

  #parse(text: string, path: string): Value | undefined {
    let format: unknown;
    try {
      const { format: stored, ...value } = JSON.parse(text);
      format = stored;
      if (Number.isInteger(stored) && stored >= 1 && stored <= FORMAT) {
        return this.#schema.parse(migrate(value, stored, this.#migrations));
      }
    } catch (error) {
      this.#log.problem(`${path} is not a valid record`, error);
    }
    if (typeof format !== "number" || format <= FORMAT) return undefined;
    throw new VxError("newer_format", `${path} was written by a newer vx.`, {
      hint: "Update vx: npm install -g vexillary",
    });
  }

  #writeSpares(): void {
    for (const [path, text] of this.#spares ?? []) {
      try {
        // Removed first: a stale spare would be worse than none, and truncating a file makes ext4 flush it.
        rmSync(path, { force: true });
        writeFileSync(path, text, { mode: 0o600 });
      } catch (error) {
        this.#log.problem(`Could not write ${path}`, error);
      }
    }
    this.#spares?.clear();
  }

  #names(): string[] {
    return unlessMissing(() => readdirSync(this.directory)) ?? [];
  }

  #path(id: string): string {
    return join(this.directory, encodeURIComponent(id) + SUFFIX);
  }
}
