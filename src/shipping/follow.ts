import { GitHub } from "../github/api.ts";
import { canWrite, readComments, readJobLog } from "../github/feedback.ts";
import type { PullRequest } from "../github/repository.ts";
import { type PullStatus, readStatuses } from "../github/status.ts";
import { maskSecrets } from "../secrets.ts";
import { settingOf } from "../task/context.ts";
import type { Notice } from "../task/news.ts";
import { renderTemplate } from "../template.ts";
import { clip, quote } from "../text.ts";
import { type Cargo, howToMend } from "./cargo.ts";
import type { Port } from "./context.ts";
import { recordMerge } from "./merge.ts";
import type { Shipment } from "./shipment.ts";

export type Followed = Shipment & { pull: PullRequest };

const MAX_REPAIRS = 3;
const MAX_FEEDBACK = 40_000;

/** Looks at the pull requests once, acts on what is new, and returns their states by shipment. */
export async function follow(port: Port, shipments: Followed[]): Promise<Map<string, PullStatus>> {
  const groups = new Map<string, Followed[]>();
  for (const shipment of shipments) {
    const { env } = settingOf(port, shipment);
    // One request serves all that are asked for as the same account.
    const key = JSON.stringify([
      shipment.pull.repository.host,
      env.HOME,
      env.GH_CONFIG_DIR,
      env.GH_TOKEN,
      env.GITHUB_TOKEN,
      env.GH_ENTERPRISE_TOKEN,
    ]);
    groups.set(key, [...(groups.get(key) ?? []), shipment]);
  }
  const found = new Map<string, PullStatus>();
  const complain = (error: unknown): never[] => {
    port.log.problem("Could not follow a pull request", error);
    return [];
  };
  for (const group of groups.values()) {
    const [first] = group;
    if (!first) continue;
    const github = new GitHub(first.pull.repository.host, settingOf(port, first).env);
    const statuses = await readStatuses(
      github,
      group.map((shipment) => shipment.pull),
    ).catch(complain);
    for (const [index, shipment] of group.entries()) {
      const status = statuses[index];
      if (!status) continue;
      found.set(shipment.id, status);
      await react(port, github, shipment, status).catch(complain);
    }
  }
  return found;
}

async function react(port: Port, github: GitHub, shipment: Followed, status: PullStatus): Promise<void> {
  const { id, pull, handled } = shipment;
  // Anything that has changed since the look began is left for the next one.
  const isCurrent = (): boolean => port.shipments.find(id) === shipment && !port.cargo(id).isClosed;
  if (!isCurrent()) return;
  if (status.state === "merged") {
    await recordMerge(port, shipment, { commit: status.mergeCommit ?? status.head, head: status.head }, true);
    return;
  }
  const isFree = (): boolean => isCurrent() && !shipment.run && !port.cargo(id).soldier?.isAtWork;
  if (!isFree()) return;
  if (status.state === "closed") {
    port.cargo(id).announce({
      what: "had its pull request closed without a merge.",
      detail: pull.url,
      next: `ask the person: \`vx ship ${id}\` opens a new one, \`vx strike ${id} --discard\` gives the work up.`,
    });
    port.shipments.update(id, { pull: null });
    return;
  }

  const news = await gatherFeedback(github, shipment, status);
  if (!isFree()) return;
  const seen = { handled: [...handled, ...news.ids], commentsReadAt: status.updatedAt };
  const text = clip(maskSecrets(news.parts.join("\n\n"), settingOf(port, shipment).env), MAX_FEEDBACK);
  const cargo = port.cargo(id);
  if (text !== "" && cargo.soldier?.isOnCall && news.isVouched && shipment.repairs < MAX_REPAIRS) {
    const feedback = renderTemplate("ship/feedback", { feedback: quote(text) });
    port.shipments.update(id, {
      ...seen,
      repairs: shipment.repairs + 1,
      run: { fix: true, sentBack: [], feedback, reviewer: null },
    });
    return;
  }
  if (text !== "") cargo.announce(feedbackNotice(shipment, text, cargo, news.isVouched));
  if (news.ids.length > 0 || status.updatedAt !== shipment.commentsReadAt) port.shipments.update(id, seen);
}

/** `isVouched` is false if it holds the words of someone whose write access GitHub would not confirm. */
async function gatherFeedback(
  github: GitHub,
  { pull, handled, commentsReadAt, pushed }: Followed,
  status: PullStatus,
): Promise<{ ids: string[]; parts: string[]; isVouched: boolean }> {
  const ids: string[] = [];
  const parts: string[] = [];
  // CI on a commit that someone else pushed, or on an older one, is not about the soldier's work.
  if (status.checks === "failed" && status.head === pushed?.head && !handled.includes(`ci:${status.head}`)) {
    ids.push(`ci:${status.head}`);
    if (status.failures.length === 0) parts.push("CI failed.");
    for (const check of status.failures.slice(0, 5)) {
      parts.push(
        `CI check "${check.name}" failed. ${check.summary} ${check.url}\n${await readJobLog(github, pull, check)}`.trim(),
      );
    }
  }
  if (status.updatedAt === commentsReadAt) return { ids, parts, isVouched: true };
  let isVouched = true;
  const mayWrite = new Map<string, boolean | undefined>();
  for (const { id, author, isInsider, place, text } of await readComments(github, pull)) {
    if (handled.includes(id)) continue;
    ids.push(id);
    if (!mayWrite.has(author)) mayWrite.set(author, await canWrite(github, pull, author));
    if (!(mayWrite.get(author) ?? isInsider)) continue;
    isVouched &&= mayWrite.get(author) === true;
    parts.push(`${author}${place ? ` on ${place}` : ""}:\n${clip(text, 4000)}`);
  }
  return { ids, parts, isVouched };
}

function feedbackNotice({ id, pull, repairs }: Followed, text: string, cargo: Cargo, isVouched: boolean): Notice {
  return {
    what: `has feedback on its pull request${repairs < MAX_REPAIRS ? "" : `, after ${MAX_REPAIRS} rounds of repairs`}.`,
    detail: isVouched ? pull.url : `${pull.url} (GitHub would not say whether the writers have write access.)`,
    quoted: { from: "The pull request says", text, rest: pull.url },
    next: `${howToMend(cargo)}, then \`vx ship ${id}\`.`,
  };
}
