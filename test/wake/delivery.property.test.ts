// The real outbox, deliveries and pane sender against a model of a commander, with the sentinel killed at every kind of point.
import { cpSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { Listeners } from "../../src/base/listeners.ts";
import { Wakes } from "../../src/wake/wakes.ts";

const outside = vi.hoisted(() => ({ running: new Set([1]) }));
vi.mock("../../src/terminal/panes.ts", async (original) => ({
  ...(await original<object>()),
  multiplexer: (pane) => pane,
}));
vi.mock("../../src/process/identity.ts", () => ({ isRunning: ({ pid }) => outside.running.has(pid) }));
vi.mock("../../src/process/ancestry.ts", () => ({ hasKeyboard: async () => true }));
vi.mock("../../src/base/pid.ts", () => ({ pidExists: () => true }));
vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));
// A killed process loses no write, so syncing would only slow the test.
vi.mock("node:fs", async (original) => ({ ...(await original<object>()), fsyncSync() {} }));
vi.mock("write-file-atomic", async () => ({ default: { sync: (await import("node:fs")).writeFileSync } }));

const root = mkdtempSync(join(tmpdir(), "vx-wakes-"));
afterAll(() => rmSync(root, { recursive: true }));

const never = new Promise<never>(() => {});
const DRAFT = "my own words";

class Model {
  /** What the tasks' records hold: by subject, the id of the wake that is owed. */
  owed = new Map<string, string>();
  /** Every wake that was offered and never withdrawn or replaced. */
  due = new Set<string>();
  /** The messages with which a turn began. */
  heard: string[] = [];
  queue = new Map<string, string>();
  seenIds = new Set<string>();
  api = "up";
  isBusy = false;
  editor = "";
  fuse = 0;
  count = 0;
  home = mkdtempSync(join(root, "home-"));
  life = { isDead: true };
  wakes!: Wakes;
  unacknowledged = new Map<string, number>();

  /** A place where the sentinel can be killed. The dead one goes on in a folder that nobody reads again. */
  survives(life: Model["life"]) {
    if (!life.isDead && this.fuse > 0 && --this.fuse === 0) this.kill();
    return !life.isDead;
  }

  kill() {
    const home = mkdtempSync(join(root, "home-"));
    cpSync(this.home, home, { recursive: true });
    this.home = home;
    this.life.isDead = true;
    this.wakes.close();
  }

  start() {
    const life = { isDead: false };
    this.life = life;
    const effect =
      (act) =>
      async (...args) => {
        if (!this.survives(life)) return never;
        const result = act(...args);
        return this.survives(life) ? result : never;
      };
    const status = (id) => {
      if (this.api !== "up") throw new Error("no answer");
      return this.queue.has(id) ? "queued" : this.seenIds.has(id) ? "delivered" : "absent";
    };
    const inbox = {
      post: effect((_, { id, text }) => {
        if (this.api === "down") return { kind: "refused", reason: "down" };
        if (this.api !== "loses requests" && !this.seenIds.has(id)) {
          this.seenIds.add(id);
          if (this.isBusy) this.queue.set(id, text);
          else this.heard.push(text);
        }
        return this.api === "up" ? { kind: "accepted" } : { kind: "unsure", reason: "no answer" };
      }),
      check: effect((_, id) => status(id)),
      cancel: effect((_, id) => {
        if (this.api !== "down" && this.api !== "loses requests" && this.queue.delete(id)) this.seenIds.delete(id);
        return status(id);
      }),
    };
    const pane = {
      inspect: effect(() => ({})),
      read: effect(() => ({ lines: [...this.heard.slice(-1), this.editor], editor: this.editor })),
      paste: effect((_, text) => {
        expect(this.editor).toBe("");
        this.editor = text;
      }),
      pressEnter: effect(() => {
        expect(this.editor).not.toContain(DRAFT);
        this.submit();
      }),
    };
    const readScreen = ({ editor }) => ({ kind: this.isBusy ? "working" : "idle", editor });
    const commander = { id: "c", session: "s", gone: null, pane, inPane: true, ui: { pid: 1 }, openMark: null };
    const commanders = {
      changed: new Listeners(),
      get: () => commander,
      successors: () => [commander],
      adapter: async () => ({ inbox, readScreen }),
      refreshPresence: effect(() => {}),
      settled: async () => {},
      prune() {},
    };
    const log = { info() {}, problem: (_, error) => this.problems.push(error) };
    const configs = { lastGood: () => ({ wake: { typeAfter: 1000 } }) };
    this.wakes = new Wakes({ home: this.home, log, commanders, configs, projects: { get: () => ({}) } } as never);
    for (const subject of this.owed.keys()) this.offer(subject);
    this.wakes.start();
  }

