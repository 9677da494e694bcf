import type { ComponentChildren } from "preact";
import type { Board } from "../../protocol/pages.ts";
import { InlineCode } from "../ui/chrome.tsx";
import { age, compact, dollars, spent } from "../ui/format.ts";
import { Section, ShowMore } from "./list.tsx";
import { filtered, open, sections, tasks } from "./state.ts";

/** The side column: information that needs no action. */
export function Side({ board }: { board: Board }) {
  const titleOf = (id: string): string =>
    tasks.value.get(id)?.title ?? board.campaigns.find((each) => each.id === id)?.title ?? id;
  return (
    <aside class="side">
      <Section title="Spending">
        <Spending board={board} />
      </Section>
      <Notices
        title="Merge queue"
        items={board.mergeQueue}
        render={({ id, step }) => <Notice key={id} status="running" title={titleOf(id)} detail={step} />}
      />
      <Notices
        title="Pull requests"
        items={board.pullRequests}
        render={({ id, url, summary, tone }) => (
          <Notice
            key={id}
            status={{ ok: "done", waiting: "shipped", bad: "failed" }[tone]}
            title={tasks.value.has(id) ? <Opener id={id} title={titleOf(id)} /> : titleOf(id)}
            href={url?.match(/^https?:\/\/.*/)?.[0]}
            detail={summary}
          />
        )}
      />
      <Notices
        title="Held wakes"
        items={board.heldWakes}
        render={({ id, headline, reason, createdAt }) => (
          <Notice key={id} status="blocked" title={headline} detail={`${reason} · ${age(createdAt)}`} />
        )}
      />
      <Notices
        title="Finished"
        items={filtered(sections.value.finished)}
        render={({ id, title, status, usage, changedAt }) => (
          <Notice
            key={id}
            status={status}
            title={<Opener id={id} title={title} />}
            detail={[status === "landed" ? "Landed" : "Struck", spent(usage), age(changedAt)]
              .filter(Boolean)
              .join(" · ")}
          />
        )}
      />
      <p class="keys">
        <kbd>j</kbd> <kbd>k</kbd> move · <kbd>Enter</kbd> open · <kbd>/</kbd> filter
      </p>
    </aside>
  );
}

function Notices<Item>({
  title,
  items,
  render,
}: {
  title: string;
  items: Item[];
  render(item: Item): ComponentChildren;
}) {
  return (
    <Section title={title} count={items.length}>
      <div class="card rows">
        <ShowMore items={items} first={6} render={render} />
      </div>
    </Section>
  );
}

function Opener({ id, title }: { id: string; title: string }) {
  return (
    <button type="button" class="link" data-row onClick={() => open(id)}>
      {title}
    </button>
  );
}

/** `href` is a pull request's address, which ends in its number. */
function Notice(props: { status: string; title: ComponentChildren; detail: string; href?: string }) {
  const { status, title, detail, href } = props;
  return (
    <div class={`notice status-${status}`}>
      <span class="dot" />
      <p>
        <b>{title}</b>
        <small>
          {href && (
            <>
              <a href={href} target="_blank" rel="noreferrer">
                #{href.split("/").at(-1)}
              </a>
              {" · "}
            </>
          )}
          <InlineCode text={detail} />
        </small>
      </p>
    </div>
  );
}

/** In dollars, or in tokens where no model has a price. */
function Spending({ board: { spending, dayBudget } }: { board: Board }) {
  const isPriced = spending.some(({ cost }) => cost) || spending.every(({ tokens }) => tokens === 0);
  const amounts = spending.map(({ cost, tokens }) => (isPriced ? (cost ?? 0) : tokens));
  const format = isPriced ? dollars : compact;
  const today = amounts.at(-1) ?? 0;
  const most = Math.max(...amounts);
  const dayName = (day: string): string =>
    new Date(`${day}T12:00`).toLocaleDateString("en-US", { month: "short", day: "numeric" });
  return (
    <div class="card spending">
      <p class="spending-today">
        <b>{format(today)}</b>
        <span>
          {!isPriced && "tokens "}today{isPriced && dayBudget !== null && `, of ${dollars(dayBudget)}`}
        </span>
      </p>
      <div class="plot" role="img" aria-label={`Spending on each of the last ${spending.length} days`}>
        {spending.map((day, index) => (
          <span key={day.day} title={`${dayName(day.day)}: ${spent(day) || "nothing"}`}>
            <i
              class={amounts[index] ? "" : "none"}
              style={{ height: `${most > 0 ? ((amounts[index] ?? 0) / most) * 100 : 0}%` }}
            />
          </span>
        ))}
      </div>
      <p class="plot-axis">
        <span>{spending[0] && dayName(spending[0].day)}</span>
        <span>
          {format(amounts.reduce((sum, amount) => sum + amount, 0))} in {spending.length} days
        </span>
      </p>
    </div>
  );
}
