import { batch, computed, effect, type Signal, signal } from "@preact/signals";
import { isVxError } from "../../base/error.ts";
import { Listeners } from "../../base/listeners.ts";
import type { Anchor, Note, Submission } from "../../forum/forum.ts";
import type { Content, ForumPush, ForumView } from "../../protocol/pages.ts";
import { Connection } from "../connection.ts";
import type { Box } from "../frame/messages.ts";
import { showError } from "../ui/chrome.tsx";

export const forum = signal<ForumView | undefined>(undefined);
export const content = signal<Content | undefined>(undefined);
export const frameFolder = signal("");
/** Emitted when the person asks to see where a note is anchored. */
export const revealed = new Listeners<[Anchor]>();

export const connection = new Connection<ForumPush>((push) =>
  batch(() => {
    if ("content" in push) content.value = push.content;
    else [forum.value, frameFolder.value] = [push.forum, push.frame];
  }),
);

/** A signal that is kept in `sessionStorage`, so that it survives a reload of this tab. */
export function sessionSignal<Value>(name: string, first: Value): Signal<Value> {
  const key = `vx-${location.pathname.split("/")[2]}-${name}`;
  const value = signal<Value>(JSON.parse(sessionStorage.getItem(key) ?? "null") ?? first);
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(value.peek() ?? null)));
  return value;
}

type Change =
  | { method: "put"; params: Note }
  | { method: "remove"; params: { id: string } }
  | { method: "send"; params: Submission };

/** Changes that the sentinel has not confirmed. They are idempotent, so they are resent after a reconnect. */
const outbox = sessionSignal<Change[]>("outbox", []);
const underWay = new Set<Change>();

/** What is being written in the composer. */
export const message = sessionSignal("message", blankNote(null));
/** The note being written about a place or changed in the queue, and where on the screen. */
export const editing = sessionSignal<{ note: Note; box: Box | null } | null>("editing", null);

export const queue = computed(() =>
  outbox.value.reduce((notes, { method, params }) => {
    if (method === "send") return notes.filter(({ id }) => !params.notes.some((note) => note.id === id));
    if (method === "remove") return notes.filter(({ id }) => id !== params.id);
    return notes.some(({ id }) => id === params.id)
      ? notes.map((note) => (note.id === params.id ? params : note))
      : notes.concat(params);
  }, forum.value?.queue ?? []),
);

/** Sent, but not yet confirmed to be on disk. */
export const submissions = computed(() =>
  outbox.value.flatMap(({ method, params }) =>
    method === "send" && !forum.value?.messages.some(({ id }) => id === params.id) ? params : [],
  ),
);

export function blankNote(anchor: Anchor | null): Note {
  return { id: crypto.randomUUID(), text: "", anchor, images: [] };
}

export function isBlank({ text, images }: Note): boolean {
  return text.trim() === "" && images.length === 0;
}

/** Starts a note. One that was being written joins the queue, and is not lost. */
export function edit(note: Note, box: Box | null): void {
  finishEditing();
  editing.value = { note, box };
}

export function finishEditing(): void {
  const note = editing.value?.note;
  editing.value = null;
  if (note && !isBlank(note)) put(note);
}

export function put(note: Note, delay = 0): void {
  record({ method: "put", params: note }, [note.id], delay);
}

export function remove(id: string): void {
  if (editing.value?.note.id === id) editing.value = null;
  record({ method: "remove", params: { id } }, [id]);
}

/** Sends exactly what the person sees: the queue, the open note and the composer's text. */
export function send(ends: boolean): void {
  const open = editing.value && !isBlank(editing.value.note) ? [editing.value.note] : [];
  const all = [...queue.value, ...open, ...(isBlank(message.value) ? [] : [message.value])];
  const notes = [...new Map(all.map((note) => [note.id, note])).values()];
  if (notes.length === 0 && !ends) return;
  record(
    { method: "send", params: { id: crypto.randomUUID(), notes, ends } },
    notes.map(({ id }) => id),
  );
  editing.value = null;
  message.value = blankNote(null);
}

let flushTimer: ReturnType<typeof setTimeout> | undefined;

function record(change: Change, replaces: string[], delay = 0): void {
  outbox.value = [
    ...outbox.value.filter(({ method, params }) => method !== "put" || !replaces.includes(params.id)),
    change,
  ];
  clearTimeout(flushTimer);
  if (delay > 0) flushTimer = setTimeout(flush, delay);
  else flush();
}

function flush(): void {
  for (const change of outbox.peek()) {
    if (underWay.has(change)) continue;
    underWay.add(change);
    const replace = (...others: Change[]): void => {
      outbox.value = outbox.value.flatMap((each) => (each === change ? others : each));
    };
    connection
      .call(change.method, change.params)
      .then(() => replace())
      .catch((error) => {
        if (isVxError(error, "offline")) return;
        showError(error);
        // Put the notes of a failed send back in this tab's queue, so that they are not lost.
        if (change.method === "send")
          replace(...change.params.notes.map((params): Change => ({ method: "put", params })));
        else if (change.method === "remove") replace();
      })
      .finally(() => underWay.delete(change));
  }
}

const look = (): void => void connection.call("look", null).catch(() => undefined);
addEventListener("focus", look);
effect(() => {
  if (connection.link.value !== "open") return;
  flush();
  look();
});
addEventListener("beforeunload", (event) => {
  flush();
  if (connection.link.value !== "open" && outbox.value.length > 0) event.preventDefault();
});
