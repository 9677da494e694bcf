import type { Command } from "commander";
import { count, oneLine, plain } from "../../base/text.ts";
import type { InboxMessage, PageAddress } from "../../protocol/web.ts";
import { call } from "../client.ts";
import { FILE_OPTION, parseDuration, readText } from "../input.ts";
import { print } from "../output.ts";

const NO_OPEN = ["--no-open", "print the address, and start no browser"] as const;
const repeatable = { repeatable: true };

export function addWebCommands(program: Command): void {
  const forum = program
    .command("forum")
    .description("review a file, a task or a campaign in the browser")
    .argument("<subject>", "an HTML, Markdown or other text file, or the id of a task or a campaign")
    .usage("[options] <file>|<id>")
    .option(...NO_OPEN)
    .action(async (subject: string, { open }: { open: boolean }) => {
      const { ticket, ...opened } = await call("forumOpen", { subject }, repeatable);
      const { id, url, unread, wakes } = opened;
      const shown = open && (await show({ url, ticket }));
      print(opened, () =>
        [
          `Forum ${id} is ${shown ? "open" : "ready"} at ${url}`,
          ...(unread > 0 ? [`It holds ${count(unread, "unacknowledged message")}: \`vx forum inbox\`.`] : []),
          NEXT[opened.subject.kind] ??
            (wakes
              ? "End your turn: the person's feedback will wake you."
              : `Wait for feedback with \`vx forum poll ${id}\`.`),
        ].join("\n"),
      );
    });

  forum
    .command("inbox")
    .description("print the feedback that has not been acknowledged")
    .argument("[subject]", "only that of this file or id")
    .option("--ack", "also acknowledge what is printed, so that it does not come back")
    .action(async (subject: string | undefined, { ack = false }: { ack?: boolean }) => {
      const inbox = await call("forumInbox", { subject }, repeatable);
      const next = ack ? `Acknowledged ${count(inbox.messages.length, "message")}.` : ACKNOWLEDGE;
      print(inbox, ({ messages }) =>
        messages.length > 0 ? renderMessages(messages, next) : "No feedback is waiting.",
      );
      // Only after the printing, so that a command that is cut off loses nothing.
      const ids = inbox.messages.map(({ id }) => id);
      if (ack && ids.length > 0) await call("forumAcknowledge", { ids }, repeatable);
    });

  forum
    .command("reply")
    .description("say something in a forum's conversation")
    .argument("<subject>", "the file or id")
    .argument("[text...]", "Markdown; - reads standard input")
    .usage("[options] <subject> <text>")
    .option(...FILE_OPTION)
    .action(async (subject: string, words: string[], { file }: { file?: string }) => {
      const text = await readText("reply", words, file);
      const replied = await call("forumReply", { subject, text, nonce: `${process.pid}-${Date.now()}` }, repeatable);
      print(
        replied,
        ({ id, unread }) => `Replied in forum ${id}.${unread > 0 ? " Next: `vx forum inbox --ack`." : ""}`,
      );
    });

  forum
    .command("poll")
    .description("wait for feedback, where no wake can reach you")
    .argument("[subject]", "only that of this file or id")
    .option("--timeout <time>", "give up after this long, such as 30s or 5m", parseDuration)
    .action(async (subject: string | undefined, { timeout }: { timeout?: number }) => {
      const deadline = timeout === undefined ? undefined : Date.now() + timeout;
      print(await call("forumPoll", { subject, deadline }, repeatable), ({ status, messages }) =>
        status === "ended" ? "No forum is open, and no feedback is waiting." : renderMessages(messages, ACKNOWLEDGE),
      );
    });

  forum
    .command("end")
    .description("close a forum; its unread feedback stays in the inbox")
    .argument("<subject>", "the file or id")
    .action(async (subject: string) => {
      print(
        await call("forumEnd", { subject }, repeatable),
        ({ id, unread }) =>
          `Forum ${id} has ended.${unread > 0 ? ` It holds ${count(unread, "unacknowledged message")}: \`vx forum inbox\`.` : ""}`,
      );
    });

  program
    .command("muster")
    .description("open the live board in the browser")
    .option(...NO_OPEN)
    .action(async ({ open }: { open: boolean }) => {
      const address = await call("muster", {}, repeatable);
      const shown = open && (await show(address));
      print({ url: address.url }, ({ url }) => `The muster is ${shown ? "open" : "ready"} at ${url}`);
    });
}

const ACKNOWLEDGE = 'Next: act on it, `vx forum reply <forum> "<what changed>"`, then `vx forum inbox --ack`.';

const NEXT: Record<string, string> = {
  mission: "Comments on the diff go to its soldier as a follow-up.",
  scout: "Comments on the report go to its soldier as a follow-up.",
  campaign: "At its gate, Send asks for changes to the plan, and Send and end lets it proceed.",
};

function renderMessages(messages: InboxMessage[], next: string): string {
  const render = ({ forum, subject, text }: InboxMessage): string =>
    `Forum ${forum}, on ${oneLine(subject, 1000)}\n${plain(text)}`;
  return [...messages.map(render), next].join("\n\n");
}

async function show({ ticket }: PageAddress): Promise<boolean> {
  const { openBrowser } = await import("../browser.ts");
  return openBrowser(ticket);
}
