import { rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import type { Origin } from "../project/environments.ts";
import { idFor } from "../store/id.ts";
import { Records } from "../store/records.ts";
import type { Task } from "../task/task.ts";
import type { Wakes } from "../wake/wakes.ts";
import {
  type Feedback,
  type Forum,
  feedbackOf,
  forumSchema,
  holdsFeedback,
  type Note,
  type Subject,
  type Submission,
  unread,
  withFeedback,
  withMessage,
  withNote,
  withoutNote,
  withState,
} from "./forum.ts";
import { wakeOf, wakeSubject } from "./messages.ts";
import { type RelayDeps, relay } from "./relay.ts";

const DAY = 86_400_000;
const PRUNE_AFTER = 14 * DAY;
/** An open forum keeps the sentinel up for this long, since its page may be in a tab that the browser has put to sleep. */
const KEEP_ALIVE = DAY;

const baselineSchema = z.object({ baseline: z.string() });

type Deps = RelayDeps & { home: string; log: Log; wakes: Wakes };

/** Stores the forums, and routes their feedback to the commander, soldier or campaign that should act on it. */
export class Forums {
  readonly changed = new Listeners<[forum: Forum]>();
  readonly #deps: Deps;
  readonly #records: Records<Forum>;
  readonly #known: Map<string, Forum>;
  readonly #pollers = new Map<string, number>();

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "forums"), forumSchema, deps.log, { spare: true });
    this.#known = new Map(this.#records.readAll().map((forum) => [forum.id, forum]));
    deps.tasks.changed.add((task, before) => this.#onTaskChanged(task, before));
  }

  /** Offers the undelivered wakes again, and resumes relays that a restart interrupted. */
  start(): void {
    this.#prune();
    for (const forum of this.#known.values()) {
      this.#offer(forum);
      // Deferred, because tasks start after the forums.
      for (const feedback of feedbackOf(forum)) setImmediate(() => this.#relay(forum, feedback));
    }
  }

  get busy(): boolean {
    return this.all().some(({ endedBy, changedAt }) => !endedBy && Date.now() - changedAt < KEEP_ALIVE);
  }

  all(): Forum[] {
    return [...this.#known.values()];
  }

  find(id: string): Forum | undefined {
    return this.#known.get(id);
  }

  /** The forum of a file's real path, or of a task's or a campaign's id. */
  about(name: string): Forum | undefined {
    return this.find(forumId(name));
  }

  get(id: string): Forum {
    const forum = this.find(id);
    if (forum) return forum;
    throw new VxError("unknown_forum", "This forum no longer exists.", {
      hint: "Open it again with `vx forum <file>`.",
    });
  }

  /** Opens or reopens a subject's forum. A commander becomes its owner; a plain terminal leaves the owner unchanged. */
  open(subject: Subject, projectId: string, origin: Origin): Forum {
    this.#prune();
    const id = forumId(subject.name);
    const before = this.find(id);
    const keepsOwner = before && origin.commander === null && before.origin.commander !== null;
    return this.#save({
      ...(before ?? { id, subject, rounds: 0, queue: [], messages: [] }),
      ...(keepsOwner ? { projectId: before.projectId, origin: before.origin } : { projectId, origin }),
      endedBy: null,
      changedAt: Date.now(),
    });
  }

  putNote(id: string, note: Note): void {
    this.#update(id, (forum) => withNote(forum, note));
  }

  removeNote(id: string, noteId: string): void {
    this.#update(id, (forum) => withoutNote(forum, noteId));
  }

  /** The feedback is on disk when this returns. False if it held nothing new. */
  send(id: string, submission: Submission): boolean {
    const before = this.get(id);
    const state = before.subject.kind === "file" ? "waiting" : "relaying";
    const forum = this.#update(id, () => withFeedback(before, submission, state, Date.now()));
    const feedback = feedbackOf(forum).at(-1);
    if (forum !== before && feedback) void this.#relay(forum, feedback);
    return forum !== before;
  }

  reply(id: string, messageId: string, text: string): void {
    this.#update(id, (forum) => withMessage(forum, { from: "commander", id: messageId, at: Date.now(), text }));
  }

  acknowledge(id: string, messageIds: string[]): void {
    this.#update(id, (forum) =>
      withState(forum, (each) => messageIds.includes(each.id) && unread(forum).includes(each), {
        state: "acknowledged",
      }),
    );
  }

  end(id: string): Forum {
    return this.#update(id, (forum) => (forum.endedBy ? forum : { ...forum, endedBy: "commander" }));
  }

  /** Counts a `vx forum poll` as listening, until the returned function is called. */
  listen(id: string): () => void {
    const add = (step: number): void => {
      this.#pollers.set(id, (this.#pollers.get(id) ?? 0) + step);
      const forum = this.find(id);
      if (forum) this.changed.emit(forum);
    };
    add(1);
    return () => add(-1);
  }

  isPolled(id: string): boolean {
    return (this.#pollers.get(id) ?? 0) > 0;
  }

  imageFolder(id: string): string {
    return join(this.#records.directory, id, "images");
  }

  /** The version that the person last sent feedback on: a text, or a mission's commit. */
  baseline(id: string): string | undefined {
    return this.#baselines(id).read("baseline")?.baseline;
  }

  setBaseline(id: string, baseline: string): void {
    this.#baselines(id).write("baseline", { baseline }, { syncFolder: false });
  }

  #baselines(id: string): Records<z.infer<typeof baselineSchema>> {
    return new Records(join(this.#records.directory, id), baselineSchema, this.#deps.log);
  }

  async #relay(forum: Forum, feedback: Feedback): Promise<void> {
    if (feedback.state !== "relaying") return;
    const outcome = await relay(this.#deps, forum, feedback, this.imageFolder(forum.id));
    this.#update(forum.id, (now) => withState(now, ({ id }) => id === feedback.id, outcome));
  }

  /** Adds a soldier's answer to feedback to the conversation. A scout's answer is its report, which the page shows. */
  #onTaskChanged(task: Task, before: Task | undefined): void {
    if (task.state.status !== "done" || before?.state.status === "done") return;
    const forum = this.about(task.id);
    if (forum?.messages.at(-1)?.from !== "person") return;
    const text = forum.subject.kind === "scout" ? "The report has been revised." : task.result || "Done.";
    const reply = { from: "soldier" as const, id: `${task.id}-${task.changedAt}`, at: task.changedAt, text };
    // Deferred, so that this write does not delay the task's wake.
    void nextTurn().then(() => this.#update(forum.id, (now) => withMessage(now, reply)));
  }

  #update(id: string, change: (forum: Forum) => Forum): Forum {
    const before = this.get(id);
    const forum = change(before);
    return forum === before ? before : this.#save({ ...forum, changedAt: Date.now() });
  }

  #save(forum: Forum): Forum {
    const before = this.find(forum.id);
    this.#records.write(forum.id, forum);
    this.#known.set(forum.id, forum);
    const hasMoved = before !== undefined && before.origin.commander !== forum.origin.commander;
    if (hasMoved || (before && unread(before).length > 0 && unread(forum).length === 0)) {
      this.#deps.wakes.withdraw(wakeSubject(forum));
    }
    if (hasMoved || before?.messages !== forum.messages) this.#offer(forum);
    this.changed.emit(forum);
    return forum;
  }

  #offer(forum: Forum): void {
    const wake = wakeOf(forum, this.imageFolder(forum.id));
    if (!wake) return;
    const unreadIds = unread(forum).map(({ id }) => id);
    const isInWake = ({ id, state }: Feedback): boolean => state === "waiting" && unreadIds.includes(id);
    this.#deps.wakes.offer(wake, () => {
      if (this.find(forum.id)) this.#update(forum.id, (now) => withState(now, isInWake, { state: "delivered" }));
    });
  }

  #prune(): void {
    for (const forum of this.all()) {
      if (Date.now() - forum.changedAt < PRUNE_AFTER || holdsFeedback(forum)) continue;
      rmSync(join(this.#records.directory, forum.id), { recursive: true, force: true });
      this.#records.remove(forum.id);
      this.#known.delete(forum.id);
    }
  }
}

function forumId(name: string): string {
  return idFor(`forum ${name}`);
}
