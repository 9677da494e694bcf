import { VxError } from "../../base/error.ts";
import { isAncestor, resolveCommit } from "../../git/refs.ts";
import { GitHub } from "../../github/api.ts";
import { mergePull } from "../../github/pulls.ts";
import type { PullRequest } from "../../github/repository.ts";
import { type PullStatus, readStatuses } from "../../github/status.ts";
import { contextOf, gitOf } from "../../project/context.ts";
import type { ShippingContext } from "./context.ts";
import type { Shipment } from "./shipment.ts";

/** For a moment after a push, a pull request with CI looks like one without. */
const CI_START = 60_000;

/** Merges the head that vx checked, or says why not. */
export async function mergeShipment(shipping: ShippingContext, shipment: Shipment, pull: PullRequest): Promise<string> {
  const github = new GitHub(pull.repository.host, contextOf(shipping, shipment).env);
  const [status] = await readStatuses(github, [pull]);
  if (status?.state === "merged")
    return recordMerge(shipping, shipment, { commit: status.mergeCommit ?? status.head, head: status.head }, false);
  const head = await shipping.subject(shipment.id).head();
  const hasWorkflows = (await gitOf(contextOf(shipping, shipment)).run(["ls-tree", head, ".github/workflows"])) !== "";
  const obstacle = status ? whyNotMerge(shipment, status, head, hasWorkflows) : "GitHub no longer has it";
  if (obstacle) {
    throw new VxError("pull_not_ready", `${pull.url} was not merged: ${obstacle}.`, {
      hint: `Once that is settled, run \`vx land ${shipment.id}\` again; after new commits, \`vx ship ${shipment.id}\` first.`,
    });
  }
  return recordMerge(shipping, shipment, { commit: await mergePull(github, pull, head), head }, false);
}

function whyNotMerge(
  { pushed, run }: Shipment,
  status: PullStatus,
  head: string,
  hasWorkflows: boolean,
): string | undefined {
  if (status.state === "closed") return "it is closed";
  if (run) return "it is being shipped again";
  if (head !== pushed?.head) return "the branch has commits that were not shipped";
  if (status.head !== head) return "someone pushed commits that vx has not checked";
  if (status.isDraft) return "it is a draft";
  if (status.hasConflicts) return "it conflicts with its base";
  if (status.checks === "failed") return "its CI failed";
  if (status.checks === "none" && hasWorkflows && Date.now() - pushed.at < CI_START)
    return "its CI has not started yet";
  return status.checks === "pending" ? "its CI is still running" : undefined;
}

/** `tell` wakes the commander, for a merge that it did not ask for. */
export async function recordMerge(
  shipping: ShippingContext,
  shipment: Shipment,
  merge: { commit: string; head: string },
  tell: boolean,
): Promise<string> {
  const subject = shipping.subject(shipment.id);
  const git = gitOf(contextOf(shipping, shipment));
  const { pushed } = shipment;
  // Others may have added to the branch or replaced it. Only what the merged head holds counts as landed; the rest is rescued.
  if (pushed && pushed.head !== merge.head)
    await git.attempt(["fetch", "--no-tags", "--no-write-fetch-head", "--", pushed.remote, merge.head]);
  const holdsOurs =
    pushed && (await resolveCommit(git, merge.head)) && (await isAncestor(git, pushed.head, merge.head));
  const notice = {
    what: "has landed: its pull request was merged.",
    detail: shipment.pull?.url,
    next: `\`git pull\` on ${subject.base} brings it here.`,
  };
  await subject.markLanded({
    commit: merge.commit,
    head: holdsOurs ? pushed.head : subject.baseCommit,
    notice: tell ? notice : undefined,
  });
  shipping.dropClosed();
  return merge.commit;
}
