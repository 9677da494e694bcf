import { useSignal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import type { Board, BoardCampaign } from "../../protocol/pages.ts";
import type { TaskView } from "../../protocol/tasks.ts";
import { InlineCode } from "../ui/chrome.tsx";
import { age } from "../ui/format.ts";
import { visible } from "../visible.ts";
import { Review } from "./actions.tsx";
import { act, acting, open } from "./state.ts";

const LABELS: Record<string, string> = {
  decision: "question",
  environment: "waiting",
  model: "waiting",
  soldier: "question",
};
/** These take only their own options, and so get no text box. */
const CLOSED_KINDS = ["permission", "environment", "model", "stopped"];

export function TaskQuestion({ task, isBare }: { task: TaskView; isBare?: boolean }) {
  const { id, question } = task;
  if (!question) return null;
  const { kind, text, options } = question;
  const decide = (answer: string | null) => act([id], "decide", { id, answer, asked: text });
  return (
    <Question
      id={id}
      label={LABELS[kind] ?? kind}
      source={
        !isBare && (
          <button type="button" class="link" data-row onClick={() => open(id)}>
            {task.title}
          </button>
        )
      }
      since={task.changedAt}
      options={kind === "permission" ? ["allow", "deny"] : options}
      placeholder={
        CLOSED_KINDS.includes(kind) ? undefined : kind === "budget" ? "Or a new limit" : "Answer in your own words"
      }
      onAnswer={decide}
      extra={
        (kind === "question" || kind === "decision") && (
          <button
            type="button"
            class="quiet"
            title="The soldier goes on by its own judgement"
            onClick={() => decide(null)}
          >
            Dismiss
          </button>
        )
      }
    >
      {kind === "permission" ? <pre>{visible(text)}</pre> : <Words text={text} />}
    </Question>
  );
}

export function PendingQuestion({ item }: { item: Board["pending"][number] }) {
  const { id } = item;
  return (
    <Question
      id={id}
      label="pending"
      source={
        <span tabIndex={-1} data-row>
          From the commander
        </span>
      }
      since={item.createdAt}
      options={item.options}
      recommended={item.recommended}
      placeholder="Answer in your own words"
      onAnswer={(answer) => act([id], "answer", { id, answer })}
    >
      <Words text={item.text} />
    </Question>
  );
}

export function CampaignQuestion({ campaign: { id, title, question, graph } }: { campaign: BoardCampaign }) {
  if (!question) return null;
  const { kind, text, quoted, options } = question;
  const prefix = { gate: "modify: ", stuck: "retry: " }[kind] ?? "";
  const placeholder = { gate: "Or say what to change", stuck: "Or retry with advice", budget: "Or a new limit" }[kind];
  return (
    <Question
      id={id}
      label={LABELS[kind] ?? kind}
      source={
        <span tabIndex={-1} data-row>
          {title}
        </span>
      }
      options={options.filter((option) => option !== "modify")}
      placeholder={CLOSED_KINDS.includes(kind) ? undefined : (placeholder ?? "Answer in your own words")}
      onAnswer={(answer, isOwn) => act([id], "decide", { id, answer: isOwn ? prefix + answer : answer, asked: text })}
      extra={kind === "gate" && <Review id={id} label="Read the plan" />}
    >
      <Words text={text} />
      {kind === "gate" && (
        <table class="checks">
          <tbody>
            {graph.map((item) => (
              <tr key={item.id}>
                <td>{item.title}</td>
                <td>
                  <code>{visible(item.check)}</code>{" "}
                  {item.needsApproval && <span class="badge status-blocked">needs approval</span>}
                </td>
                <td>{item.model}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {quoted && <blockquote class="plain">{visible(quoted)}</blockquote>}
    </Question>
  );
}

function Words({ text }: { text: string }) {
  return (
    <p class="plain">
      <InlineCode text={text} />
    </p>
  );
}

interface Props {
  id: string;
  label: string;
  source: ComponentChildren;
  since?: number | string;
  options: string[];
  /** An option's number, from 1. */
  recommended?: number | null;
  placeholder: string | undefined;
  extra?: ComponentChildren;
  onAnswer(answer: string, isOwn: boolean): unknown;
  children: ComponentChildren;
}

function Question({ id, label, source, since, options, recommended, placeholder, extra, onAnswer, children }: Props) {
  const own = useSignal("");
  return (
    <form
      class="card question"
      onSubmit={(event) => {
        event.preventDefault();
        if (own.value.trim()) onAnswer(own.value, true);
      }}
    >
      <header>
        <span class="badge status-blocked">{label}</span>
        {source}
        {since && <time>{age(since)}</time>}
      </header>
      <div class="question-text">{children}</div>
      <fieldset disabled={acting.value.has(id)}>
        {options.map((option, index) => (
          <button
            type="button"
            key={option}
            class={index + 1 === recommended ? "option primary" : "option"}
            title={index + 1 === recommended ? "Recommended" : undefined}
            onClick={() => onAnswer(option, false)}
          >
            {/^[a-z]+$/.test(option) && label !== "question" && label !== "pending"
              ? option.charAt(0).toUpperCase() + option.slice(1)
              : option}
          </button>
        ))}
        {placeholder && (
          <span class="own-answer">
            <input
              aria-label={placeholder}
              placeholder={`${placeholder}…`}
              value={own.value}
              onInput={({ currentTarget }) => {
                own.value = currentTarget.value;
              }}
            />
            {own.value.trim() && (
              <button type="submit" class="primary">
                Answer
              </button>
            )}
          </span>
        )}
        {extra}
      </fieldset>
    </form>
  );
}
