import fc from "fast-check";
import { expect, test } from "vitest";
import { activeRequest, inProgress, isFinishedWork } from "../../src/task/delivery.ts";
import { transition } from "../../src/task/machine.ts";
import { isClosed, taskSchema } from "../../src/task/task.ts";
import { after, camp, facts, finished, running } from "./example.ts";

const problem = { code: "check_failed", message: "The check failed.", hint: "Repair it." };
const notice = { what: "was not delivered.", next: "Look at it." };
const pushing = (task) => inProgress(task)?.goal === "ship" && isFinishedWork(task);
const landing = (task) => inProgress(task)?.goal === "land";

/** What each party would send the task now, or nothing. Any of them may act between two steps of any other. */
const MOVES = {
  prompt: () => ({ type: "prompted", from: "commander", text: "More." }),
  land: () => ({ type: "delivery_requested", goal: "land", by: "command" }),
  ship: (task) => isFinishedWork(task) && { type: "delivery_requested", goal: "ship", by: "command" },
  stop: () => ({ type: "stopped" }),
  strike: () => ({ type: "struck" }),
  restart: () => ({ type: "restarted" }),

  cleanUp: (task) => task.pendingCleanup && { type: "cleanup_done" },
  createCamp: (task) => !task.camp && !task.pendingCleanup && { type: "camp_created", camp },
  finish: (task, step) => task.state.status === "running" && finished("Done.", facts({ commits: step + 2 })),
  fail: (task) => task.state.status === "running" && { type: "failed", cause: "auth", reason: "No key." },
  hear: (task) => task.owedWake && { type: "wake_delivered", wake: task.owedWake.id },

  check: (task) => inProgress(task) && { type: "checks_started" },
  stall: (task) => landing(task) && { type: "delivery_stalled" },
  moveBase: (task) => landing(task) && { type: "base_moving" },
  landed: (task) =>
    task.delivery?.state === "landing" &&
    landing(task) && { type: "landed", commit: "c", head: task.work.head, via: "queue" },
  push: (task) => pushing(task) && { type: "base_moving" },
  pushed: (task) => pushing(task) && { type: "shipped", url: "https://example.com/1", isCurrent: true },
  sendBack: (task) =>
    inProgress(task) && isFinishedWork(task) && { type: "sent_back", ...inProgress(task), problem, text: "Repair it." },
  giveUp: (task) => inProgress(task) && { type: "delivery_refused", problem, notice },
};
const COMMANDS = ["prompt", "stop", "strike", "restart"];

const move = fc.oneof(
  { weight: 30, arbitrary: fc.constantFrom(...Object.keys(MOVES).filter((name) => name !== "strike")) },
  { weight: 12, arbitrary: fc.constantFrom("finish", "land", "moveBase") },
  { weight: 1, arbitrary: fc.constant("strike") },
);

test("however prompt, land, ship, stop and strike race, only what was asked for lands, and nobody is left waiting", () => {
  const seen = new Set();
  fc.assert(
    fc.property(fc.boolean(), fc.array(move, { maxLength: 40, size: "max" }), (isYolo, moves) => {
      let task = running();
      // What the person would say if asked, kept without looking at the delivery state.
      let wantsLanding = false;
      let isTold = false;
      for (const [step, name] of moves.entries()) {
        const event = MOVES[name](task, step);
        if (!event) continue;
        const before = task;
        task = transition(task, event, { now: step, isYolo });
        seen.add(task.delivery?.state);
        expect(taskSchema.parse(JSON.parse(JSON.stringify(task))).delivery).toEqual(task.delivery);
        if (isClosed(before)) {
          expect([task.state, task.delivery]).toEqual([before.state, before.delivery]);
          continue;
        }

        // Of a command and a landing that race, exactly one wins.
        if (COMMANDS.includes(name)) {
          if (before.delivery?.state === "landing") expect(task).toBe(before);
          else {
            expect(activeRequest(task)?.goal).not.toBe("land");
            wantsLanding = false;
          }
        }
        if (name === "land" && isFinishedWork(before) && activeRequest(before)?.goal !== "ship") {
          expect(task.delivery).toMatchObject({ goal: "land", by: "command" });
          wantsLanding = true;
        }
        if (name === "giveUp") wantsLanding = false;

        if (task.delivery?.state === "landing") expect(isFinishedWork(task)).toBe(true);
        expect(task.delivery?.state === "landed").toBe(task.state.status === "landed");
        if (landing(task) && !wantsLanding) {
          expect({ isYolo, ...task.delivery }).toMatchObject({ isYolo: true, by: "yolo" });
          expect(task.hasShipped).toBe(false);
        }
        // A request outlives its repairs, whatever went before it.
        if (wantsLanding && !isClosed(task)) expect(activeRequest(task)?.goal).toBe("land");
        if (wantsLanding && task.state.status === "done") expect(landing(task)).toBe(true);

        if (task.state !== before.state) isTold = false;
        if (task.owedWake) isTold = true;
        if (task.state.status === "done" && !inProgress(task)) expect(isTold).toBe(true);
        if (task.state.status === "failed") expect(isTold).toBe(true);
      }
    }),
    { seed: 12, numRuns: 1500 },
  );
  expect([...seen]).toEqual(
    expect.arrayContaining(["waiting", "checking", "landing", "repairing", "refused", "shipped", "landed"]),
  );
});

test("after a ship that failed, a landing that needs a repair still goes on by itself", () => {
  const failedShip = after(
    running(),
    finished("Done."),
    { type: "delivery_requested", goal: "ship", by: "command" },
    { type: "delivery_refused", problem },
  );
  const task = after(
    failedShip,
    { type: "delivery_requested", goal: "land", by: "command" },
    { type: "sent_back", goal: "land", by: "command", problem, text: "Repair it." },
    finished("Repaired.", facts({ commits: 2 })),
  );
  expect(task.delivery).toMatchObject({ state: "waiting", goal: "land", repairs: 1 });
  expect(task.owedWake).toBeNull();
});

test("a push that ends after its run was stopped leaves a landing's repair as it is", () => {
  const task = after(
    running(),
    finished("Done."),
    { type: "delivery_requested", goal: "land", by: "command" },
    { type: "sent_back", goal: "land", by: "command", problem, text: "Repair it." },
    { type: "shipped", url: null, isCurrent: false },
  );
  expect(task.delivery).toMatchObject({ state: "repairing", goal: "land" });
});
