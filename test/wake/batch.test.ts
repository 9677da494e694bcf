import fc from "fast-check";
import { expect, test } from "vitest";
import { MESSAGE_BYTES, packBatch } from "../../src/wake/batch.ts";
import { editorHolds } from "../../src/wake/pane-sender.ts";

const wake = (id: string, text: string, createdAt = 0) => ({ id, text, createdAt }) as never;
const TYPED = { kind: "typed", isSubmitted: false } as const;

test("no control character reaches a terminal, and no message starts as a command", () => {
  const text = fc.array(
    fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\x1b[201~", "\x1b", "\r", "\x9b", "/", "!")),
  );
  fc.assert(
    fc.property(text, (parts) => {
      const message = packBatch("c", [wake("a", parts.join(""))], TYPED, 0).text;
      expect(message).toMatch(/^\[vx\] /);
      expect(message).not.toMatch(/[^\P{Cc}\n\t]/u);
    }),
    { seed: 1 },
  );
});

test("a message takes the oldest wakes that fit, and has the same id in whatever order they were offered", () => {
  const wakes = Array.from({ length: 40 }, (_, index) => wake(`w${index}`, "x".repeat(1000), index));
  const batch = packBatch("c", wakes.toReversed(), { kind: "inbox" }, 0);
  expect(batch.wakes).toEqual(Array.from({ length: MESSAGE_BYTES / 1000 }, (_, index) => `w${index}`));
  expect(packBatch("c", wakes, { kind: "inbox" }, 1).id).toBe(batch.id);
  expect(packBatch("other", wakes, { kind: "inbox" }, 0).id).not.toBe(batch.id);
});

test("Enter is only for an editor that holds the message and nothing else", () => {
  const batch = packBatch("c", [wake("a", "Mission a is done.\nNext: land it.")], TYPED, 0);
  const holds = (editor: string) => editorHolds(editor, batch);
  expect([batch.text, batch.text.slice(20).replace(" ", "\n"), "[pasted 3]"].map(holds)).toEqual(["all", "all", "all"]);
  expect([`${batch.text} hi`, `hi ${batch.text}`, "[pasted 3] h"].map(holds)).toEqual(["part", "part", "part"]);
  expect(["", "it.", "[pasted 9]"].map(holds)).toEqual(["none", "none", "none"]);
});
