import { dirname, join } from "node:path";
import { clipBytes, count, oneLine, quote } from "../base/text.ts";
import type { Wake } from "../wake/wakes.ts";
import { type Anchor, type Feedback, type Forum, feedbackOf, type Note, unread } from "./forum.ts";

/** A wake is about 1 KB. The rest is read with `vx forum inbox`. */
const WAKE_BODY_BYTES = 760;

const DOCUMENTS = { mission: undefined, scout: "report", campaign: "plan.md" };

export function wakeSubject(forum: Pick<Forum, "id">): string {
  return `forum-${forum.id}`;
}

function describeSubject({ subject }: Forum): string {
  return subject.kind === "file" ? oneLine(subject.name, 1000) : `${subject.kind} ${subject.name}`;
}

/** Where in the source a note belongs, as `path:line`. */
export function locationOf({ subject }: Forum, { file, line, endLine, removed }: Anchor): string {
  const path =
    subject.kind === "file"
      ? file
        ? join(dirname(subject.name), file)
        : subject.name
      : (file ?? DOCUMENTS[subject.kind]);
  const lines = endLine && endLine !== line ? `${line}-${endLine}` : line;
  const place = path ? (line ? `${path}:${lines}` : path) : line ? `line ${lines}` : "the page";
  return `${oneLine(place, 1000)}${removed ? " (removed, by its old number)" : ""}`;
}

/** The notes for a model to read. The page's words stay on one line in quotes, and the person's are marked with `>`. */
export function describeNotes(forum: Forum, notes: Note[], imageFolder: string): string {
  const { subject } = forum;
  const describe = ({ anchor, text, images }: Note, index: number): string => {
    // The heading has named the folder already.
    const place = anchor && locationOf(forum, anchor).slice(subject.kind === "file" ? folderLength(subject.name) : 0);
    const element = anchor?.kind === "element" && anchor.selector ? ` (${oneLine(anchor.selector, 120)})` : "";
    const excerpt = anchor?.quote.trim() ? JSON.stringify(oneLine(anchor.quote, 300)) : "";
    const about =
      anchor?.kind === "answer"
        ? `Answer to ${excerpt || "a form"} at ${place}`
        : anchor
          ? `${place}${element}${excerpt && ` ${anchor.kind === "selection" ? "selected" : "on"} ${excerpt}`}`
          : "In general";
    return [
      `${index + 1}. ${about}`,
      ...(text.trim() ? [quote(text)] : []),
      ...images.map((name) => `Image: ${join(imageFolder, name)}`),
    ].join("\n");
  };
  return notes.map(describe).join("\n");
}

export function describeFeedback(forum: Forum, feedback: Feedback, imageFolder: string): string {
  const verdict = feedback.ends ? "the person chose Send and end, so go ahead" : "the person chose Send, so revise";
  return [
    `Round ${feedback.round}: ${verdict}.`,
    ...(feedback.remark ? [oneLine(feedback.remark, 400)] : []),
    ...(feedback.notes.length > 0 ? [describeNotes(forum, feedback.notes, imageFolder)] : []),
  ].join("\n");
}

/**
 * The forum's undelivered wake, if any. It is derived from the record alone, and repeats all unacknowledged feedback.
 */
export function wakeOf(forum: Forum, imageFolder: string): Wake | undefined {
  const latest = feedbackOf(forum).findLast(({ state }) => state === "waiting");
  if (!latest) return undefined;
  const open = unread(forum);
  const notes = open.flatMap((feedback) => feedback.notes).length;
  const headline = `Forum feedback on ${describeSubject(forum)}: ${notes > 0 ? count(notes, "comment") : "go ahead"}.`;
  // Newest first, so that clipping never removes the latest feedback.
  const whole = open
    .toReversed()
    .map((feedback) => describeFeedback(forum, feedback, imageFolder))
    .join("\n");
  const body = clipBytes(whole, WAKE_BODY_BYTES);
  const read = body === whole ? "" : "read all of it with `vx forum inbox`; ";
  const act = open.at(-1)?.ends ? "go ahead" : `revise; \`vx forum reply ${forum.id} "<what changed>"\``;
  return {
    id: `${wakeSubject(forum)}-${latest.id}`,
    subject: wakeSubject(forum),
    projectId: forum.projectId,
    commander: forum.origin.commander,
    headline,
    text: [headline, body, `Next: ${read}${act}; \`vx forum inbox --ack\`.`].join("\n"),
    createdAt: latest.at,
  };
}

function folderLength(path: string): number {
  return oneLine(path, 1000).lastIndexOf("/") + 1;
}
