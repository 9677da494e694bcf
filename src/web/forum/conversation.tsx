import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Feedback, Message, Note, Submission } from "../../forum/forum.ts";
import type { Audience, ForumView } from "../../protocol/pages.ts";
import { Empty, InlineCode } from "../ui/chrome.tsx";
import { clockTime, MOD, plural } from "../ui/format.ts";
import { Icon, IconButton } from "../ui/icon.tsx";
import { ModelText } from "../ui/model-text.tsx";
import { Editor, NoteBody, NoteInput } from "./note.tsx";
import { edit, editing, isBlank, message, queue, remove, send, submissions } from "./state.ts";

const RECEIPTS: Record<Feedback["state"], string> = {
  relaying: "Saved",
  waiting: "Saved",
  delivered: "Delivered",
  relayed: "Delivered",
  acknowledged: "Acknowledged",
};

export function Conversation({ forum }: { forum: ForumView }) {
  const log = useRef<HTMLDivElement>(null);
  // In a narrow window it is a sheet under the page, which opens when there is something to read.
  const isOpen = useSignal(false);
  const last = forum.messages.at(-1);
  const size = forum.messages.length + submissions.value.length + queue.value.length;
  useLayoutEffect(() => {
    if (last && last.from !== "person") isOpen.value = true;
  }, [last?.id]);
  const showLatest = (): void => log.current?.scrollTo(0, log.current.scrollHeight);
  useLayoutEffect(showLatest, [size, isOpen.value]);
  useLayoutEffect(() => {
    addEventListener("resize", showLatest);
    return () => removeEventListener("resize", showLatest);
  }, []);

  return (
    <aside class={isOpen.value ? "conversation open" : "conversation"} aria-label="Conversation">
      <header>
        <Presence audience={forum.audience} />
        <button
          type="button"
          class="quiet sheet-toggle"
          aria-expanded={isOpen.value}
          onClick={() => {
            isOpen.value = !isOpen.value;
          }}
        >
          {queue.value.length > 0 ? `${queue.value.length} to send` : "Conversation"}
          <Icon name="chevron" />
        </button>
      </header>
      <div class="log" ref={log} role="log">
        {size === 0 && (
          <Empty icon="comment" title="No comments yet">
            Click anything or select text to comment on it. Nothing leaves this page until you send it.
            <span class="keys">
              <kbd>j</kbd> <kbd>k</kbd> move · <kbd>c</kbd> comment
            </span>
          </Empty>
        )}
        {forum.messages.map((each) => (
          <Entry key={each.id} message={each} />
        ))}
        {submissions.value.map((submission) => (
          <Round key={submission.id} submission={submission} title="You" receipt="Sending…" />
        ))}
        {queue.value.length > 0 && (
          <section class="queue" aria-label="Queue">
            <h2>{plural(queue.value.length, "comment")} to send</h2>
            {queue.value.map((note, index) => (
              <Queued key={note.id} note={note} number={index + 1} />
            ))}
          </section>
        )}
      </div>
      <Composer forum={forum} />
    </aside>
  );
}

function Presence({ audience: { who, state, detail } }: { audience: Audience }) {
  const name = { commander: "The commander", soldier: "The soldier", campaign: "The campaign" }[who];
  const doing = state === "working" ? "is working" : who === "campaign" ? "is at its gate" : "is listening";
  return (
    <p class={`presence ${state}`} role="status">
      <span class="dot" />
      <span>
        <b>{state === "absent" ? "No commander is listening" : `${name} ${doing}`}</b>
        {detail && (
          <small title={detail}>
            <InlineCode text={detail} />
          </small>
        )}
      </span>
    </p>
  );
}

function Entry({ message }: { message: Message }) {
  if (message.from === "person") {
    const receipt = `${RECEIPTS[message.state]} · ${clockTime(message.at)}`;
    return (
      <Round submission={message} title={`You, round ${message.round}`} receipt={receipt} remark={message.remark} />
    );
  }
  return (
    <article class="entry reply">
      <header>
        <b>{message.from === "soldier" ? "Soldier" : "Commander"}</b>
        <span>{clockTime(message.at)}</span>
      </header>
      <ModelText text={message.text} />
    </article>
  );
}

function Round(props: { submission: Submission; title: string; receipt: string; remark?: string | null }) {
  return (
    <article class="entry">
      <header>
        <b>{props.title}</b>
        <span>{props.receipt}</span>
      </header>
      <div class="round">
        {props.submission.notes.map((note) => (
          <NoteBody key={note.id} note={note} />
        ))}
        {props.submission.ends && (
          <p class="note go-ahead">
            <Icon name="check" /> Go ahead
          </p>
        )}
      </div>
      {props.remark && (
        <p class="remark">
          <InlineCode text={props.remark} />
        </p>
      )}
    </article>
  );
}

function Queued({ note, number }: { note: Note; number: number }) {
  if (editing.value?.note.id === note.id && !editing.value.box) return <Editor />;
  return (
    <div class="queued">
      <span class="pin">{number}</span>
      <NoteBody note={note} />
      <span class="queued-actions">
        <IconButton name="edit" label={`Edit comment ${number}`} onClick={() => edit(note, null)} />
        <IconButton name="close" label={`Remove comment ${number}`} onClick={() => remove(note.id)} />
      </span>
    </div>
  );
}

function Composer({ forum }: { forum: ForumView }) {
  const reopened = useSignal(-1);
  const hasWords = queue.value.length > 0 || !isBlank(message.value) || (editing.value && !isBlank(editing.value.note));
  if (forum.endedBy && !hasWords && reopened.value !== forum.rounds) {
    return (
      <footer class="ended">
        <Icon name="check" />
        <b>{forum.endedBy === "person" ? "You ended this review." : "The commander ended this review."}</b>
        <button
          type="button"
          onClick={() => {
            reopened.value = forum.rounds;
          }}
        >
          Say more
        </button>
      </footer>
    );
  }
  // Only the person's own click or key sends.
  const press = (ends: boolean) => (event: Event) => event.isTrusted && send(ends);
  return (
    <footer>
      <NoteInput
        note={message.value}
        label={`Message the ${forum.audience.who}`}
        hint="or click the page"
        onChange={(note) => {
          message.value = note;
        }}
        onSubmit={press(false)}
      >
        <button type="button" title="Go ahead" disabled={forum.endedBy === "person" && !hasWords} onClick={press(true)}>
          Send and end
        </button>
        <button
          type="button"
          class="primary"
          title={`Ask for a revision (${MOD}+Enter)`}
          disabled={!hasWords}
          onClick={press(false)}
        >
          Send
        </button>
      </NoteInput>
    </footer>
  );
}
