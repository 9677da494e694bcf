import { errorMessage } from "../base/error.ts";
import type { Inbox, Posted, Seat } from "../harness/commander.ts";
import type { Batch } from "./batch.ts";
import type { Outbox } from "./outbox.ts";
import type { Hold } from "./wake.ts";

const QUEUED: Hold = { reason: "queued behind the commander's turn", isAttended: true };
const DAY = 86_400_000;

/** Sends one commander's batches through its harness's inbox, and follows each until a turn has begun with it. */
export class Posting {
  readonly #outbox: Outbox;
  /** What the inbox has said of a batch. One that is not here may be on its way still, or never have left. */
  readonly #heard = new WeakMap<Batch, "accepted" | "queued">();

  constructor(outbox: Outbox) {
    this.#outbox = outbox;
  }

  async post(inbox: Inbox, seat: Seat, batch: Batch): Promise<Posted> {
    const posted = await inbox.post(seat, batch);
    if (posted.kind === "delivered") this.#outbox.complete(batch);
    else if (posted.kind === "accepted") this.#heard.set(batch, "accepted");
    else if (posted.kind !== "unsure") this.#outbox.dissolve(batch);
    return posted;
  }

  /** Whether the batch is known to wait behind a turn, so that taking it back delays nothing. */
  isQueued(batch: Batch): boolean {
    return this.#heard.get(batch) === "queued";
  }

  /** Undefined where there is nothing to tell. With `takeBack`, a batch that still waits is dissolved. */
  async follow(inbox: Inbox, seat: Seat, batch: Batch, takeBack: boolean): Promise<Hold | undefined> {
    const news = this.#outbox.members(batch).length;
    const isWanted = !takeBack && news === batch.wakes.length;
    let fate: Awaited<ReturnType<Inbox["check"]>>;
    try {
      fate = await (isWanted ? inbox.check(seat, batch.id) : inbox.recall(seat, batch.id));
    } catch (error) {
      if (news === 0 && Date.now() - batch.packedAt > DAY) this.#outbox.dissolve(batch);
      return unsure(errorMessage(error));
    }
    if (fate === "queued") {
      this.#heard.set(batch, "queued");
      return QUEUED;
    }
    if (fate === "delivered") this.#outbox.complete(batch);
    else if (!isWanted || this.#heard.has(batch)) this.#outbox.dissolve(batch);
    else {
      // An unanswered post could still land, so only the very same message is safe to send.
      const posted = await this.post(inbox, seat, batch);
      if (posted.kind === "unsure") return unsure(posted.reason);
    }
    return undefined;
  }
}

export function unsure(cause: string): Hold {
  return { reason: `it may have arrived, so vx will ask again: ${cause}` };
}
