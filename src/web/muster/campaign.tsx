import type { BoardCampaign } from "../../protocol/pages.ts";
import { InlineCode, Status } from "../ui/chrome.tsx";
import { Graph } from "../ui/graph.tsx";
import { Confirm, Deliver, Review } from "./actions.tsx";
import { act, acting, open } from "./state.ts";

export function Campaigns({ campaigns }: { campaigns: BoardCampaign[] }) {
  return campaigns.map((campaign) => <Campaign key={campaign.id} campaign={campaign} />);
}

function Campaign({ campaign: { id, title, status, progress, question, graph } }: { campaign: BoardCampaign }) {
  const abort = (discard: boolean) => () => act([id], "campaignAbort", { id, discard });
  const hasStopped = status === "failed" || status === "aborted";
  const detail = acting.value.get(id) ?? (question ? "Waiting for your answer" : progress);
  return (
    <article class="card campaign" tabIndex={-1} data-row>
      <header>
        <p>
          <span class="row-title">
            <b>{title}</b>
            <Status status={status} />
          </span>
          <span class="row-detail" title={detail}>
            <InlineCode text={detail} />
          </span>
        </p>
        <fieldset class="actions" disabled={acting.value.has(id)}>
          {(status === "running" || status === "blocked") && (
            <Confirm label="Abort" question="Stop its soldiers?" kind="quiet" onConfirm={abort(false)} />
          )}
          {hasStopped && <Confirm label="Discard" question="Discard its work?" kind="quiet" onConfirm={abort(true)} />}
          <Review id={id} label="Plan" />
          {hasStopped && (
            <button type="button" onClick={() => act([id], "campaignResume", { id })}>
              Resume
            </button>
          )}
          <Deliver id={id} status={status} isFull />
        </fieldset>
      </header>
      {graph.length > 0 && <Graph items={graph} onPick={({ task }) => open(task ?? undefined)} />}
    </article>
  );
}
