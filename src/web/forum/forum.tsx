import { useSignal } from "@preact/signals";
import { useEffect, useMemo } from "preact/hooks";
import type { Content, ForumView, GraphItem } from "../../protocol/pages.ts";
import { ConnectionBanner, Empty, InlineCode, Stat, Status, Toasts, TopBar } from "../ui/chrome.tsx";
import { plural } from "../ui/format.ts";
import { Graph } from "../ui/graph.tsx";
import { Icon } from "../ui/icon.tsx";
import { Conversation } from "./conversation.tsx";
import { Frame } from "./frame.tsx";
import { Lines } from "./lines.tsx";
import { listDiff, listText, totalOf } from "./listing.ts";
import { Editor } from "./note.tsx";
import { blankNote, connection, content, forum as current, edit, editing } from "./state.ts";

export function Forum() {
  const forum = current.value;
  useEffect(() => {
    document.title = `${forum?.title ?? "Review"} · vx forum`;
  }, [forum?.title]);
  const { kind, name = "" } = forum?.subject ?? {};
  return (
    <div class="app forum">
      <TopBar page="Forum">
        <h1>{forum?.title}</h1>
        {forum?.status && <Status status={forum.status} />}
        <span class="context" title={name}>
          {kind === "file" ? name.split("/").slice(-3, -1).join("/") : kind && `${kind} ${name}`}
        </span>
      </TopBar>
      <ConnectionBanner
        link={connection.link.value}
        command={`vx forum ${kind === "file" ? forum?.title : name || "<file>"}`}
      />
      {forum && (
        <div class="split">
          <main class="stage">{content.value && <Stage forum={forum} content={content.value} />}</main>
          <Conversation forum={forum} />
        </div>
      )}
      {editing.value?.box && <Editor key={editing.value.note.id} />}
      <Toasts />
    </div>
  );
}

function Stage({ forum, content }: { forum: ForumView; content: Content }) {
  if (!("problem" in content)) return <Review forum={forum} content={content} />;
  const { code, message, hint } = content.problem;
  const isAwaited = code === "no_report";
  return (
    <Empty
      icon={isAwaited ? "file" : "alert"}
      title={isAwaited ? "Nothing to read yet" : "This cannot be shown"}
      isBad={!isAwaited}
    >
      {message} <InlineCode text={hint} />
    </Empty>
  );
}

function Review({ forum, content }: { forum: ForumView; content: Exclude<Content, { problem: unknown }> }) {
  const { format, name, text, version } = content;
  const wantsChanges = useSignal(false);
  const isCommenting = useSignal(true);
  const isDiff = format === "diff";
  const isFramed = format === "html" || format === "markdown";
  const changes = useMemo(() => listDiff(content.changes ?? "", !isDiff), [content.changes]);
  const changedLines = useMemo(
    () => changes.flatMap(({ rows }) => rows.flatMap((row) => (row.kind === "added" && row.after) || [])),
    [changes],
  );
  const listings = useMemo(
    () => (isDiff ? listDiff(text, false) : isFramed || !text.trim() ? [] : [listText(name, text, changedLines)]),
    [format, text, changedLines],
  );
  const showsChanges = wantsChanges.value && changes.length > 0;
  const choose = (setting: typeof wantsChanges, value: boolean) => ({
    type: "button" as const,
    "aria-pressed": (setting === wantsChanges ? showsChanges : setting.value) === value,
    onClick: () => {
      setting.value = value;
    },
  });

  return (
    <>
      {(changes.length > 0 || format === "html") && (
        <nav class="toolbar" aria-label="View">
          {changes.length > 0 && (
            <div class="segments">
              <button {...choose(wantsChanges, false)}>{isDiff ? "Whole diff" : "Page"}</button>
              <button {...choose(wantsChanges, true)}>
                Since round {forum.rounds} <Stat {...totalOf(changes)} />
              </button>
            </div>
          )}
          {format === "html" && !showsChanges && (
            <div class="segments tools">
              <button {...choose(isCommenting, true)} title="A click comments. Hold Alt to comment on a control.">
                <Icon name="comment" /> Comment
              </button>
              <button {...choose(isCommenting, false)} title="A click goes to the page.">
                <Icon name="pointer" /> Browse
              </button>
            </div>
          )}
        </nav>
      )}
      {forum.graph.length > 0 && <Plan items={forum.graph} />}
      <div class="panes">
        <div class="pane" inert={showsChanges}>
          {isFramed ? (
            <Frame name={name} version={version} changedLines={changedLines} isCommenting={isCommenting.value} />
          ) : listings.length > 0 ? (
            <Lines listings={listings} isDiff={isDiff} />
          ) : (
            <Empty icon="file" title={isDiff ? "No changes yet" : "Nothing is written yet"}>
              This page follows the {isDiff ? "soldier's work" : "file"}, so there is no need to reload it.
            </Empty>
          )}
        </div>
        {showsChanges && (
          <div class="pane">
            <Lines listings={changes} isDiff />
          </div>
        )}
      </div>
    </>
  );
}

function Plan({ items }: { items: GraphItem[] }) {
  return (
    <details class="plan" open>
      <summary>
        <Icon name="chevron" />
        <b>{plural(items.length, "item")}</b> in {plural(new Set(items.map(({ wave }) => wave)).size, "wave")}
      </summary>
      <Graph
        items={items}
        onPick={({ id, title }, element) =>
          edit(blankNote({ kind: "element", file: id, quote: title }), element.getBoundingClientRect().toJSON())
        }
      />
    </details>
  );
}
