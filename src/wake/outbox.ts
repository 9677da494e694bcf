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

/** Holds the undelivered wakes, and the batches that are being sent. */
export class Outbox {
  /** Emitted when a batch is released, with those of its wakes that are still undelivered. */
  readonly freed = new Listeners<[wakes: Wake[], addressee: string]>();
  readonly #batches: CachedRecords<Batch>;
  /** By subject. */
  readonly #offers = new Map<string, Offer>();

  constructor({ home, log }: { home: string; log: Log }) {
    this.#batches = new CachedRecords(join(home, "wakes"), batchSchema, log);
  }

  /** Adds the wake, replacing any other for its subject. Returns false if the same wake was already there. */
  offer(wake: Wake, delivered: () => void): boolean {
    const isNew = this.#offers.get(wake.subject)?.wake.id !== wake.id;
    this.#offers.set(wake.subject, { wake, delivered });
    return isNew;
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

  /** The wakes of a batch that have not been withdrawn or replaced. */
  members(batch: Batch): Wake[] {
    return this.wakes().filter(({ id }) => batch.wakes.includes(id));
  }

  pack(addressee: string, wakes: Wake[], route: Route): Batch {
    const batch = packBatch(addressee, wakes, route, Date.now());
    // An inbox batch need not survive a power cut: the same wakes get the same id again, and the inbox ignores repeats.
    return this.#batches.save(batch, { syncFolder: route.kind !== "inbox" });
  }

  reroute(batch: Batch, route: Route): void {
    this.#batches.save({ ...batch, route });
    // Callers hold references to this object, so update it in place.
    this.#batches.saveInMemory(Object.assign(batch, { route }));
  }

  /**
   * Marks a batch as delivered. The batch is removed last, so that after a crash halfway its wakes are not sent again.
   */
  complete(batch: Batch): void {
    for (const { id, subject } of this.members(batch)) {
      const offer = this.#offers.get(subject);
      if (offer?.wake.id === id) offer.delivered();
      if (this.#offers.get(subject)?.wake.id === id) this.#offers.delete(subject);
    }
    this.release(batch);
  }

  /**
   * Removes a batch, so that any undelivered wakes in it can be sent again. Call it only if they cannot still arrive.
   */
  release(batch: Batch): void {
    this.#batches.remove(batch.id);
    this.freed.emit(this.members(batch), batch.addressee);
  }
}
