import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { type Forum, noteSchema, submissionSchema, unread } from "../../forum/forum.ts";
import { wakeSubject } from "../../forum/messages.ts";
import { isAtGate } from "../../forum/relay.ts";
import { FileWatch } from "../../forum/watch.ts";
import type { Audience, ForumPush, ForumView } from "../../protocol/pages.ts";
import { isActive, isClosed, questionOf } from "../../task/task.ts";
import { onAnyChange } from "../changes.ts";
import { campaignDetail } from "../handlers/campaigns.ts";
import type { Services } from "../services.ts";
import { type Channel, parse } from "./channel.ts";
import { type Reading, readContent } from "./content.ts";
import type { Frames } from "./frames.ts";
import { paced } from "./pace.ts";
import { boardCampaign } from "./subjects.ts";

/** Keeps one open page in step with its forum and its subject, and takes the person's notes. */
export function serveForum(
  services: Services,
  channel: Channel<ForumPush>,
  { id, frame, frames }: { id: string; frame: string; frames: Frames },
): void {
  const { forums, tasks, commanders, log } = services;
  const { subject, origin } = forums.get(id);

  let shownView = "";
  const showForum = (): void => {
    const record = forums.find(id);
    const forum = record && viewForum(services, record);
    const text = JSON.stringify(forum);
    if (forum && text !== shownView) channel.push({ forum, frame });
    shownView = text;
  };

  let shown: Reading | undefined;
  let reads = 0;
  const showContent = async (): Promise<void> => {
    const read = ++reads;
    const forum = forums.find(id);
    const reading = forum && (await readContent(services, forum, frames.revision(id)));
    if (!reading || read !== reads) return;
    if (reading.path) watch.add(reading.path);
    if (JSON.stringify(reading.content) !== JSON.stringify(shown?.content)) channel.push({ content: reading.content });
    shown = reading;
  };

  const watch = new FileWatch(showContent, log);
  for (const path of [...(subject.kind === "file" ? [subject.name] : []), ...frames.assetsOf(id)]) watch.add(path);
  const soon = paced(showForum, channel.closed);
  const contentSoon = paced(showContent, channel.closed);
  let { rounds } = forums.get(id);
  onAnyChange(services, channel.closed, soon);
  channel.onClose(
    () => watch.close(),
    frames.used.add((forumId, path) => forumId === id && watch.add(path)),
    commanders.changed.add(soon),
    services.campaigns.changed.add(() => subject.kind === "campaign" && contentSoon()),
    tasks.changed.add((task, before) => {
      if (task.id === subject.name && (task.state !== before?.state || task.work !== before.work)) contentSoon();
    }),
    forums.changed.add((forum) => {
      if (forum.id !== id) return;
      // At once, so that a page has its change before the answer to its request.
      showForum();
      if (forum.rounds !== rounds) setTimeout(contentSoon, 2 * BASELINE_DELAY);
      rounds = forum.rounds;
    }),
  );

  channel.serve({
    put: (params) => forums.putNote(id, parse(noteSchema, params)),
    remove: (params) => forums.removeNote(id, parse(z.object({ id: z.string() }), params).id),
    send(params) {
      const baseline = shown?.baseline;
      const isNew = forums.send(id, parse(submissionSchema, params));
      if (!isNew || baseline === undefined) return;
      // A mission's baseline is only a commit's id, and no wake waits behind it.
      if (subject.kind === "mission") forums.setBaseline(id, baseline);
      else void sleep(BASELINE_DELAY).then(() => forums.setBaseline(id, baseline));
    },
    /** The person is back at the page. Nothing reports that a commander has gone, so look. */
    look: () => origin.commander && commanders.refreshPresence(forums.get(id).origin.commander ?? ""),
  });
  showForum();
  void showContent();
}

/** Long enough for the wake to go before that write. */
const BASELINE_DELAY = 50;

function viewForum(services: Services, forum: Forum): ForumView {
  const { id, subject, endedBy, queue, messages, rounds } = forum;
  const common = { id, subject, endedBy, queue, messages, rounds, graph: [] };
  const commander = commanderOf(services, forum);
  if (subject.kind === "file") return { ...common, title: basename(subject.name), status: null, audience: commander };
  if (subject.kind === "campaign") {
    const campaign = campaignDetail(services, subject.name);
    const { title = subject.name, graph = [], progress = null } = campaign ? boardCampaign(campaign) : {};
    const last = messages.at(-1);
    const isRevising = campaign?.status === "running" && last?.from === "person" && last.state === "relayed";
    const audience: Audience = isAtGate(services.campaigns, subject.name)
      ? { who: "campaign", state: "listening", detail: "Send revises the plan. Send and end starts the work." }
      : isRevising
        ? { who: "campaign", state: "working", detail: progress }
        : commander;
    return { ...common, title, graph, status: campaign?.status ?? null, audience };
  }
  const task = services.tasks.get(subject.name);
  const detail = "reason" in task.state ? task.state.reason : (questionOf(task)?.text ?? services.tasks.activity(task));
  const audience: Audience = isClosed(task)
    ? commander
    : { who: "soldier", state: isActive(task) ? "working" : "listening", detail };
  return { ...common, title: task.title, status: task.state.status, audience };
}

function commanderOf({ forums, commanders, wakes }: Services, forum: Forum): Audience {
  const who = "commander";
  if (forums.isPolled(forum.id)) return { who, state: "listening", detail: null };
  const commander = forum.origin.commander && commanders.successors(forum.origin.commander, forum.projectId).at(-1);
  if (!commander) return { who, state: "absent", detail: "Feedback is kept for `vx forum inbox`." };
  if (commander.gone)
    return { who, state: "absent", detail: `Feedback is kept for the next commander: ${commander.gone}.` };
  const held = wakes.held(forum.projectId).find(({ subject }) => subject === wakeSubject(forum));
  const isWorking =
    forum.messages.at(-1)?.from === "person" && unread(forum).some(({ state }) => state === "delivered");
  return {
    who,
    state: isWorking ? "working" : "listening",
    detail: held ? `Its wake is waiting: ${held.reason}` : null,
  };
}
