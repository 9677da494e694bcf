import { errorMessage } from "../base/error.ts";
import type { Inbox, PostResult, SessionAddress } from "../harness/commander.ts";
import type { Batch } from "./batch.ts";
import type { Outbox } from "./outbox.ts";
import type { Hold } from "./wake.ts";

const QUEUED: Hold = { reason: "queued behind the commander's turn", isAttended: true };
const DAY = 86_400_000;

/** Sends one commander's batches through its harness's inbox, and tracks each until it has started a turn. */
export class InboxSender {
  readonly #outbox: Outbox;
  /**
   * The last status that the inbox gave for each batch. A batch with none may be in transit, or may never have been
   * sent.
   */
  readonly #knownStatus = new WeakMap<Batch, "accepted" | "queued">();

  constructor(outbox: Outbox) {
    this.#outbox = outbox;
  }

  async post(inbox: Inbox, address: SessionAddress, batch: Batch): Promise<PostResult> {
    const posted = await inbox.post(address, batch);
    if (posted.kind === "delivered") this.#outbox.complete(batch);
    else if (posted.kind === "accepted") this.#knownStatus.set(batch, "accepted");
    else if (posted.kind !== "unsure") this.#outbox.release(batch);
    return posted;
  }

  /** Whether the batch is known to be queued behind a turn, so that cancelling it delays nothing. */
  isQueued(batch: Batch): boolean {
    return this.#knownStatus.get(batch) === "queued";
  }

  /** Checks on a posted batch, and returns why it is held, if it is. With `takeBack`, a queued batch is cancelled. */
  async follow(inbox: Inbox, address: SessionAddress, batch: Batch, takeBack: boolean): Promise<Hold | undefined> {
    const owedCount = this.#outbox.members(batch).length;
    const isWanted = !takeBack && owedCount === batch.wakes.length;
    let status: Awaited<ReturnType<Inbox["check"]>>;
    try {
      status = await (isWanted ? inbox.check(address, batch.id) : inbox.cancel(address, batch.id));
    } catch (error) {
      if (owedCount === 0 && Date.now() - batch.packedAt > DAY) this.#outbox.release(batch);
      return unsureHold(errorMessage(error));
    }
    if (status === "queued") {
      this.#knownStatus.set(batch, "queued");
      return QUEUED;
    }
    if (status === "delivered") this.#outbox.complete(batch);
    else if (!isWanted || this.#knownStatus.has(batch)) this.#outbox.release(batch);
    else {
      // An unanswered post could still arrive, so only the identical message is safe to send.
      const posted = await this.post(inbox, address, batch);
      if (posted.kind === "unsure") return unsureHold(posted.reason);
    }
    return undefined;
  }
}

export function unsureHold(cause: string): Hold {
  return { reason: `it may have arrived, so vx will ask again: ${cause}` };
}
