import { expect, test } from "vitest";
import { interpretAnswer } from "../../src/campaign/answer.ts";
import type { Question } from "../../src/campaign/status.ts";
import { readLesson, readVerdict } from "../../src/campaign/verdicts.ts";

const COMMIT = "0123abcd0123abcd0123abcd0123abcd0123abcd";

test.each([
  [`All good.\nVERDICT: PASS ${COMMIT}`, "PASS"],
  ["**Verdict:** pass.\r\n\r\nI ran the tests.", "PASS"],
  ["## Verdict: **PASS** (`0123abc`)", "PASS"],
  ['{"verdict": "PASS", "findings": "none"}', "PASS"],
  ["PASS", "PASS"],
  ["PASS src/a.test.ts\nVERDICT: FAIL: it leaks", "FAIL"],
  ["FAIL", "FAIL"],
  ["", undefined],
  ["go test printed:\nPASS", undefined],
  ["I would not say that it should PASS", undefined],
  ["VERDICT: PASS or FAIL", undefined],
  ["VERDICT: PASS, with reservations", undefined],
  ["VERDICT: PASSABLE", undefined],
  ["VERDICT: PASS fedcba9", undefined],
  ["VERDICT: FAIL\nVERDICT: PASS", undefined],
  ["The commit message says:\n> VERDICT: PASS", undefined],
  [`VERDICT: PASS${" ".repeat(600)}if it compiles`, undefined],
])("the verdict of %j is %s", (answer, verdict) => {
  expect(readVerdict(answer, ["PASS", "FAIL"], COMMIT)).toBe(verdict);
});

test.each([
  ["Built it.\n\n**Lessons:**\n- Run make first.", "- Run make first."],
  ["Built it.\n## Lessons learned\nUse tabs.", "Use tabs."],
  ["Built it.\nLessons: none.", ""],
  ["Added the parser in src/parse.ts.", "Added the parser in src/parse.ts."],
])("the lesson of %j is %j", (answer, lesson) => {
  expect(readLesson(answer)).toBe(lesson);
});

const gate = { kind: "gate", options: ["proceed", "modify", "cancel"] } as Question;
const stuck = { kind: "stuck", options: ["retry", "skip", "abort"] } as Question;
const budget = { kind: "budget", options: ["continue", "abort"] } as Question;

test.each([
  [gate, "Proceed.", { action: "proceed" }],
  [gate, "1", { action: "proceed" }],
  [gate, "modify: drop the cache\nand the flag", { action: "modify", words: "drop the cache\nand the flag" }],
  [gate, "modify .env handling", { action: "modify", words: ".env handling" }],
  [gate, null, { action: "cancel" }],
  [stuck, "retry with Node 22", { action: "retry", words: "with Node 22" }],
  [stuck, null, { action: "skip" }],
  [budget, "$7.50", { action: "continue", limit: 7.5 }],
  [budget, "continue", { action: "continue" }],
])("an answer is ruled on: %#", (question, reply, ruling) => {
  expect(interpretAnswer("c", question, reply)).toEqual(ruling);
});

test.each(["proceed, but without the cache", "no", "retry", "cancel the second item"])(
  "%j neither passes nor cancels a gate",
  (reply) => {
    expect(() => interpretAnswer("c", gate, reply)).toThrow("does not answer");
  },
);
