import { join } from "node:path";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { type Batch, batchSchema, packBatch, type Route } from "./batch.ts";
import type { Wake } from "./wake.ts";

interface Offer {
  wake: Wake;
  delivered(): void;
}

/** The wakes that are owed, and the batches that are on their way. */
export class Outbox {
  /** These wakes have left a batch of that addressee without arriving. */
  readonly freed = new Listeners<[wakes: Wake[], addressee: string]>();
  readonly #batches: CachedRecords<Batch>;
  /** By subject. */
  readonly #offers = new Map<string, Offer>();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#batches = new CachedRecords(join(home, "wakes"), batchSchema, log);
  }

  /** False if that wake was on offer already. */
  offer(wake: Wake, delivered: () => void): boolean {
    const isNews = this.#offers.get(wake.subject)?.wake.id !== wake.id;
    this.#offers.set(wake.subject, { wake, delivered });
    return isNews;
  }

  withdraw(subject: string): boolean {
    return this.#offers.delete(subject);
  }

  wakes(): Wake[] {
    return [...this.#offers.values()].map(({ wake }) => wake);
  }

  batches(): Batch[] {
    return this.#batches.all();
  }

  batch(id: string): Batch | undefined {
    return this.#batches.get(id);
  }

  batchOf(wake: Wake): Batch | undefined {
    return this.batches().find(({ wakes }) => wakes.includes(wake.id));
  }

  /** The wakes of a batch that are still news. */
  members(batch: Batch): Wake[] {
    return this.wakes().filter(({ id }) => batch.wakes.includes(id));
  }

  pack(addressee: string, wakes: Wake[], route: Route): Batch {
    const batch = packBatch(addressee, wakes, route, Date.now());
    // A power cut may then undo the write. The same wakes get the same id again, which an inbox knows for a repeat.
    return this.#batches.save(batch, { syncFolder: route.kind !== "inbox" });
  }

  reroute(batch: Batch, route: Route): void {
    this.#batches.save({ ...batch, route });
    // Others hold this very object, so it stays the one in memory.
    this.#batches.saveInMemory(Object.assign(batch, { route }));
  }

  /** It has arrived. The batch goes last, so that a crash halfway finds it and does not send the rest again. */
  complete(batch: Batch): void {
    for (const { id, subject } of this.members(batch)) {
      const offer = this.#offers.get(subject);
      if (offer?.wake.id === id) offer.delivered();
      if (this.#offers.get(subject)?.wake.id === id) this.#offers.delete(subject);
    }
    this.dissolve(batch);
  }

  /** It has certainly not arrived, so its wakes are free again. */
  dissolve(batch: Batch): void {
    this.#batches.remove(batch.id);
    this.freed.emit(this.members(batch), batch.addressee);
  }
}
