import { useEffect, useLayoutEffect } from "preact/hooks";
import type { Board } from "../../protocol/pages.ts";
import { isShortcut, neighbour } from "../keys.ts";
import { ConnectionBanner, Empty, Toasts, TopBar } from "../ui/chrome.tsx";
import { Icon } from "../ui/icon.tsx";
import { Confirm } from "./actions.tsx";
import { Campaigns } from "./campaign.tsx";
import { Drawer } from "./drawer.tsx";
import { Section, ShowMore, TaskList } from "./list.tsx";
import { CampaignQuestion, PendingQuestion, TaskQuestion } from "./question.tsx";
import { Side } from "./side.tsx";
import { board, connection, filter, filtered, land, matches, opened, sections } from "./state.ts";

export function Muster() {
  useLayoutEffect(() => {
    addEventListener("keydown", onKey);
    addEventListener("click", ignoreSecondClick, { capture: true });
  }, []);
  const link = connection.link.value;
  return (
    <div class="app muster">
      <TopBar page="Muster">
        <h1 title={board.value?.project.root}>{board.value?.project.name}</h1>
        <span class="context">{link === "open" && <span class="live">Live</span>}</span>
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Filter"
            placeholder="Filter"
            value={filter.value}
            onInput={({ currentTarget }) => {
              filter.value = currentTarget.value;
            }}
            onKeyDown={(event) => {
              if (event.key !== "Enter" && event.key !== "ArrowDown") return;
              event.preventDefault();
              moveFocus(1);
            }}
          />
          <kbd>/</kbd>
        </label>
      </TopBar>
      <ConnectionBanner link={link} command="vx muster" />
      <div class={link === "open" ? "board" : "board stale"}>
        {board.value && (
          <div class="columns">
            <Work board={board.value} />
            <Side board={board.value} />
          </div>
        )}
      </div>
      {opened.value ? <Drawer key={opened.value} id={opened.value} /> : <Toasts />}
    </div>
  );
}

/** An answered card is replaced by the next, so the second click of a double click would answer that one too. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

function onKey(event: KeyboardEvent): void {
  if (!isShortcut(event) || opened.value) return;
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/") document.querySelector<HTMLElement>(".search input")?.focus();
  else if (step) moveFocus(step);
  else return;
  event.preventDefault();
}

/** Moves the focus to the next or previous row, starting from the row that has or precedes the focus. */
function moveFocus(step: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const active = document.activeElement;
  const current = rows.findLast(
    (row) => row === active || (active && row.compareDocumentPosition(active) & Node.DOCUMENT_POSITION_FOLLOWING),
  );
  neighbour(rows, current, step)?.focus();
}

function Work({ board }: { board: Board }) {
  const all = sections.value;
  const [asking, troubled, ready] = [filtered(all.asking), filtered(all.troubled), filtered(all.ready)];
  const [running, queued] = [filtered(all.running), filtered(all.queued)];
  const pending = board.pending.filter(({ text }) => matches(text));
  const campaigns = board.campaigns.filter(({ title, id, status }) => matches(title, id, status));
  const gates = campaigns.filter(({ question }) => question);
  const failed = campaigns.filter(({ status }) => status === "failed");
  const built = campaigns.filter(
    ({ id, status }) => status === "done" && !board.mergeQueue.some((each) => each.id === id),
  );
  const others = campaigns.filter((each) => !failed.includes(each) && !built.includes(each));
  const missions = ready.filter(({ kind }) => kind === "mission");
  const reports = ready.filter(({ kind }) => kind === "scout");
  const needs = asking.length + pending.length + gates.length + failed.length + troubled.length;
  const isEmpty = needs + ready.length + running.length + queued.length + campaigns.length === 0;

  const waiting =
    all.asking.length +
    all.troubled.length +
    all.ready.length +
    board.pending.length +
    board.campaigns.filter(({ question, status }) => question || status === "done" || status === "failed").length;
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${board.project.name} · vx muster`;
  }, [waiting, board.project.name]);

  return (
    <main class="work">
      {isEmpty && (
        <Section title="Work">
          <div class="card">
            {filter.value.trim() ? (
              <Empty icon="search" title="No open work matches">
                The filter looks at titles, ids, statuses, roles and models.
              </Empty>
            ) : (
              <Empty icon="flag" title="All quiet">
                Ask your agent for something, or run <code>vx dispatch "…"</code>. The work appears here as it starts.
              </Empty>
            )}
          </div>
        </Section>
      )}
      <Section title="Needs you" count={needs}>
        <ShowMore
          items={asking}
          first={10}
          render={(task) => <TaskQuestion key={`${task.id} ${task.question?.text}`} task={task} />}
        />
        {gates.map((campaign) => (
          <CampaignQuestion key={`${campaign.id} ${campaign.question?.text}`} campaign={campaign} />
        ))}
        <ShowMore items={pending} first={10} render={(item) => <PendingQuestion key={item.id} item={item} />} />
        <TaskList tasks={troubled} first={8} />
        <Campaigns campaigns={failed} />
      </Section>
      <Section
        title="Ready to land"
        count={missions.length + built.length}
        action={missions.length + built.length > 1 && <LandAll ids={[...missions, ...built].map(({ id }) => id)} />}
      >
        <TaskList tasks={missions} first={8} />
        <Campaigns campaigns={built} />
      </Section>
      <Section title="Reports" count={reports.length}>
        <TaskList tasks={reports} first={4} />
      </Section>
      <Section title="Running" count={running.length}>
        <TaskList tasks={running} first={32} />
      </Section>
      <Section title="Campaigns" count={others.length}>
        <Campaigns campaigns={others} />
      </Section>
      <Section title="Queued" count={queued.length}>
        <TaskList tasks={queued} first={5} />
      </Section>
    </main>
  );
}

function LandAll({ ids }: { ids: string[] }) {
  return <Confirm label="Land all" question={`Land all ${ids.length}?`} kind="quiet" onConfirm={() => land(ids)} />;
}
