import { setTimeout as sleep } from "node:timers/promises";
import type { Commander } from "../support/commander.ts";
import type { ModelRequest } from "../support/model.ts";
import { say, shell } from "../support/steps.ts";
import type { Ground } from "./ground.ts";
import type { Random } from "./random.ts";

/** A task that makes no progress for this long is stuck. */
const STUCK_AFTER = 90_000;
const MAX_ROUNDS = 12;

/** One task, taken from dispatch to its end as a patient commander would: it acts only once it has been woken. */
export class Job {
  id: string | undefined;
  /** Its camp, while its soldier works there. */
  camp: string | undefined;
  /** Files that the soldier was told it had written, and committed. */
  readonly written = new Set<string>();
  readonly committed = new Set<string>();
  /** Files that were only in its camp when that was deleted. */
  readonly deleted = new Set<string>();
  readonly suffered = new Set<"camp deleted" | "record damaged">();
  readonly commander: Commander;
  readonly harness: string;
  readonly fate: "land" | "discard" | "scout";
  /** How often it has been woken and has acted. */
  rounds = 0;
  isOver = false;
  #heard = 0;
  #files = 0;
  #failures = 0;

  constructor(
    readonly ground: Ground,
    readonly marker: string,
    readonly random: Random,
  ) {
    this.commander = random.pick(ground.commanders) as Commander;
    this.harness = random.pick(["opencode", ...ground.harnesses]) as string;
    this.fate = random.pick(["land", "land", "land", "land", "discard", "scout"] as const) ?? "land";
  }

  async run() {
    const { model } = this.ground.world;
    const script = model.script([], { marker: this.marker }).otherwise((request) => this.#answer(request));
    try {
      await this.#dispatch();
      while (!(await this.#advance())) {
        if (this.rounds === MAX_ROUNDS) throw new Error(`was not finished after ${MAX_ROUNDS} rounds`);
      }
    } catch (error) {
      this.ground.violations.push(`${this} ${(error as Error).message}`);
    }
    this.isOver = true;
    this.camp = undefined;
    model.forget(script);
  }

  /** The first line of each wake about this task that its commander's model has read. */
  wakes() {
    const text = this.commander.script.requests.at(-1)?.users.join("\n") ?? "";
    return text.match(new RegExp(`(Mission|Scout) ${this.id} .*`, "g")) ?? [];
  }

  /** `fetched` are the files that the person's repository has by now. */
  loseCamp(fetched: string[]) {
    this.suffered.add("camp deleted");
    for (let number = 1; number <= this.#files; number++) {
      const file = `${this.marker}${number}.txt`;
      if (!fetched.includes(file)) this.deleted.add(file);
    }
  }

  toString() {
    return `${this.marker} (${[this.id, this.harness, this.fate, ...this.suffered].join(", ")})`;
  }

  /** Decides from the conversation, since a request may be lost or repeated. No file is ever written twice. */
  async #answer({ latest, body }: ModelRequest) {
    await sleep(this.random.below(400));
    const wrote = /^wrote (\S+)/m.exec(latest)?.[1];
    const saved = [...latest.matchAll(/^saved (\S+)/gm)].map(([, file]) => file as string);
    if (wrote) this.written.add(wrote);
    for (const file of saved) this.committed.add(file);
    const hasFailed = body.messages.at(-1)?.role === "tool" && !wrote && saved.length === 0;
    this.#failures = hasFailed ? this.#failures + 1 : 0;
    if (this.#failures >= 3) return say("No command works here.");
    if (this.fate === "scout" || saved.length > 0) return say("Finished.");
    if (wrote) return shell(`git add -A && git commit -qm Work && git ls-files '${this.marker}*' | sed 's/^/saved /'`);
    const file = `${this.marker}${++this.#files}.txt`;
    return shell(`echo work > ${file} && echo wrote ${file}`);
  }

  async #dispatch() {
    const kind = this.fate === "scout" ? "scout" : "mission";
    await this.#persist("could not be dispatched", async () => {
      const task = await this.#vx("dispatch", "--kind", kind, "--harness", this.harness, this.marker);
      // A dispatch that failed half-way may have made the task all the same.
      const mine = task.id
        ? [task]
        : (await this.#insist("status")).tasks.filter(({ title }: { title: string }) => title === this.marker);
      this.id = mine[0]?.id;
      this.camp = mine[0]?.camp?.path;
      return this.id;
    });
  }

  /** Waits for the task's next wake, and acts on it. True once the task is closed. */
  async #advance() {
    const id = this.id as string;
    const task = await this.#persist("is stuck, or its wake was lost", async (note) => {
      const wakes = this.wakes().length;
      const seen = await this.#insist("status", id);
      note(JSON.stringify([seen.status, seen.activity, seen.heldWake, seen.reason, this.wakes()]));
      const isActive = seen.status === "queued" || seen.status === "running";
      this.camp = isActive ? seen.camp?.path : undefined;
      if (isActive) await this.#vx("wait", id, "--timeout", "10s");
      if (isActive || wakes === this.#heard || seen.heldWake) return undefined;
      this.#heard = wakes;
      this.rounds++;
      return seen;
    });
    this.ground.settlements.count([task.status, task.cause ?? task.question?.kind].filter(Boolean).join(":"));
    const isDone = task.status === "done";
    const closing = this.fate === "land" ? ["land", id] : ["strike", id, "--discard"];
    const command = isDone ? closing : task.status === "blocked" ? ["decide", id, "1"] : ["redispatch", id];
    return this.#persist(`would not take vx ${command[0]}`, async (note) => {
      const reply = await this.#vx(...command);
      note(JSON.stringify(reply.error ?? reply).slice(0, 900));
      const after = await this.#insist("status", id);
      if (after.status === "landed" || after.status === "struck") return "closed";
      // Landing has nothing to go on until the camp is made again.
      if (isDone && after.status === "done" && this.suffered.has("camp deleted")) await this.#vx("redispatch", id);
      return after.changedAt !== task.changedAt ? "moved" : undefined;
    }).then((result) => result === "closed");
  }

  /** The command's JSON, which is `{}` if it printed none. */
  async #vx(...args: string[]) {
    const { ground } = this;
    const installs = ground.installs;
    const result = await ground.project.vx(...args, "--json", { env: { OPENCODE_SESSION_ID: this.commander.id } });
    const reply = result.stdout.startsWith("{") ? result.json : {};
    const code = reply.error?.code ?? (result.stdout ? undefined : "unexpected");
    const wasReplaced = installs % 2 === 1 || installs !== ground.installs;
    if (code && !wasReplaced && code !== "timeout") ground.refusals.count(`${args[0]} ${code}`);
    if (code === "unexpected" && !wasReplaced) ground.violations.push(`${this}: vx ${args[0]} broke: ${result.text}`);
    if (code === "unknown_task") throw new Error(`is unknown to vx ${args[0]}`);
    return reply;
  }

  #insist(...args: string[]) {
    return this.#persist(`got no answer to vx ${args[0]}`, async (note) => {
      const reply = await this.#vx(...args);
      note(JSON.stringify(reply.error));
      return reply.id || reply.tasks ? reply : undefined;
    });
  }

  async #persist<T>(complaint: string, attempt: (note: (text: string) => void) => Promise<T | undefined>) {
    const deadline = performance.now() + STUCK_AFTER;
    let last = "";
    for (let pause = 50; performance.now() < deadline; pause = Math.min(pause * 2, 1000)) {
      const result = await attempt((text) => {
        last = text;
      });
      if (result) return result;
      await sleep(pause);
    }
    throw new Error(`${complaint}: ${last}`);
  }
}
