import { z } from "zod";
import { VxError } from "../base/error.ts";
import { NOTE_LIMITS } from "../base/note-limits.ts";
import { originSchema } from "../project/environments.ts";

const MAX_NOTES = 200;
/** Older messages are dropped once they have been dealt with. */
const KEPT_MESSAGES = 200;

const lineSchema = z.number().int().positive().optional();
const idSchema = z.string().regex(/^[\w-]{1,64}$/);

/** The place that a note is about. For an `answer`, `quote` is the page's question and `selector` its form. */
const anchorSchema = z.object({
  kind: z.enum(["element", "selection", "line", "answer"]),
  /** Relative to the reviewed file's folder or to the repository. Absent for the subject itself. */
  file: z.string().max(1000).optional(),
  line: lineSchema,
  endLine: lineSchema,
  /** The lines are a diff's removed ones, by their old numbers. */
  removed: z.boolean().optional(),
  selector: z.string().max(NOTE_LIMITS.selector).optional(),
  quote: z.string().max(NOTE_LIMITS.quote),
});
export type Anchor = z.infer<typeof anchorSchema>;

export const noteSchema = z.object({
  id: idSchema,
  text: z.string().max(NOTE_LIMITS.length),
  anchor: anchorSchema.nullable(),
  images: z.array(z.string().regex(/^[0-9a-f]{24}\.(png|jpg|gif|webp)$/)).max(NOTE_LIMITS.images),
});
export type Note = z.infer<typeof noteSchema>;

/** One press of Send. Its id comes from the page, so that sending it again adds nothing. */
export const submissionSchema = z.object({
  id: idSchema,
  notes: z.array(noteSchema).max(MAX_NOTES * 2),
  ends: z.boolean(),
});
export type Submission = z.infer<typeof submissionSchema>;

const feedbackSchema = submissionSchema.extend({
  from: z.literal("person"),
  at: z.number(),
  round: z.number(),
  /** `relaying`: on its way to a soldier or a campaign. The next two wait for a commander's acknowledgement. */
  state: z.enum(["relaying", "waiting", "delivered", "acknowledged", "relayed"]),
  /** A note from vx, such as why the feedback could not be given to the soldier. */
  remark: z.string().nullable(),
});
export type Feedback = z.infer<typeof feedbackSchema>;

const replySchema = z.object({
  from: z.enum(["commander", "soldier"]),
  id: z.string(),
  at: z.number(),
  text: z.string(),
});
export type Reply = z.infer<typeof replySchema>;
export type Message = Feedback | Reply;

const subjectSchema = z.object({
  kind: z.enum(["file", "mission", "scout", "campaign"]),
  /** A file's real path, or else an id. */
  name: z.string(),
});
export type Subject = z.infer<typeof subjectSchema>;

export const forumSchema = z.object({
  id: z.string(),
  subject: subjectSchema,
  /** Empty outside a repository. */
  projectId: z.string(),
  origin: originSchema,
  changedAt: z.number(),
  endedBy: z.enum(["person", "commander"]).nullable(),
  rounds: z.number(),
  /** Notes that the person has yet to send. */
  queue: z.array(noteSchema),
  messages: z.array(z.union([feedbackSchema, replySchema])),
});
export type Forum = z.infer<typeof forumSchema>;

export function feedbackOf(forum: Forum): Feedback[] {
  return forum.messages.filter((message) => message.from === "person");
}

/** The feedback that no commander has acknowledged yet. */
export function unread(forum: Forum): Feedback[] {
  return feedbackOf(forum).filter(({ state }) => state === "waiting" || state === "delivered");
}

/** Whether the forum has queued notes, or feedback that is neither acknowledged nor relayed. */
export function holdsFeedback(forum: Forum): boolean {
  return forum.queue.length > 0 || forum.messages.some(isOutstanding);
}

/** Adds a note to the queue, or replaces it. Ignores a note that another tab has already sent. */
export function withNote(forum: Forum, note: Note): Forum {
  if (isSent(forum, note)) return forum;
  const index = forum.queue.findIndex(({ id }) => id === note.id);
  if (index >= 0) return { ...forum, queue: forum.queue.with(index, note) };
  if (forum.queue.length < MAX_NOTES) return { ...forum, queue: [...forum.queue, note] };
  throw new VxError("queue_full", `The queue holds ${MAX_NOTES} comments, which is its limit.`, {
    hint: "Send them, then go on.",
  });
}

export function withoutNote(forum: Forum, id: string): Forum {
  return { ...forum, queue: forum.queue.filter((note) => note.id !== id) };
}

export function withFeedback(forum: Forum, submission: Submission, state: "relaying" | "waiting", now: number): Forum {
  if (forum.messages.some(({ id }) => id === submission.id)) return forum;
  const notes = submission.notes.filter((note) => !isSent(forum, note));
  // The same notes from two tabs are one round.
  if (notes.length === 0 && (!submission.ends || forum.endedBy === "person")) return forum;
  const round = forum.rounds + 1;
  return {
    ...withMessage(forum, { ...submission, notes, from: "person", at: now, round, state, remark: null }),
    rounds: round,
    // Feedback sent just as the commander ends the forum reopens it, so that it is not lost.
    endedBy: submission.ends ? "person" : null,
    queue: forum.queue.filter(({ id }) => !submission.notes.some((note) => note.id === id)),
  };
}

export function withMessage(forum: Forum, message: Message): Forum {
  if (forum.messages.some(({ id }) => id === message.id)) return forum;
  const surplus = forum.messages.length + 1 - KEPT_MESSAGES;
  const kept = forum.messages.filter((each, index) => index >= surplus || isOutstanding(each));
  return { ...forum, messages: [...kept, message] };
}

export function withState(
  forum: Forum,
  matches: (feedback: Feedback) => boolean,
  change: Pick<Feedback, "state"> & Partial<Pick<Feedback, "remark">>,
): Forum {
  const applies = (message: Message): boolean => message.from === "person" && matches(message);
  if (!forum.messages.some(applies)) return forum;
  return {
    ...forum,
    messages: forum.messages.map((message) => (applies(message) ? { ...message, ...change } : message)),
  };
}

function isOutstanding(message: Message): boolean {
  return message.from === "person" && message.state !== "acknowledged" && message.state !== "relayed";
}

/** Compares the text too, since an edit that arrives after its note was sent is new feedback. */
function isSent(forum: Forum, note: Note): boolean {
  return feedbackOf(forum).some(({ notes }) => notes.some(({ id, text }) => id === note.id && text === note.text));
}