  problems: unknown[] = [];

  offer(subject: string) {
    const { life } = this;
    const id = this.owed.get(subject) as string;
    const wake = { id, subject, projectId: "p", commander: "c", headline: id, text: `<${id}>`, createdAt: 0 };
    this.wakes.offer(wake, () => {
      if (this.survives(life)) this.owed.delete(subject);
      this.survives(life);
    });
  }

  change(subject: string, isOffer: boolean) {
    this.due.delete(this.owed.get(subject) as string);
    this.owed.delete(subject);
    if (!isOffer) return this.wakes.withdraw(subject);
    const id = `${subject}${++this.count}`;
    this.owed.set(subject, id);
    this.due.add(id);
    this.offer(subject);
  }

  /** A `vx sentinel await`, which may itself be killed before it has printed. */
  listen(dies: boolean) {
    const { life } = this;
    const pid = 100 + ++this.count;
    outside.running.add(pid);
    const waiter = { process: { pid, started: "x" }, blocks: true };
    void this.wakes.take({ commander: "c" }, waiter, new AbortController().signal).then((message) => {
      if (message && this.survives(life) && !dies) {
        this.heard.push(message.text);
        this.unacknowledged.set(message.id, pid);
      } else outside.running.delete(pid);
    });
  }

  submit() {
    if (this.editor) this.heard.push(this.editor);
    this.editor = "";
  }

  endTurn() {
    this.isBusy = false;
    this.heard.push(...this.queue.values());
    this.queue.clear();
  }

  async pass(milliseconds: number) {
    for (let left = milliseconds; left >= 0; left -= 500) {
      await vi.advanceTimersByTimeAsync(Math.min(left, 500));
      for (const [id, pid] of this.life.isDead ? [] : this.unacknowledged) {
        this.wakes.acknowledge(id);
        if (this.life.isDead) break;
        this.unacknowledged.delete(id);
        outside.running.delete(pid);
      }
      if (this.life.isDead) this.start();
    }
  }
}

const subject = fc.constantFrom("a", "b", "c");
const steps = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constant("offer"), subject }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("fuse"), after: fc.integer({ min: 1, max: 30 }) }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("wait"), time: fc.constantFrom(90, 1340, 4000) }) },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant("api"),
      state: fc.constantFrom("up", "down", "down", "loses replies", "loses requests"),
    }),
  },
  fc.record({ kind: fc.constant("stale"), subject }),
  fc.record({ kind: fc.constant("listen"), dies: fc.boolean() }),
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom("kill", "turn", "end turn", "draft", "submit") }) },
);

test("no wake is lost or doubled, and no draft is sent, wherever the sentinel is killed", async () => {
  const routes = { typed: 0, other: 0 };
  await fc.assert(
    fc.asyncProperty(fc.array(steps, { maxLength: 25, size: "max" }), async (script) => {
      vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
      const model = new Model();
      model.start();
      for (const step of script) {
        if (step.kind === "offer" || step.kind === "stale") model.change(step.subject, step.kind === "offer");
        else if (step.kind === "fuse") model.fuse = step.after;
        else if (step.kind === "api") model.api = step.state;
        else if (step.kind === "listen") model.listen(step.dies);
        else if (step.kind === "kill") model.kill();
        else if (step.kind === "turn") model.isBusy = true;
        else if (step.kind === "end turn") model.endTurn();
        else if (step.kind === "draft") model.editor += DRAFT;
        else if (step.kind === "submit") model.submit();
        await model.pass(step.kind === "wait" ? step.time : 0);
      }
      model.api = "up";
      model.endTurn();
      model.submit();
      await model.pass(40_000);
      model.wakes.close();
      vi.useRealTimers();

      const heard = model.heard.flatMap((text) => [...text.matchAll(/<(\w+)>/g)].map(([, id]) => id));
      expect(model.problems).toEqual([]);
      expect(heard).toEqual([...new Set(heard)]);
      expect(heard).toEqual(expect.arrayContaining([...model.due]));
      expect([...model.owed]).toEqual([]);
      expect(readdirSync(model.home, { recursive: true }).filter((name) => /^wakes\/./.test(`${name}`))).toEqual([]);
      for (const text of model.heard) routes[text.includes("(wake ") ? "typed" : "other"]++;
    }),
    { seed: 3, numRuns: Number(process.env.RUNS ?? 300) },
  );
  expect(routes.typed).toBeGreaterThan(10);
  expect(routes.other).toBeGreaterThan(100);
});
