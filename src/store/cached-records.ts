import { Records } from "./records.ts";

/** Records that are all read once, at the start, and then served from memory. */
export class CachedRecords<Value extends { id: string }> {
  readonly #records: Records<Value>;
  readonly #values: Map<string, Value>;

  constructor(...options: ConstructorParameters<typeof Records<Value>>) {
    this.#records = new Records(...options);
    this.#values = new Map(this.#records.readAll().map((value) => [value.id, value]));
  }

  get(id: string): Value | undefined {
    return this.#values.get(id);
  }

  all(): Value[] {
    return [...this.#values.values()];
  }

  save(value: Value, options?: { syncFolder?: boolean }): Value {
    this.#records.write(value.id, value, options);
    this.saveInMemory(value);
    return value;
  }

  /** The change reaches the disk with the record's next `save`. */
  saveInMemory(value: Value): void {
    this.#values.set(value.id, value);
  }

  remove(id: string): void {
    this.#records.remove(id);
    this.#values.delete(id);
  }

  damaged(): string[] {
    return this.#records.damaged();
  }
}
