import { signal, useSignal } from "@preact/signals";
import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Anchor } from "../../forum/forum.ts";
import type { highlightLines, Token } from "../highlight.ts";
import { isShortcut, neighbour } from "../keys.ts";
import { Stat } from "../ui/chrome.tsx";
import { plural } from "../ui/format.ts";
import { Icon } from "../ui/icon.tsx";
import { anchorOfRows, type Listing, numberFor, type Row, totalOf } from "./listing.ts";
import { blankNote, edit, editing, queue, revealed } from "./state.ts";

/** Rows are built a block at a time, as they come near the window. Until then a block is one run of text, for Find. */
const BLOCK = 80;
const ROW_HEIGHT = 20;

const highlighter = signal<typeof highlightLines | undefined>(undefined);

export function Lines({ listings, isDiff }: { listings: Listing[]; isDiff: boolean }) {
  const root = useRef<HTMLDivElement>(null);
  const fileAt = (index: number): Element | null | undefined => root.current?.querySelector(`[data-file="${index}"]`);
  useEffect(() => {
    void import("../highlight.ts").then((loaded) => {
      highlighter.value = loaded.highlightLines;
    });
  }, []);
  useEffect(
    () =>
      revealed.add((anchor) => {
        const index = listings.findIndex(({ file }) => file === anchor.file);
        const row = listings[index]?.rows.findIndex((each) => numberFor(anchor, each) === anchor.line) ?? -1;
        const file = fileAt(index);
        const scroll = (): void =>
          (
            file?.querySelector(`[data-row="${row}"]`) ??
            file?.querySelectorAll(".block")[Math.floor(row / BLOCK)] ??
            file
          )?.scrollIntoView({ block: "center" });
        scroll();
        // Its rows are built once its block is in sight.
        setTimeout(scroll, 100);
      }),
    [listings],
  );
  useLayoutEffect(() => {
    const step = (event: KeyboardEvent): void => {
      const isOnLine = document.activeElement?.matches(".gutter");
      const by = { j: 1, k: -1, ...(isOnLine && { ArrowDown: 1, ArrowUp: -1 }) }[event.key];
      if (!isShortcut(event) || !root.current?.offsetParent) return;
      if (event.key === "c" && isOnLine) (document.activeElement as HTMLElement).click();
      else if (by) {
        const gutters = [...root.current.querySelectorAll<HTMLElement>("button.gutter")];
        const top = root.current.getBoundingClientRect().top + (isDiff ? 2 * ROW_HEIGHT : 0);
        (isOnLine
          ? neighbour(gutters, document.activeElement as HTMLElement, by)
          : gutters.find((each) => each.getBoundingClientRect().top >= top)
        )?.focus();
      } else return;
      event.preventDefault();
    };
    addEventListener("keydown", step);
    return () => removeEventListener("keydown", step);
  }, []);

  return (
    <div class={isDiff ? "lines diff" : "lines"} ref={root}>
      {listings.length > 1 && (
        <details class="card file-list" open={listings.length <= 12}>
          <summary>
            <Icon name="chevron" />
            <b>{plural(listings.length, "file")} changed</b>
            <Stat {...totalOf(listings)} />
          </summary>
          {listings.map((listing, index) => (
            <button type="button" key={index} onClick={() => fileAt(index)?.scrollIntoView()}>
              <FileName listing={listing} />
            </button>
          ))}
        </details>
      )}
      {listings.map((listing, index) => (
        <details class="card file" key={`${listing.name} ${listing.remark}`} data-file={index} open>
          <summary hidden={!isDiff}>
            <Icon name="chevron" />
            <FileName listing={listing} />
          </summary>
          {Array.from({ length: Math.ceil(listing.rows.length / BLOCK) }, (_, block) => (
            <Block key={block} listing={listing} start={block * BLOCK} isFirst={index + block === 0} />
          ))}
        </details>
      ))}
    </div>
  );
}

function FileName({ listing }: { listing: Listing }) {
  const cut = listing.name.lastIndexOf("/") + 1;
  return (
    <>
      <span class="file-name">
        <span>{listing.name.slice(0, cut)}</span>
        {listing.name.slice(cut)}
      </span>
      {listing.remark && <span class="badge">{listing.remark}</span>}
      <Stat {...listing} />
    </>
  );
}

function Block({ listing, start, isFirst }: { listing: Listing; start: number; isFirst: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const isNear = useSignal(isFirst);
  const rows = useMemo(() => listing.rows.slice(start, start + BLOCK), [listing, start]);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        if (entries.some(({ isIntersecting }) => isIntersecting)) isNear.value = true;
      },
      { root: element.current?.closest(".lines"), rootMargin: "1200px 0px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div class="block" ref={element}>
      {isNear.value ? (
        <Rows listing={listing} rows={rows} start={start} />
      ) : (
        <pre style={{ height: `${rows.length * ROW_HEIGHT}px` }}>{rows.map(({ text }) => text).join("\n")}</pre>
      )}
    </div>
  );
}

