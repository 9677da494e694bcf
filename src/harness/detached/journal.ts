import { appendFileSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../../base/log.ts";
import { unlessMissing } from "../../store/files.ts";
import { Records } from "../../store/records.ts";
import { type LogEntry, logEntrySchema } from "../events.ts";
import { parseLine } from "./output.ts";
import { newRecord, type SoldierRecord, soldierRecordSchema } from "./record.ts";

const RECORD = "soldier";

/** A soldier's record, and the log of its conversation, kept in step. */
export class Journal {
  readonly #records: Records<SoldierRecord>;
  readonly #logFile: string;

  constructor(directory: string, log: Log) {
    this.#records = new Records(directory, soldierRecordSchema, log);
    this.#logFile = join(directory, "log.jsonl");
  }

  /** Loads the record, and truncates the log to match it, since the output after that point will be read again. */
  load(): SoldierRecord {
    const record = this.#records.read(RECORD);
    if (record && this.#logSize() > record.logSize) truncateSync(this.#logFile, record.logSize);
    return record ?? newRecord();
  }

  save(record: SoldierRecord, acknowledged: boolean): void {
    record.logSize = this.#logSize();
    // A power cut ends the process too, so only what vx has acknowledged needs to survive one.
    this.#records.write(RECORD, record, { syncFolder: acknowledged });
  }

  append(entries: LogEntry[]): void {
    if (entries.length === 0) return;
    appendFileSync(this.#logFile, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""), { mode: 0o600 });
  }

  entries(): LogEntry[] {
    const lines = unlessMissing(() => readFileSync(this.#logFile, "utf8"))?.split("\n") ?? [];
    return lines.flatMap((line) => logEntrySchema.safeParse(parseLine(line)).data ?? []);
  }

  #logSize(): number {
    return unlessMissing(() => statSync(this.#logFile).size) ?? 0;
  }
}
