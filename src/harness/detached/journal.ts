import { appendFileSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../../base/log.ts";
import { unlessMissing } from "../../store/files.ts";
import { Records } from "../../store/records.ts";
import { type LogEntry, logEntrySchema } from "../events.ts";
import { type Memory, memorySchema, newMemory } from "./memory.ts";
import { parseLine } from "./output.ts";

const RECORD = "soldier";

/** A soldier's record, and the log of its conversation, kept in step. */
export class Journal {
  readonly #records: Records<Memory>;
  readonly #logFile: string;

  constructor(directory: string, log: Log) {
    this.#records = new Records(directory, memorySchema, log);
    this.#logFile = join(directory, "log.jsonl");
  }

  /** The log goes back to where the record is, since the output after that point is about to be read again. */
  load(): Memory {
    const memory = this.#records.read(RECORD);
    if (memory && this.#logSize() > memory.logSize) truncateSync(this.#logFile, memory.logSize);
    return memory ?? newMemory();
  }

  save(memory: Memory, acknowledged: boolean): void {
    memory.logSize = this.#logSize();
    // A power cut ends the process too, so only what vx has acknowledged needs to outlast one.
    this.#records.write(RECORD, memory, { syncFolder: acknowledged });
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
