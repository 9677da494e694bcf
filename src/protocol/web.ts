import { z } from "zod";
import type { Anchor, Subject } from "../forum/forum.ts";
import { method, nameParam, textParam } from "./method.ts";

export interface PageAddress {
  url: string;
  /** Leads to `url` once. A browser is started with this, since other users can read its command line. */
  ticket: string;
}

export interface ForumSummary {
  id: string;
  subject: Subject;
  ended: boolean;
  /** How many messages are yet to be acknowledged. */
  unread: number;
}

/** One press of Send, as `vx forum inbox` gives it. */
export interface InboxMessage {
  id: string;
  forum: string;
  /** A file's path, or a task's or a campaign's id. */
  subject: string;
  round: number;
  /** The person chose Send and end. */
  ends: boolean;
  sentAt: string;
  /** `place` is `path:line`, and `images` are paths. */
  notes: { text: string; place: string | null; anchor: Anchor | null; images: string[] }[];
  /** All of it, for a model to read. */
  text: string;
}

/** A file, relative to the caller's directory, or the id of a task, a campaign or a forum. */
const subject = z.string().min(1).max(4096);

export const webMethods = {
  forumOpen: method<ForumSummary & PageAddress & { wakes: boolean }>()(z.object({ subject })),
  forumInbox: method<{ messages: InboxMessage[] }>()(z.object({ subject: subject.optional() })),
  forumAcknowledge: method<{ acknowledged: string[] }>()(z.object({ ids: z.array(nameParam) })),
  forumReply: method<ForumSummary>()(z.object({ subject, nonce: nameParam, text: textParam })),
  /** It only waits, so a sentinel that is leaving need not wait for it. */
  forumPoll: method<{ status: "feedback" | "ended"; messages: InboxMessage[] }>()(
    z.object({ subject: subject.optional(), deadline: z.number().optional() }),
    { readOnly: true },
  ),
  forumEnd: method<ForumSummary>()(z.object({ subject })),
  muster: method<PageAddress>()(z.object({})),
};
