import { useSignal } from "@preact/signals";
import type { TaskView } from "../../protocol/tasks.ts";
import { act, acting, land, ship } from "./state.ts";

export function Review({ id, label }: { id: string; label: string }) {
  return (
    <a class="button" href={`review/${id}`} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
}

/** A button for irreversible actions, which needs a second press. */
export function Confirm(props: { label: string; question: string; kind?: string; onConfirm(): unknown }) {
  const isArmed = useSignal(false);
  const arm = (value: boolean): void => {
    isArmed.value = value;
  };
  return (
    <button
      type="button"
      class={isArmed.value ? "danger" : props.kind}
      onBlur={() => arm(false)}
      // Only for a mouse: a touch pointer leaves at the end of every tap, before its click.
      onPointerLeave={({ pointerType }) => pointerType === "mouse" && arm(false)}
      onClick={() => {
        if (isArmed.value) props.onConfirm();
        arm(!isArmed.value);
      }}
    >
      {isArmed.value ? props.question : props.label}
    </button>
  );
}

/** The Land and Ship buttons of a mission or a campaign, if its status allows them. */
export function Deliver({ id, status, isFull }: { id: string; status: string; isFull?: boolean }) {
  const onLand = () => land([id]);
  if (status === "shipped")
    return <Confirm label="Land" question="Merge its pull request?" kind="primary" onConfirm={onLand} />;
  if (status !== "done") return null;
  return (
    <>
      <button type="button" class="primary" onClick={onLand}>
        Land
      </button>
      {isFull && <Confirm label="Ship" question="Push, and open a pull request?" onConfirm={() => ship(id)} />}
    </>
  );
}

/** What can be done with a task in its present state. A row has room for the likeliest, and the drawer for all. */
export function Actions({ task, isFull }: { task: TaskView; isFull?: boolean }) {
  const { id, status, kind, owner } = task;
  const run =
    (method: string, more: object = {}) =>
    () =>
      act([id], method, { id, ...more });
  const isActive = status === "running" || status === "queued" || status === "blocked";
  const isTroubled = status === "failed" || status === "interrupted" || status === "unconfirmed";
  const isClosed = status === "landed" || status === "struck";
  const isReadable = kind === "mission" ? task.camp !== null : task.result !== null;
  const hasWork = kind === "mission" && (isTroubled || status === "done");
  return (
    <fieldset class="actions" disabled={acting.value.has(id)}>
      {isReadable && (isFull || status === "done" || status === "unconfirmed") && (
        <Review id={id} label={kind === "mission" ? "Review" : "Read"} />
      )}
      {isFull && isActive && (
        <button type="button" onClick={run("stop")}>
          Stop
        </button>
      )}
      {!owner && isTroubled && (
        <button type="button" onClick={run("redispatch", { fresh: false })}>
          Resume
        </button>
      )}
      {!owner && kind === "mission" && <Deliver id={id} status={status} isFull={isFull} />}
      {!owner && !isActive && !isClosed && (isFull || (status === "done" && kind === "scout")) && (
        <button
          type="button"
          title="Close the task, and give its camp back"
          onClick={run("strike", { discard: false })}
        >
          Strike
        </button>
      )}
      {!owner && isFull && hasWork && (
        <Confirm
          label="Discard"
          question="Discard its work?"
          kind="quiet"
          onConfirm={run("strike", { discard: true })}
        />
      )}
    </fieldset>
  );
}
