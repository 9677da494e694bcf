import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isVxError, VxError } from "../../base/error.ts";
import { LONGEST_TIMER } from "../../base/timer.ts";
import { type Forum, unread } from "../../forum/forum.ts";
import { describeFeedback, locationOf } from "../../forum/messages.ts";
import { resolveSource } from "../../forum/source.ts";
import { findCheckout } from "../../git/repository.ts";
import type { Origin } from "../../project/environments.ts";
import type { ForumSummary, InboxMessage, webMethods } from "../../protocol/web.ts";
import { unlessMissing } from "../../store/files.ts";
import type { Call, Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import type { Site } from "../web/site.ts";
import { openWork } from "../web/subjects.ts";
import { resolveSubject } from "./subject.ts";

export function webHandlers(services: Services, site: Site): Handlers<typeof webMethods> {
  const { forums } = services;
  return {
    async forumOpen({ subject: name }, call) {
      const path = resolve(call.caller.cwd, name);
      const known = existsSync(path) ? undefined : forums.find(name)?.subject;
      const { projectId, origin } = await identify(services, call);
      const file = known?.kind === "file" ? known.name : existsSync(path) && path;
      const forum = file
        ? forums.open({ kind: "file", name: resolveSource(file) }, projectId, origin)
        : openWork(services, workNamed(services, known?.name ?? name, call), origin);
      return {
        ...summarize(forum),
        ...(await site.address("forum", forum.id)),
        wakes: forum.origin.commander !== null,
      };
    },

    async forumInbox({ subject }, call) {
      const inScope = await scope(services, subject, call);
      return { messages: inScope().flatMap((forum) => inboxOf(services, forum)) };
    },

    forumAcknowledge({ ids }) {
      for (const { id } of forums.all()) forums.acknowledge(id, ids);
      return { acknowledged: ids };
    },

    forumReply({ subject, nonce, text }, call) {
      const { id } = forumNamed(services, subject, call);
      forums.reply(id, nonce, text);
      return summarize(forums.get(id));
    },

    // The wake is offered all the same: a shell tool may have given up on this command without ending it.
    async forumPoll({ subject, deadline }, call) {
      const inScope = await scope(services, subject, call);
      const stops = inScope().map(({ id }) => forums.listen(id));
      try {
        return await new Promise((resolve, reject) => {
          const look = (): void => {
            const messages = inScope().flatMap((forum) => inboxOf(services, forum));
            if (messages.length > 0) resolve({ status: "feedback", messages });
            else if (inScope().every(isOver)) resolve({ status: "ended", messages });
          };
          const timeout = new VxError("timeout", "No feedback came in that time.", {
            hint: "Whatever the person sends is kept. Poll again, or look later with `vx forum inbox`.",
          });
          const wait = Math.min((deadline ?? Infinity) - Date.now(), LONGEST_TIMER);
          const timer = setTimeout(() => reject(timeout), wait);
          stops.push(forums.changed.add(look), () => clearTimeout(timer));
          call.signal.addEventListener("abort", () => reject(call.signal.reason));
          call.signal.throwIfAborted();
          look();
        });
      } finally {
        for (const stop of stops.reverse()) stop();
      }
    },

    forumEnd: ({ subject }, call) => summarize(forums.end(forumNamed(services, subject, call).id)),

    async muster(_, call) {
      const { project, origin } = await call.dispatcher();
      return site.address("muster", project.id, origin);
    },
  };
}

function isOver({ endedBy, messages }: Forum): boolean {
  return endedBy !== null && !messages.some((message) => message.from === "person" && message.state === "relaying");
}

/** A file can be reviewed outside any repository. */
async function identify(services: Services, call: Call): Promise<{ projectId: string; origin: Origin }> {
  if (call.knownProject || findCheckout(call.caller.cwd)) {
    const { project, origin } = await call.dispatcher();
    return { projectId: project.id, origin };
  }
  const commander = await services.commanders.identify(call.caller, undefined);
  return { projectId: "", origin: services.environments.remember(call.caller.env, commander?.id ?? null) };
}

/** A commander sees its own forums and those that have none, so that it cannot acknowledge another's feedback. */
async function scope(services: Services, subject: string | undefined, call: Call): Promise<() => Forum[]> {
  const { forums, commanders } = services;
  if (subject !== undefined) {
    const { id } = forumNamed(services, subject, call);
    return () => [forums.get(id)];
  }
  if (call.isSoldier) return () => [];
  const { projectId, origin } = await identify(services, call);
  await commanders.settled();
  const isMine = (forum: Forum): boolean => {
    const owner = forum.origin.commander;
    if (owner === null || origin.commander === null) return forum.projectId === projectId;
    return commanders.successors(owner, forum.projectId).some(({ id }) => id === origin.commander);
  };
  return () => forums.all().filter(isMine);
}

function forumNamed(services: Services, name: string, call: Call): Forum {
  const { forums } = services;
  const path = resolve(call.caller.cwd, name);
  // The file may be gone by now.
  const real = unlessMissing(() =>
    existsSync(path) ? realpathSync.native(path) : join(realpathSync.native(dirname(path)), basename(path)),
  );
  const byPrefix = forums
    .all()
    .filter(({ id, subject }) => id === name || (subject.kind !== "file" && subject.name.startsWith(name)));
  const forum = forums.about(real ?? path) ?? (byPrefix.length === 1 ? byPrefix[0] : undefined);
  if (forum) return forum;
  throw new VxError("unknown_forum", `"${name}" names no forum.`, {
    hint: "Give the file or the id that you gave `vx forum`, or open one with `vx forum <file>`.",
  });
}

function workNamed(services: Services, name: string, call: Call): string {
  try {
    return resolveSubject(services, name, call).id;
  } catch (error) {
    if (!isVxError(error, "unknown_task")) throw error;
    throw new VxError("no_such_file", `"${name}" is neither a file nor the id of a task or a campaign.`, {
      hint: "Check the path, or list the tasks with `vx status --all`.",
    });
  }
}

function summarize(forum: Forum): ForumSummary {
  return { id: forum.id, subject: forum.subject, ended: forum.endedBy !== null, unread: unread(forum).length };
}

function inboxOf({ forums }: Services, forum: Forum): InboxMessage[] {
  const images = forums.imageFolder(forum.id);
  return unread(forum).map((feedback) => ({
    id: feedback.id,
    forum: forum.id,
    subject: forum.subject.name,
    round: feedback.round,
    ends: feedback.ends,
    sentAt: new Date(feedback.at).toISOString(),
    notes: feedback.notes.map(({ text, anchor, images: names }) => ({
      text,
      place: anchor && locationOf(forum, anchor),
      anchor,
      images: names.map((name) => join(images, name)),
    })),
    text: describeFeedback(forum, feedback, images),
  }));
}
