import { afterEach, expect, test, vi } from "vitest";
import { breakDown } from "../../src/cost/breakdown.ts";
import { Ledger } from "../../src/cost/ledger.ts";
import { desk, GLOBAL, PROJECT } from "../support/desk.ts";

afterEach(() => vi.useRealTimers());

const used = (input: number, cost: number | null) => ({ input, output: 0, cacheRead: 0, cacheWrite: 0, cost });
const spender = (taskId: string, more = {}) => ({
  projectId: "p1",
  taskId,
  soldier: `${taskId}-1`,
  role: "engineer",
  model: "x:a",
  ...more,
});

function books(files = {}) {
  vi.useFakeTimers({ now: new Date(2030, 0, 1, 23, 59) });
  const made = desk(files);
  return { ...made, open: () => new Ledger(made), setting: { project: made.project, env: made.env } };
}

test("totals reported again, after a restart or on a later day, are counted once", () => {
  const { open } = books();
  const first = open();
  for (const total of [used(10, 1), used(30, 3), used(30, 3), used(0, 0)]) first.record(spender("t"), total);
  vi.advanceTimersByTime(1000);
  open().record(spender("t"), used(30, 3));
  vi.setSystemTime(new Date(2030, 1, 1));
  const later = open();
  later.record(spender("t"), used(50, 5));
  expect(later.days("p1", 7)).toEqual([
    { day: "2030-01-01", usage: used(30, 3) },
    { day: "2030-02-01", usage: used(20, 2) },
  ]);
});

test("an unknown price stays unknown, and is told apart in a sum", () => {
  const ledger = books().open();
  ledger.record(spender("t"), used(10, 2));
  ledger.record(spender("t", { soldier: "t-2", model: "y:b" }), used(7, null));
  const { total, models } = breakDown(ledger.entriesSince("2030-01-01"));
  expect(total).toMatchObject({ cost: 2, tokens: 17, unpricedTokens: 7 });
  expect(models.map(({ name, cost }) => [name, cost])).toEqual([
    ["x:a", 2],
    ["y:b", null],
  ]);
});

test("a task stops at its dollars, or at its tokens where a price is unknown or the person set them", () => {
  const { open, setting, write } = books();
  const ledger = open();
  const unit = (usage, allowance = {}) => ledger.overrun(usage, allowance, setting, "t")?.unit;
  expect([unit(used(1, 24)), unit(used(1, 25)), unit(used(1, 25), { dollars: 30 })]).toEqual([
    undefined,
    "dollars",
    undefined,
  ]);
  expect([unit(used(6e7, null)), unit(used(6e7, 1))]).toEqual(["tokens", undefined]);
  write({ [PROJECT]: "budget: { taskTokens: 100, task: off }" });
  expect([unit(used(100, 1)), unit(used(1, 1e6))]).toEqual(["tokens", undefined]);
  write({ [PROJECT]: "" });
  ledger.record(spender("t"), used(6e7, null));
  expect(unit(used(6e7, 1))).toBe("tokens");
});

test("raising a task's cap gives it room even after an overshoot", () => {
  const { open, setting } = books();
  const ledger = open();
  const allowance = ledger.raise(ledger.overrun(used(1, 9), { dollars: 2 }, setting), { dollars: 2 }, setting);
  expect(allowance).toEqual({ dollars: 11 });
});

test("a day's cap and its raising survive a restart, are raised once for all tasks, and end at midnight", () => {
  const { open, setting } = books({ [PROJECT]: "budget: { day: 1 }" });
  const first = open();
  for (let task = 0; task < 10; task++) first.record(spender(`t${task}`), used(1, 0.1));
  first.flush();
  const second = open();
  const overrun = second.overrun(used(0, null), {}, setting);
  expect(overrun?.text).toBe("Today's tasks have used $1.00, and the day's budget is $1.00.");
  second.raise(overrun, {}, setting);
  second.record(spender("u"), used(1, 0.5));
  second.raise(overrun, {}, setting);
  expect(open().dayCaps(setting)[0].limit).toBeCloseTo(2);
  vi.advanceTimersByTime(120_000);
  expect(second.dayCaps(setting)).toMatchObject([{ limit: 1, spent: 0 }]);
});

test("a global day's cap counts every project, and a project's own counts only it", () => {
  const { open, setting, write } = books({ [GLOBAL]: "budget: { dayTokens: 10 }" });
  const ledger = open();
  ledger.record(spender("t", { projectId: "other" }), used(10, null));
  expect(ledger.overrun(used(0, null), {}, setting)).toMatchObject({ scope: "day", unit: "tokens" });
  write({ [PROJECT]: "budget: { dayTokens: 10 }" });
  expect(ledger.overrun(used(0, null), {}, setting)).toBeUndefined();
});
