import { createHash } from "node:crypto";
import { z } from "zod";
import { plain } from "../base/text.ts";
import type { Wake } from "./wake.ts";

const routeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("inbox") }),
  /** Given to a `vx sentinel await` or `drain`, which has not yet confirmed printing it. `taker` is its process. */
  z.object({ kind: z.literal("await"), taker: z.object({ pid: z.number(), started: z.string() }) }),
  /** Once `isSubmitted` is stored, Enter may have been pressed. */
  z.object({ kind: z.literal("typed"), isSubmitted: z.boolean() }),
]);
export type Route = z.infer<typeof routeSchema>;

/**
 * Wakes that are sent as one message. A batch is on disk exactly while that message may have arrived. During that time
 * its wakes are not sent by any other route or in any other message, which prevents duplicates.
 */
export const batchSchema = z.object({
  id: z.string(),
  addressee: z.string(),
  wakes: z.array(z.string()),
  text: z.string(),
  route: routeSchema,
  packedAt: z.number(),
});
export type Batch = z.infer<typeof batchSchema>;

/** Small enough for a hook's output and for a command line. Wakes that do not fit go in the next message. */
export const MESSAGE_BYTES = 24_000;

/**
 * Builds a batch from the oldest wakes that fit one message. The id is a hash of the wakes' ids, so a retry reuses it.
 */
export function packBatch(addressee: string, waiting: Wake[], route: Route, now: number): Batch {
  let bytes = 0;
  const wakes = waiting
    .toSorted((a, b) => a.createdAt - b.createdAt || a.id.localeCompare(b.id))
    .filter((wake, index) => {
      bytes += Buffer.byteLength(wake.text);
      return index === 0 || bytes <= MESSAGE_BYTES;
    });
  const ids = wakes.map(({ id }) => id);
  const id = createHash("sha256")
    .update(JSON.stringify([addressee, ids]))
    .digest("hex")
    .slice(0, 20);
  // The prefix also keeps a message from starting with `/` or `!`, which a harness would take for a command.
  const texts = wakes.map(
    ({ text }) =>
      `[vx] ${plain(text)
        .trim()
        .replace(/^(\[vx\]|vx:) /, "")}`,
  );
  const text = texts.join("\n\n") + (route.kind === "typed" ? `\n${receiptLine(id)}` : "");
  return { id, addressee, wakes: ids, text, route, packedAt: now };
}

/** The last line of a typed message. It distinguishes the message on screen from an earlier one about the same task. */
export function receiptLine(batchId: string): string {
  return `(wake ${batchId.slice(0, 6)})`;
}
