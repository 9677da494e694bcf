import fc from "fast-check";
import { expect, test } from "vitest";
import { interpretAnswer } from "../../src/task/answer.ts";
import { findDecision } from "../../src/task/decision.ts";

test.each([
  ["Looked.\nneeds-decision: Redis or files?", { text: "Redis or files?", options: [] }],
  [
    "**Needs-Decision:** Which?\r\n\r\nOptions:\r\n1. Redis\r\n2) Files\r\n",
    { text: "Which?", options: ["Redis", "Files"] },
  ],
  ["- needs-decision: Which?\n  * a\n  * b", { text: "Which?", options: ["a", "b"] }],
  ["needs-decision: <question>", undefined],
  ["All done.\nneeds-decision: none", undefined],
  ["needs-decision: Which?\nNever mind, I chose files.", undefined],
  ["```\nneeds-decision: an example\n```", undefined],
  ["I would write needs-decision: here if I had to.", undefined],
])("the question in %j", (message, expected) => {
  expect(findDecision(message)).toEqual(expected);
});

test("a final line is found after any text", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (before) => {
      expect(findDecision(`${before}\nneeds-decision: Go on?\n- yes`)).toEqual({ text: "Go on?", options: ["yes"] });
    }),
    { seed: 3 },
  );
});

const permission = { kind: "permission", text: "rm -r build", options: ["allow", "deny"], askId: "a" };

test.each([
  ["1", "allow"],
  ["Yes", "allow"],
  ["2", "deny"],
  ["no, use the script", "deny"],
  [null, "deny"],
])("%j to a permission means %s", (reply, kind) => {
  expect(interpretAnswer("t", permission, reply).answer.kind).toBe(kind);
});

test.each(["maybe", "allow unless it deletes", "3"])("%j never grants a permission", (reply) => {
  expect(() => interpretAnswer("t", permission, reply)).toThrow(/does not answer this permission question/);
});

test("an option that is a number wins over the option at that place", () => {
  const question = { kind: "decision", text: "How many?", options: ["2", "1"] };
  expect(interpretAnswer("t", question, "1")).toEqual({ action: "prompt", text: "1" });
});

test("a budget takes a new limit", () => {
  expect(interpretAnswer("t", { kind: "budget", options: ["continue", "stop"] }, "$40")).toEqual({
    action: "resume",
    limit: 40,
  });
});
