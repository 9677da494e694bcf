import { maskSecrets } from "../../base/secrets.ts";
import { clip } from "../../base/text.ts";
import { GitHub } from "../../github/api.ts";
import { canWrite, readComments, readJobLog } from "../../github/feedback.ts";
import type { PullRequest } from "../../github/repository.ts";
import { type PullStatus, readStatuses } from "../../github/status.ts";
import { contextOf } from "../../project/context.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import { feedbackRepair, MAX_REPAIRS } from "../repair.ts";
import type { ShippingContext } from "./context.ts";
import { recordMerge } from "./merge.ts";
import type { Shipment } from "./shipment.ts";
import { howToRepair, type Shippable } from "./shippable.ts";

export type Followed = Shipment & { pull: PullRequest };

const MAX_FEEDBACK = 40_000;

/** Looks at the pull requests once, acts on what is new, and returns their states by shipment. */
export async function follow(shipping: ShippingContext, shipments: Followed[]): Promise<Map<string, PullStatus>> {
  const groups = new Map<string, Followed[]>();
  for (const shipment of shipments) {
    const { env } = contextOf(shipping, shipment);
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
    shipping.log.problem("Could not follow a pull request", error);
    return [];
  };
  for (const group of groups.values()) {
    const [first] = group;
    if (!first) continue;
    const github = new GitHub(first.pull.repository.host, contextOf(shipping, first).env);
    const statuses = await readStatuses(
      github,
      group.map((shipment) => shipment.pull),
    ).catch(complain);
    for (const [index, shipment] of group.entries()) {
      const status = statuses[index];
      if (!status) continue;
      found.set(shipment.id, status);
      await react(shipping, github, shipment, status).catch(complain);
    }
  }
  return found;
}

async function react(shipping: ShippingContext, github: GitHub, shipment: Followed, status: PullStatus): Promise<void> {
  const { id, pull, handled } = shipment;
  // Anything that has changed since the look began is left for the next one.
  const isCurrent = (): boolean => shipping.shipments.find(id) === shipment && !shipping.subject(id).isClosed;
  if (!isCurrent()) return;
  if (status.state === "merged") {
    await recordMerge(shipping, shipment, { commit: status.mergeCommit ?? status.head, head: status.head }, true);
    return;
  }
  const isFree = (): boolean => isCurrent() && !shipment.run && !shipping.subject(id).soldier?.isAtWork;
  if (!isFree()) return;
  if (status.state === "closed") {
    shipping.subject(id).announce({
      what: "had its pull request closed without a merge.",
      detail: pull.url,
      next: `ask the person: \`vx ship ${id}\` opens a new one, \`vx strike ${id} --discard\` gives the work up.`,
    });
    shipping.shipments.update(id, { pull: null });
    return;
  }

  const feedback = await gatherFeedback(github, shipment, status);
  if (!isFree()) return;
  const seen = { handled: [...handled, ...feedback.ids], commentsReadAt: status.updatedAt };
  const text = clip(maskSecrets(feedback.parts.join("\n\n"), contextOf(shipping, shipment).env), MAX_FEEDBACK);
  const subject = shipping.subject(id);
  if (text !== "" && subject.soldier?.isOnCall && feedback.isVouched && shipment.repairs < MAX_REPAIRS.feedback) {
    subject.report({ type: "delivery_requested" });
    shipping.shipments.update(id, {
      ...seen,
      repairs: shipment.repairs + 1,
      run: { fix: true, sentBack: [], repair: feedbackRepair(text), reviewer: null },
    });
    return;
  }
  if (text !== "") subject.announce(feedbackNotice(shipment, text, subject, feedback.isVouched));
  if (feedback.ids.length > 0 || status.updatedAt !== shipment.commentsReadAt) shipping.shipments.update(id, seen);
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

function feedbackNotice({ id, pull, repairs }: Followed, text: string, subject: Shippable, isVouched: boolean): Notice {
  return {
    what: `has feedback on its pull request${repairs < MAX_REPAIRS.feedback ? "" : `, after ${MAX_REPAIRS.feedback} rounds of repairs`}.`,
    detail: isVouched ? pull.url : `${pull.url} (GitHub would not say whether the writers have write access.)`,
    quoted: { from: "The pull request says", text, rest: pull.url },
    next: `${howToRepair(subject)}, then \`vx ship ${id}\`.`,
  };
}
