import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { NOTE_LIMITS } from "../../base/note-limits.ts";
import type { Anchor } from "../../forum/forum.ts";
import type { FrameState, FromFrame, Marks, ToFrame } from "../frame/messages.ts";
import { isShortcut } from "../keys.ts";
import { showToast } from "../ui/chrome.tsx";
import { blankNote, edit, editing, frameFolder, put, queue, revealed, sessionSignal } from "./state.ts";

const savedState = sessionSignal<FrameState | undefined>("frame", undefined);
/** Typing in a form updates its answer at each key, but the answer is sent only once the typing pauses. */
const ANSWER_DELAY = 300;
/** A page whose own script never yields, or breaks vx's, is shown all the same after this long. */
const LOAD_TIMEOUT = 8000;

interface Props {
  name: string;
  version: string;
  changedLines: number[];
  isCommenting: boolean;
}

/** The reviewed page, in a sandbox. A new version loads behind the old one, and takes its place once it is ready. */
export function Frame({ name, version: latest, changedLines, isCommenting }: Props) {
  const stage = useRef<HTMLDivElement>(null);
  const returns = useSignal(0);
  const version = `${latest}-${returns.value}`;
  const shown = useSignal<string | undefined>(undefined);
  /** The file that the frame shows, since a link can lead to another in the folder. */
  const path = useSignal(name);
  const frames = (): HTMLIFrameElement[] => [...(stage.current?.querySelectorAll("iframe") ?? [])];
  const post = (message: ToFrame, targets = frames()): void => {
    for (const frame of targets) frame.contentWindow?.postMessage(message, "*");
  };

  const file = path.value === name ? undefined : path.value;
  const active = editing.value?.note.anchor ?? null;
  const marks: Marks = {
    pins: queue.value.flatMap(({ anchor }, index) =>
      anchor?.selector && anchor.file === file ? { number: index + 1, anchor } : [],
    ),
    active: active?.selector ? active : null,
    changedLines: file ? [] : changedLines,
    isCommenting,
  };
  useEffect(() => post({ type: "marks", marks }), [JSON.stringify(marks)]);
  useEffect(() => revealed.add((anchor) => post({ type: "reveal", anchor })), []);
  useLayoutEffect(() => {
    const enter = (event: KeyboardEvent): void => {
      const frame = frames().find((each) => each.matches(".shown:not([inert] *)"));
      if (!frame || !isShortcut(event) || (event.key !== "j" && event.key !== "k")) return;
      frame.focus();
      post({ type: "key", key: event.key }, [frame]);
    };
    addEventListener("keydown", enter);
    return () => removeEventListener("keydown", enter);
  }, []);

  const show = (frame: HTMLIFrameElement | undefined): void => {
    const hadFocus = frames().some((each) => each !== frame && each === document.activeElement);
    shown.value = frame?.dataset.version;
    if (hadFocus) setTimeout(() => frame?.focus());
  };
  useEffect(() => {
    const timer = setTimeout(() => show(frames().at(-1)), LOAD_TIMEOUT);
    return () => clearTimeout(timer);
  }, [version]);

  useLayoutEffect(() => {
    const onMessage = ({ source, data }: MessageEvent<FromFrame | undefined>): void => {
      const frame = frames().find(({ contentWindow }) => contentWindow === source);
      if (!frame || !data) return;
      if (data.type === "ready") {
        path.value = String(data.path).slice(0, NOTE_LIMITS.quote);
        post({ type: "restore", state: savedState.peek() }, [frame]);
        post({ type: "marks", marks }, [frame]);
      } else if (data.type === "restored") show(frame);
      else if (data.type === "state") savedState.value = data.state;
      else if (isPersonIn(frame)) act(data, frame, file);
    };
    addEventListener("message", onMessage);
    return () => removeEventListener("message", onMessage);
  });

  const versions = [...new Set([shown.value ?? version, version])];
  return (
    <div class="frames" ref={stage}>
      {versions.map((each) => (
        <iframe
          key={each}
          data-version={each}
          class={each === shown.value ? "shown" : "loading"}
          title={each === shown.value ? "Reviewed page" : "Loading"}
          sandbox="allow-scripts allow-forms"
          referrerpolicy="no-referrer"
          src={frameFolder.value + encodeURIComponent(name)}
        />
      ))}
      {file && (
        <button type="button" class="back" onClick={() => returns.value++}>
          Back to {name}
        </button>
      )}
    </div>
  );
}

/** One of the conversation's buttons is held down, and it may be Send. */
let isPressing = false;
for (const type of ["pointerdown", "pointerup", "pointercancel"] as const) {
  addEventListener(type, ({ buttons, target }) => {
    isPressing = buttons === 1 && target instanceof Element && target.closest(".conversation button") !== null;
  });
}

/**
 * Whether a message follows the person's own click or key in the frame, since the page's script can post at any time.
 * That script can also take the focus while Send is pressed, which would add words that the person has not seen.
 */
function isPersonIn(frame: HTMLIFrameElement): boolean {
  return !isPressing && document.activeElement === frame && navigator.userActivation?.isActive !== false;
}

function act(message: FromFrame, frame: HTMLIFrameElement, file: string | undefined): void {
  if (message.type === "pick") {
    const { left, top } = frame.getBoundingClientRect();
    const [x = 0, y = 0, bottom = 0] = [message.box?.left, message.box?.top, message.box?.bottom].map(
      (size) => Number(size) || 0,
    );
    const kind = message.anchor?.kind === "selection" ? "selection" : "element";
    edit(blankNote(toAnchor(kind, message.anchor, file)), { left: left + x, top: top + y, bottom: top + bottom });
  } else if (message.type === "answer") {
    const anchor = toAnchor("answer", message.anchor, file);
    const isSame = (other: Anchor | null): boolean =>
      other?.kind === "answer" && other.selector === anchor.selector && other.file === file;
    const note = queue.value.find((each) => isSame(each.anchor)) ?? blankNote(anchor);
    put({ ...note, anchor, text: String(message.text).slice(0, NOTE_LIMITS.length) }, ANSWER_DELAY);
  } else if (message.type === "link" && /^https?:\/\//.test(message.href)) {
    showToast({ text: "This link leaves the review.", href: String(message.href).slice(0, 2000) });
  }
}

function toAnchor(kind: Anchor["kind"], given: Partial<Anchor> | undefined, file: string | undefined): Anchor {
  const [line, endLine] = [given?.line, given?.endLine].map((number) =>
    Number.isSafeInteger(number) && Number(number) > 0 ? number : undefined,
  );
  const selector = String(given?.selector ?? "").slice(-NOTE_LIMITS.selector);
  return { kind, file, line, endLine, selector, quote: String(given?.quote ?? "").slice(0, NOTE_LIMITS.quote) };
}
