import { useEffect, useLayoutEffect } from "preact/hooks";
import type { Board, BoardCampaign } from "../../protocol/pages.ts";
import { isShortcut, neighbour } from "../keys.ts";
import { Empty, LinkBanner, Status, Toasts, TopBar } from "../ui/chrome.tsx";
import { Graph } from "../ui/graph.tsx";
import { Icon } from "../ui/icon.tsx";
import { Confirm, Land, Review } from "./actions.tsx";
import { Drawer } from "./drawer.tsx";
import { Few, Section, TaskList } from "./list.tsx";
import { CampaignQuestion, PendingQuestion, TaskQuestion } from "./question.tsx";
import { Side } from "./side.tsx";
import { act, acting, board, connection, filter, filtered, land, matches, open, opened, sections } from "./state.ts";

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
          />
          <kbd>/</kbd>
        </label>
      </TopBar>
      <LinkBanner link={link} command="vx muster" />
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

/** An answered card makes way for the next, whose button the rest of a double click would press. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

function onKey(event: KeyboardEvent): void {
  if (!isShortcut(event) || opened.value) return;
  const step = { j: 1, k: -1 }[event.key];
  if (event.key === "/") document.querySelector<HTMLElement>(".search input")?.focus();
  else if (step)
    neighbour(
      [...document.querySelectorAll<HTMLElement>("[data-row]")],
      document.activeElement as HTMLElement,
      step,
    )?.focus();
  else return;
  event.preventDefault();
}

function Work({ board }: { board: Board }) {
  const all = sections.value;
  const [asking, troubled, ready] = [filtered(all.asking), filtered(all.troubled), filtered(all.ready)];
  const [running, queued] = [filtered(all.running), filtered(all.queued)];
  const pending = board.pending.filter(({ text }) => matches(text));
  const campaigns = board.campaigns.filter(({ title, id, status }) => matches(title, id, status));
  const gates = campaigns.filter(({ question }) => question);
  const missions = ready.filter(({ kind }) => kind === "mission");
  const reports = ready.filter(({ kind }) => kind === "scout");
  const needs = asking.length + pending.length + gates.length + troubled.length;
  const isEmpty = needs + ready.length + running.length + queued.length + campaigns.length === 0;

  const waiting =
    all.asking.length +
    all.troubled.length +
    all.ready.length +
    board.pending.length +
    board.campaigns.filter(({ question, status }) => question || status === "done").length;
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
        <Few
          items={asking}
          first={10}
          render={(task) => <TaskQuestion key={`${task.id} ${task.question?.text}`} task={task} />}
        />
        {gates.map((campaign) => (
          <CampaignQuestion key={`${campaign.id} ${campaign.question?.text}`} campaign={campaign} />
        ))}
        <Few items={pending} first={10} render={(item) => <PendingQuestion key={item.id} item={item} />} />
        <TaskList tasks={troubled} first={8} />
      </Section>
      <Section
        title="Ready to land"
        count={missions.length}
        action={missions.length > 1 && <LandAll ids={missions.map(({ id }) => id)} />}
      >
        <TaskList tasks={missions} first={8} />
      </Section>
      <Section title="Reports" count={reports.length}>
        <TaskList tasks={reports} first={4} />
      </Section>
      <Section title="Running" count={running.length}>
        <TaskList tasks={running} first={32} />
      </Section>
      <Section title="Campaigns" count={campaigns.length}>
        {campaigns.map((campaign) => (
          <Campaign key={campaign.id} campaign={campaign} />
        ))}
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

function Campaign({ campaign: { id, title, status, progress, question, graph } }: { campaign: BoardCampaign }) {
  const run = (method: string) => () => act([id], method, { id, discard: false });
  return (
    <article class="card campaign">
      <header>
        <p>
          <span class="row-title">
            <b>{title}</b>
            <Status status={status} />
          </span>
          <span class="row-detail">{question ? "Waiting for your answer" : progress}</span>
        </p>
        <fieldset class="actions" disabled={acting.value.has(id)}>
          {(status === "running" || status === "blocked") && (
            <Confirm label="Abort" question="Stop its soldiers?" kind="quiet" onConfirm={run("campaignAbort")} />
          )}
          <Review id={id} label="Plan" />
          {(status === "failed" || status === "aborted") && (
            <button type="button" onClick={run("campaignResume")}>
              Resume
            </button>
          )}
          {status === "done" && <Land ids={[id]} />}
        </fieldset>
      </header>
      {graph.length > 0 && <Graph items={graph} onPick={({ task }) => open(task ?? undefined)} />}
    </article>
  );
}