function Rows({ listing, rows, start }: { listing: Listing; rows: Row[]; start: number }) {
  const highlight = highlighter.value;
  const tokens = useMemo(() => {
    const found = new Map<Row, Token[] | undefined>();
    for (const other of rows.some(({ kind }) => kind === "removed") ? ["added", "removed"] : ["removed"]) {
      const side = rows.filter(({ kind }) => kind !== other && kind !== "hunk");
      const lines = highlight?.(
        side.map(({ text }) => text),
        listing.name.split(/[./]/).at(-1) ?? "",
      );
      for (const [index, row] of side.entries()) found.set(row, lines?.[index]);
    }
    return found;
  }, [highlight, rows]);
  const notes = queue.value
    .map((note, index) => ({ note, number: index + 1 }))
    .filter(({ note }) => note.anchor?.file === listing.file);
  const active = editing.value?.note.anchor;
  const covers = (anchor: Anchor | null | undefined, row: Row): boolean => {
    const number = anchor && anchor.file === listing.file ? numberFor(anchor, row) : undefined;
    return number !== undefined && number >= (anchor?.line ?? Infinity) && number <= (anchor?.endLine ?? 0);
  };

  return rows.map((row, index) => {
    if (row.kind === "hunk") {
      return (
        <div class="line hunk" key={index}>
          {row.text}
        </div>
      );
    }
    const at = start + index;
    return (
      <Fragment key={index}>
        {/* biome-ignore lint/a11y: the gutter's button is the way for the keyboard. */}
        <div
          class={`line ${row.kind}${covers(active, row) ? " active" : ""}`}
          data-row={at}
          onClick={(event) => comment(listing, at, event)}
          onPointerUp={(event) => commentOnSelection(listing, event)}
        >
          <button
            type="button"
            class="gutter"
            tabIndex={at <= 1 ? 0 : -1}
            aria-label={`Comment on ${row.after ? "line" : "removed line"} ${row.after ?? row.before}`}
            data-before={row.before}
            data-after={row.after}
          />
          <code>
            {tokens.get(row)?.map(({ text, kind }, token) => (
              <span key={token} class={kind}>
                {text}
              </span>
            )) ?? row.text}
          </code>
        </div>
        {notes
          .filter(({ note: { anchor } }) => anchor?.endLine && numberFor(anchor, row) === anchor.endLine)
          .map(({ note, number }) => (
            <button
              type="button"
              class="line-note"
              key={note.id}
              onClick={({ currentTarget }) => edit(note, currentTarget.getBoundingClientRect().toJSON())}
            >
              <span class="pin">{number}</span>
              <span class="plain">{note.text || plural(note.images.length, "image")}</span>
            </button>
          ))}
      </Fragment>
    );
  });
}

/** Starts a note on a line. With Shift, extends the open note's range to that line. */
function comment(listing: Listing, index: number, event: MouseEvent & { currentTarget: HTMLElement }): void {
  const isOnGutter = event.target instanceof Element && event.target.matches(".gutter");
  if (!isOnGutter && (event.detail > 1 || !getSelection()?.isCollapsed || hasSelected)) return;
  const open = editing.value?.note;
  const from =
    event.shiftKey && open?.anchor && open.anchor.file === listing.file
      ? listing.rows.findIndex((row) => open.anchor && numberFor(open.anchor, row) === open.anchor.line)
      : -1;
  const span = from < 0 ? [index] : [from, index];
  const anchor = anchorOfRows(listing, listing.rows.slice(Math.min(...span), Math.max(...span) + 1));
  if (!anchor) return;
  if (open && from >= 0) editing.value = { note: { ...open, anchor }, box: boxOf(event.currentTarget) };
  else edit(blankNote(anchor), boxOf(event.currentTarget));
}

/** Opening the note clears the selection, and the click that ends a drag must not replace that note. */
let hasSelected = false;

function commentOnSelection(listing: Listing, event: PointerEvent & { currentTarget: HTMLElement }): void {
  const selection = getSelection();
  const text = selection?.toString() ?? "";
  hasSelected = text.trim() !== "" && !event.shiftKey;
  const rows = [selection?.anchorNode, selection?.focusNode].map((node) =>
    (node instanceof Element ? node : node?.parentElement)?.closest<HTMLElement>("[data-row]"),
  );
  if (!hasSelected || rows.some((row) => row?.closest(".file") !== event.currentTarget.closest(".file"))) return;
  const span = rows.map((row) => Number(row?.dataset.row));
  const anchor = anchorOfRows(listing, listing.rows.slice(Math.min(...span), Math.max(...span) + 1), text);
  if (anchor) edit(blankNote(anchor), boxOf(event.currentTarget));
}

function boxOf(row: HTMLElement): DOMRect {
  return (row.querySelector("code") ?? row).getBoundingClientRect().toJSON();
}
