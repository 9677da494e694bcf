import { join } from "node:path";
import { z } from "zod";
import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import type { Log } from "../base/log.ts";
import { clip, oneLine, plain, quote } from "../base/text.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { newId } from "../store/id.ts";
import type { Wakes } from "../wake/wakes.ts";

const itemSchema = z.object({
  id: z.string(),
  projectId: z.string(),
  commander: z.string().nullable(),
  text: z.string(),
  options: z.array(z.string()),
  /** The number of the option that the commander recommends, from 1. */
  recommended: z.number().nullable(),
  createdAt: z.number(),
  /** An answered question is kept until its commander has been told. */
  answer: z.object({ text: z.string(), at: z.number() }).nullable(),
});
export type PendingItem = z.infer<typeof itemSchema>;

const LIMITS = { text: 4000, option: 500, options: 20 };

/** The commander's open questions to the person. */
export class Pending {
  readonly changed = new Listeners();
  readonly #deps: { wakes: Wakes };
  readonly #items: CachedRecords<PendingItem>;

  constructor(deps: { home: string; log: Log; wakes: Wakes }) {
    this.#deps = deps;
    this.#items = new CachedRecords(join(deps.home, "pending"), itemSchema, deps.log, { spare: true });
  }

  /** The questions that are still open, oldest first. */
  list(projectId: string): PendingItem[] {
    return this.all(projectId).filter(({ answer }) => !answer);
  }

  /** Like `list`, but includes answered questions whose wake is not delivered yet. */
  all(projectId: string): PendingItem[] {
    return this.#items
      .all()
      .filter((item) => item.projectId === projectId)
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  /** Adds a question. An open question with the same text is updated instead, and keeps its id. */
  add(question: Pick<PendingItem, "projectId" | "commander" | "text" | "options" | "recommended">): PendingItem {
    const text = checked(question.text, "The question", LIMITS.text);
    const options = question.options.map((option) =>
      oneLine(checked(option, "An option", LIMITS.option), LIMITS.option),
    );
    if (options.length > LIMITS.options)
      throw invalid(`A question takes at most ${LIMITS.options} options.`, "Give fewer.");
    if (question.recommended !== null && options[question.recommended - 1] === undefined) {
      throw invalid(
        `There is no option ${question.recommended} to recommend.`,
        "Give each choice with --option; they count from 1.",
      );
    }
    const same = this.list(question.projectId).find((item) => item.text === text);
    const { id = newId(6), createdAt = Date.now() } = same ?? {};
    return this.#save({ ...question, id, text, options, createdAt, answer: null });
  }

  /** Clears questions by id or unique prefix. If any is unknown, it throws and clears none. */
  clear(projectId: string, prefixes: string[]): PendingItem[] {
    const items = new Set(prefixes.map((prefix) => this.#find(projectId, prefix)));
    for (const item of items) this.#remove(item);
    return [...items];
  }

  /** The person's answer, given on the muster. It reaches the commander as a wake. */
  answer(id: string, answer: string): void {
    const item = this.#items.get(id);
    if (!item || item.answer) {
      throw new VxError("unknown_question", "That question is no longer open.", { hint: "See `vx pending list`." });
    }
    const said = checked(answer, "The answer", LIMITS.text);
    const text = (/^\d+$/.test(said) && !item.options.includes(said) && item.options[Number(said) - 1]) || said;
    this.#offer(this.#save({ ...item, answer: { text, at: Date.now() } }));
  }

  start(): void {
    for (const item of this.#items.all()) this.#offer(item);
  }

  #offer(item: PendingItem): void {
    const { id, projectId, commander, answer } = item;
    if (!answer) return;
    const headline = `The person has answered question ${id}.`;
    const text = [
      headline,
      "You asked:",
      quote(clip(item.text, 300)),
      "They answer:",
      quote(answer.text),
      "Next: act on it. The question is cleared.",
    ];
    const wake = {
      id: `pending-${id}`,
      subject: `pending-${id}`,
      projectId,
      commander,
      headline,
      createdAt: answer.at,
    };
    this.#deps.wakes.offer({ ...wake, text: text.join("\n") }, () => this.#remove(item));
  }

  #find(projectId: string, prefix: string): PendingItem {
    const [item, another] = this.all(projectId).filter(({ id }) => prefix !== "" && id.startsWith(prefix));
    if (item && !another) return item;
    const message = item ? `Several questions' ids start with` : "No question here has the id";
    throw new VxError("unknown_question", `${message} "${oneLine(prefix, 40)}".`, { hint: "See `vx pending list`." });
  }

  #save(item: PendingItem): PendingItem {
    this.#items.save(item);
    this.changed.emit();
    return item;
  }

  #remove({ id }: PendingItem): void {
    this.#items.remove(id);
    this.#deps.wakes.withdraw(`pending-${id}`);
    this.changed.emit();
  }
}

function checked(raw: string, what: string, limit: number): string {
  if (raw.length > limit) throw invalid(`${what} is longer than ${limit} characters.`, "Shorten it.");
  const text = plain(raw).trim();
  if (!text) throw invalid(`${what} is empty.`, "Give it some text.");
  return text;
}

function invalid(message: string, hint: string): VxError {
  return new VxError("invalid_question", message, { hint });
}
