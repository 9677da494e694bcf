import { useSignal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { LogLine, TaskDetail, TaskView } from "../../protocol/tasks.ts";
import { InlineCode, Stat, Status, Toasts } from "../ui/chrome.tsx";
import { clockTime, plural, spent } from "../ui/format.ts";
import { IconButton } from "../ui/icon.tsx";
import { ModelText } from "../ui/model-text.tsx";
import { Actions } from "./actions.tsx";
import { TaskQuestion } from "./question.tsx";
import { act, acting, connection, open, tasks } from "./state.ts";

const SHOWN_LINES = 500;

/** One task: its facts, its log as it grows, and all that can be done with it. */
export function Drawer({ id }: { id: string }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const detail = useSignal<TaskDetail | undefined>(undefined);
  const task = tasks.value.get(id) ?? detail.value;
  const isLinked = connection.link.value === "open";
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    connection.call<TaskDetail>("task", { id, watch: false }).then(
      (whole) => {
        detail.value = whole;
      },
      () => undefined,
    );
  }, [task?.changedAt, isLinked]);

  const close = (): void => dialog.current?.close();
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape closes a dialog too.
    <dialog
      class="drawer"
      ref={dialog}
      aria-label={task?.title}
      onClose={() => open(undefined)}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <div class="drawer-body">
        <header>
          <h2>{task?.title}</h2>
          {task && <Status status={task.status} />}
          <IconButton name="close" label="Close" onClick={close} />
        </header>
        {task && (
          <>
            <div class="drawer-top">
              <Facts task={task} />
              {task.reason && (
                <p class="trouble plain">
                  <InlineCode text={task.reason} />
                </p>
              )}
              <TaskQuestion task={task} isBare />
              <Actions task={task} isFull />
              {acting.value.get(id) && (
                <p class="row-detail" role="status">
                  {acting.value.get(id)}
                </p>
              )}
            </div>
            <Log id={id} turn={`${task.status} ${isLinked}`} prompt={detail.value?.prompt} />
            {!["landed", "struck", "blocked"].includes(task.status) && <FollowUp id={id} />}
          </>
        )}
      </div>
      <Toasts />
    </dialog>
  );
}

function Facts({ task }: { task: TaskView }) {
  const { work } = task;
  const facts = {
    [task.kind === "scout" ? "Scout" : "Mission"]: <code>{task.id}</code>,
    Role: task.role,
    Model: [task.harness, task.model].filter(Boolean).join(":"),
    Spent: spent(task.usage),
    Branch: task.camp && <code>{task.camp.branch}</code>,
    Work: work && work.commits > 0 && (
      <>
        {plural(work.commits, "commit")} <Stat {...work} />
      </>
    ),
    "Kept as": task.rescueRef && <code>{task.rescueRef}</code>,
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** Following a log ends when its task settles, so it starts again whenever `turn` changes. */
function Log({ id, turn, prompt }: { id: string; turn: string; prompt: string | undefined }) {
  const element = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const lines = useSignal<LogLine[]>([]);
  useEffect(() => {
    const stop = new AbortController();
    const all: LogLine[] = [];
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onEvent = (line: LogLine): void => {
      all.push(line);
      timer ??= setTimeout(() => {
        timer = undefined;
        lines.value = all.slice(-SHOWN_LINES);
      }, 30);
    };
    connection
      .call("logs", { id, follow: true }, { onEvent, signal: stop.signal })
      .catch((error) => onEvent({ at: Date.now(), kind: "error", text: error.message }));
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [turn]);
  useLayoutEffect(() => {
    if (isAtEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  });

  const shown: LogLine[] = lines.value.length === 0 && prompt ? [{ at: 0, kind: "prompt", text: prompt }] : lines.value;
  return (
    <div
      class="task-log"
      role="log"
      ref={element}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = scrollHeight - scrollTop - clientHeight < 40;
      }}
    >
      {shown.length === SHOWN_LINES && (
        <p class="log-line note">
          <InlineCode text={`Earlier lines: \`vx logs ${id}\``} />
        </p>
      )}
      {shown.map(({ at, kind, text }, index) => (
        <div class={`log-line ${kind}`} key={index}>
          <time>{at > 0 && clockTime(at)}</time>
          {kind === "text" ? <ModelText text={text} /> : <div class="plain">{text}</div>}
        </div>
      ))}
    </div>
  );
}

function FollowUp({ id }: { id: string }) {
  const text = useSignal("");
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (acting.value.has(id)) return;
    if (await act([id], "prompt", { id, text: text.value })) text.value = "";
  };
  return (
    <form class="follow-up" onSubmit={submit}>
      <input
        aria-label="Follow-up"
        placeholder="Send the soldier a follow-up…"
        value={text.value}
        onInput={({ currentTarget }) => {
          text.value = currentTarget.value;
        }}
      />
      <button type="submit" class="primary" disabled={!text.value.trim() || acting.value.has(id)}>
        Send
      </button>
    </form>
  );
}
