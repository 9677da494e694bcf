import { createHash } from "node:crypto";
import { z } from "zod";
import { plain } from "../base/text.ts";
import type { Wake } from "./wake.ts";

const routeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("inbox") }),
  /** Handed to this `vx sentinel await` or `drain`, which has yet to say that it has printed it. */
  z.object({ kind: z.literal("await"), taker: z.object({ pid: z.number(), started: z.string() }) }),
  /** Once `isSubmitted` is stored, Enter may have been pressed. */
  z.object({ kind: z.literal("typed"), isSubmitted: z.boolean() }),
]);
export type Route = z.infer<typeof routeSchema>;

/**
 * Wakes that go as one message. It is on disk exactly while that message may have arrived, and for that long its wakes
 * go by no other route and in no other message.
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

/** Within what a hook's output and a command line carry. Wakes beyond it go in the next message. */
export const MESSAGE_BYTES = 24_000;

/** The oldest of these wakes that fit one message. Its id follows from its members, so a retry has the same one. */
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

/** Ends a typed message, so that it can be told on the screen from an earlier one about the same task. */
export function receiptLine(batchId: string): string {
  return `(wake ${batchId.slice(0, 6)})`;
}
