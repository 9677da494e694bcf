import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { VxError } from "../../base/error.ts";
import { checkImageSize, NOTE_LIMITS } from "../../base/note-limits.ts";
import type { Anchor, Note } from "../../forum/forum.ts";
import { showError } from "../ui/chrome.tsx";
import { MOD } from "../ui/format.ts";
import { IconButton } from "../ui/icon.tsx";
import { editing, finishEditing, isBlank, message, put, queue, revealed } from "./state.ts";

export function AnchorButton({ anchor }: { anchor: Anchor }) {
  const { kind, file, line, endLine, quote } = anchor;
  const lines = line && `${line}${endLine && endLine !== line ? `–${endLine}` : ""}`;
  const name = file?.split("/").at(-1);
  const label = kind === "answer" ? "Answer" : name ? [name, lines].filter(Boolean).join(":") : lines && `L${lines}`;
  return (
    <button type="button" class="place" title={file ?? "Show this place"} onClick={() => revealed.emit(anchor)}>
      {label && <span class="place-line">{label}</span>}
      <span class={kind === "line" ? "place-quote code" : "place-quote"}>{quote}</span>
    </button>
  );
}

export function NoteBody({ note }: { note: Note }) {
  return (
    <div class="note">
      {note.anchor && <AnchorButton anchor={note.anchor} />}
      {note.text && <p class="plain">{note.text}</p>}
      <Images names={note.images} />
    </div>
  );
}

function Images({ names, onRemove }: { names: string[]; onRemove?(name: string): void }) {
  if (names.length === 0) return null;
  return (
    <div class="thumbnails">
      {names.map((name) => (
        <span key={name}>
          <a href={`images/${name}`} target="_blank" rel="noreferrer">
            <img src={`images/${name}`} alt="Attachment" />
          </a>
          {onRemove && <IconButton name="close" label="Remove the image" onClick={() => onRemove(name)} />}
        </span>
      ))}
    </div>
  );
}

interface NoteInputProps {
  note: Note;
  label: string;
  hint?: string;
  hasFocus?: boolean;
  onChange(note: Note): void;
  onSubmit(event: KeyboardEvent): void;
  children: ComponentChildren;
}

/** A text box that takes pasted, dropped or chosen images. Its children are its buttons. */
export function NoteInput({ note, label, hint, hasFocus, onChange, onSubmit, children }: NoteInputProps) {
  const box = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const uploads = useSignal(0);
  useLayoutEffect(() => {
    if (hasFocus) box.current?.focus();
  }, [hasFocus, note.id]);

  const take = (files: FileList | null | undefined, event?: Event): void => {
    if (!files?.length) return;
    event?.preventDefault();
    for (const file of files) {
      uploads.value++;
      attach(note, file)
        .catch(showError)
        .finally(() => uploads.value--);
    }
  };
  const paste = (event: ClipboardEvent & { currentTarget: HTMLTextAreaElement }): void => {
    const { clipboardData, currentTarget } = event;
    const text = clipboardData?.getData("text/plain") ?? "";
    // Word processors and spreadsheets copy a picture of their text along with it.
    if (!text || !clipboardData?.types.includes("text/html")) take(clipboardData?.files, event);
    const room = NOTE_LIMITS.length - note.text.length + currentTarget.selectionEnd - currentTarget.selectionStart;
    if (text.length <= room) return;
    // The browser would cut off its end, and say nothing.
    event.preventDefault();
    showError(
      new VxError("too_large", `A comment takes ${NOTE_LIMITS.length.toLocaleString("en-US")} characters at most.`, {
        hint: "Save the text in a file, and name that.",
      }),
    );
  };
  return (
    <div class="writer">
      <textarea
        ref={box}
        aria-label={label}
        placeholder={hint ? `${label}, ${hint}…` : `${label}…`}
        maxLength={NOTE_LIMITS.length}
        value={note.text}
        onInput={({ currentTarget }) => onChange({ ...note, text: currentTarget.value })}
        onPaste={paste}
        onDrop={(event) => take(event.dataTransfer?.files, event)}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.metaKey || event.ctrlKey) && uploads.value === 0 && onSubmit(event)
        }
      />
      <Images
        names={note.images}
        onRemove={(name) => onChange({ ...note, images: note.images.filter((each) => each !== name) })}
      />
      <fieldset class="writer-bar" disabled={uploads.value > 0}>
        <IconButton name="image" label="Attach an image" onClick={() => chooser.current?.click()} />
        <input
          ref={chooser}
          type="file"
          accept="image/png,image/jpeg,image/gif,image/webp"
          multiple
          hidden
          onChange={({ currentTarget }) => take(currentTarget.files)}
        />
        {children}
      </fieldset>
    </div>
  );
}

/** The note may have moved on to the queue by the time that its image is stored. */
async function attach(note: Note, file: File): Promise<void> {
  checkImageSize(file.size);
  const { name, error } = await (await fetch("images/", { method: "POST", body: file })).json();
  if (error) throw new VxError(error.code, error.message, error);
  const add = (to: Note): Note => {
    const images = [...new Set([...to.images, name])];
    if (images.length <= NOTE_LIMITS.images) return { ...to, images };
    throw new VxError("too_large", `A comment takes ${NOTE_LIMITS.images} images at most.`, {
      hint: "Put the rest in another.",
    });
  };
  const open = editing.value;
  if (open?.note.id === note.id) editing.value = { ...open, note: add(open.note) };
  else if (message.value.id === note.id) message.value = add(message.value);
  else put(add(queue.value.find(({ id }) => id === note.id) ?? { ...note, text: "" }));
}

const EDITOR = { width: 380, height: 190, margin: 12 };

/** The note that is being written: beside its place on the page, or in its place in the queue. */
export function Editor() {
  const opener = useRef(document.activeElement);
  useLayoutEffect(() => () => (opener.current as HTMLElement | null)?.focus({ preventScroll: true }), []);
  const open = editing.value;
  if (!open) return null;
  const { note, box } = open;
  const cancel = (): void => {
    editing.value = null;
  };
  const { width, height, margin } = EDITOR;
  const left = box && `clamp(${margin}px, ${box.left}px, 100vw - ${width + margin}px)`;
  const fitsBelow = box && box.bottom + height < innerHeight;
  const side =
    box &&
    (fitsBelow
      ? { top: `${Math.max(56, box.bottom + 8)}px` }
      : { bottom: `${Math.min(Math.max(margin, innerHeight - box.top + 8), innerHeight - height)}px` });
  return (
    <div
      class={box ? "editor floating" : "editor"}
      role="dialog"
      aria-label="Comment"
      style={box ? { left, ...side } : undefined}
      onKeyDown={({ key }) => key === "Escape" && finishEditing()}
    >
      {note.anchor && <AnchorButton anchor={note.anchor} />}
      <NoteInput
        note={note}
        label="Write a comment"
        hasFocus
        onChange={(next) => {
          editing.value = { box, note: next };
        }}
        onSubmit={finishEditing}
      >
        <button type="button" class="quiet" onClick={cancel}>
          Cancel
        </button>
        <button type="button" class="primary" title={`${MOD}+Enter`} disabled={isBlank(note)} onClick={finishEditing}>
          {box ? "Add comment" : "Save"}
        </button>
      </NoteInput>
    </div>
  );
}
