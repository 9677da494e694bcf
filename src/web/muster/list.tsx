import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { TaskView } from "../../protocol/tasks.ts";
import { Stat, Status } from "../ui/chrome.tsx";
import { age, spent } from "../ui/format.ts";
import { Actions } from "./actions.tsx";
import { acting, open } from "./state.ts";

export function Section(props: {
  title: string;
  count?: number;
  action?: ComponentChildren;
  children: ComponentChildren;
}) {
  if (props.count === 0) return null;
  return (
    <section aria-label={props.title}>
      <header class="section-head">
        <h2>{props.title}</h2>
        {props.count !== undefined && <span class="count">{props.count}</span>}
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

/** The first few of a list, and a button for more. A thousand rows would help nobody, and the filter finds any. */
export function ShowMore<Item>({
  items,
  first,
  render,
}: {
  items: Item[];
  first: number;
  render(item: Item): ComponentChildren;
}) {
  const limit = useSignal(first);
  const hidden = items.length - limit.value;
  return (
    <>
      {items.slice(0, limit.value).map(render)}
      {hidden > 0 && (
        <button
          type="button"
          class="more"
          onClick={() => {
            limit.value += 100;
          }}
        >
          Show {hidden > 100 ? `100 of ${hidden}` : hidden} more
        </button>
      )}
    </>
  );
}

export function TaskList({ tasks, first = 20 }: { tasks: TaskView[]; first?: number }) {
  if (tasks.length === 0) return null;
  return (
    <div class="card rows">
      <ShowMore items={tasks} first={first} render={(task) => <Row key={task.id} task={task} />} />
    </div>
  );
}

function Row({ task }: { task: TaskView }) {
  const { id, status, work } = task;
  const detail =
    acting.value.get(id) ??
    task.reason ??
    task.activity ??
    (status === "done" ? task.result?.replace(/^#+ .*\n+(?=\S)|\*\*|`/gm, "") : null);
  return (
    <div class={`row status-${status}`} data-task={id} data-status={status}>
      <span class="dot" />
      <button type="button" class="row-main" data-row onClick={() => open(id)}>
        <span class="row-title">
          <b>{task.title}</b>
          {status !== "running" && status !== "done" && status !== "queued" && <Status status={status} />}
        </span>
        <span class={status === "running" ? "row-detail code" : "row-detail"}>
          {detail ?? (status === "queued" ? "Waiting for its turn" : "Working")}
        </span>
      </button>
      <span class="row-facts">
        <span>
          {work && work.files > 0 && status !== "running" ? (
            <Stat {...work} />
          ) : (
            [task.role, task.model?.split("/").at(-1)].filter(Boolean).join(" · ")
          )}
        </span>
        <span>{[spent(task.usage), age(task.changedAt)].filter(Boolean).join(" · ")}</span>
      </span>
      <Actions task={task} />
    </div>
  );
}
