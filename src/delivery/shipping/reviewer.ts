import { VxError } from "../../base/error.ts";
import { renderTemplate } from "../../base/template.ts";
import { quote } from "../../base/text.ts";
import { LONGEST_TIMER } from "../../base/timer.ts";
import { unifiedDiff } from "../../git/commits.ts";
import type { Work } from "../../git/work.ts";
import { contextOf, gitOf } from "../../project/context.ts";
import { newId } from "../../store/id.ts";
import { questionOf } from "../../task/task.ts";
import type { ShippingContext } from "./context.ts";
import { type Review, readReview } from "./review.ts";
import type { Shippable } from "./shippable.ts";

const MAX_DIFF = 150_000;
const MAX_RETRIES = 2;

/** Has a fresh read-only soldier review `head`. After a restart it goes on with the same one. */
export async function obtainReview(
  shipping: ShippingContext,
  subject: Shippable,
  head: string,
  work: Work,
  signal: AbortSignal,
): Promise<Review> {
  const { tasks, shipments } = shipping;
  const shipment = shipments.get(subject.id);
  const context = contextOf(shipping, shipment);
  if (shipment.run?.reviewer?.head !== head) {
    await dismissReviewer(shipping, subject.id);
    shipments.updateRun(subject.id, { reviewer: { id: newId(), head } });
  }
  const id = shipments.get(subject.id).run?.reviewer?.id;
  const diff = await unifiedDiff(gitOf(context), work.start ?? subject.baseCommit, head);
  const view = {
    brief: quote(subject.brief),
    files: work.changedPaths,
    diff: quote(diff.slice(0, MAX_DIFF)),
    isCut: diff.length > MAX_DIFF,
  };
  const reviewer = await tasks.dispatch(
    {
      id,
      prompt: renderTemplate("ship/review", view),
      title: `Review: ${subject.title}`,
      role: "reviewer",
      // The branch here may be behind the head, while the person has it checked out.
      base: subject.branch,
      onTopOf: [head],
      owner: { kind: "review", id: subject.id },
    },
    { project: context.project, origin: shipment.origin, commander: shipment.commander },
  );

  const limit = shipping.configs.lastGood(context.project, context.env).commandTimeout;
  const deadline = AbortSignal.timeout(Math.min(limit, LONGEST_TIMER));
  for (;;) {
    const task = await tasks
      .settled(reviewer.id, AbortSignal.any([deadline, signal]))
      .catch(() => fail(`It took more than ${limit / 60_000} minutes.`));
    const { state } = task;
    if (state.status !== "done")
      return fail("reason" in state ? state.reason : (questionOf(task)?.text ?? `It is ${state.status}.`));
    if (task.camp?.baseCommit !== head) return fail("The branch moved while it was being set up.");
    const reading = readReview(task.result ?? "", work.changedPaths);
    if ("review" in reading) return reading.review;
    if (task.followUps.length >= MAX_RETRIES) return fail(`Its answer could not be used. ${reading.fault}`);
    await tasks.prompt(task.id, renderTemplate("ship/review-again", reading), "vx");
  }

  function fail(why: string): never {
    throw new VxError("review_failed", `The review did not finish, so nothing was pushed. ${why}`, {
      hint: `See \`vx logs ${reviewer.id}\`, then run \`vx ship ${subject.id}\` again.`,
    });
  }
}

export async function dismissReviewer({ tasks, shipments }: ShippingContext, id: string): Promise<void> {
  const reviewer = shipments.find(id)?.run?.reviewer;
  if (!reviewer) return;
  if (tasks.find(reviewer.id)) await tasks.strike(reviewer.id, { discard: true });
  shipments.updateRun(id, { reviewer: null });
}
