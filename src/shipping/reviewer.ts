import { gitOf } from "../camp/ground.ts";
import type { Work } from "../camp/work.ts";
import { VxError } from "../error.ts";
import { unifiedDiff } from "../git/commits.ts";
import { newId } from "../store/id.ts";
import { settingOf } from "../task/context.ts";
import { questionOf } from "../task/task.ts";
import { renderTemplate } from "../template.ts";
import { quote } from "../text.ts";
import { LONGEST_TIMER } from "../timer.ts";
import type { Cargo } from "./cargo.ts";
import type { Port } from "./context.ts";
import { type Review, readReview } from "./review.ts";

const MAX_DIFF = 150_000;
const MAX_RETRIES = 2;

/** Has a fresh read-only soldier review `head`. After a restart it goes on with the same one. */
export async function obtainReview(port: Port, cargo: Cargo, head: string, work: Work): Promise<Review> {
  const { tasks, shipments } = port;
  const shipment = shipments.get(cargo.id);
  const ground = settingOf(port, shipment);
  if (shipment.run?.reviewer?.head !== head) {
    await dismissReviewer(port, cargo.id);
    shipments.updateRun(cargo.id, { reviewer: { id: newId(), head } });
  }
  const id = shipments.get(cargo.id).run?.reviewer?.id;
  const diff = await unifiedDiff(gitOf(ground), work.start ?? cargo.baseCommit, head);
  const view = {
    brief: quote(cargo.brief),
    files: work.changedPaths,
    diff: quote(diff.slice(0, MAX_DIFF)),
    isCut: diff.length > MAX_DIFF,
  };
  const reviewer = await tasks.dispatch(
    {
      id,
      prompt: renderTemplate("ship/review", view),
      title: `Review: ${cargo.title}`,
      role: "reviewer",
      base: cargo.branch,
      owner: { kind: "review", id: cargo.id },
    },
    { project: ground.project, origin: shipment.origin, commander: shipment.commander },
  );

  const limit = port.configs.lastGood(ground.project, ground.env).commandTimeout;
  const deadline = AbortSignal.timeout(Math.min(limit, LONGEST_TIMER));
  for (;;) {
    const task = await tasks
      .settled(reviewer.id, deadline)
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
      hint: `See \`vx logs ${reviewer.id}\`, then run \`vx ship ${cargo.id}\` again.`,
    });
  }
}

export async function dismissReviewer({ tasks, shipments }: Port, id: string): Promise<void> {
  const reviewer = shipments.find(id)?.run?.reviewer;
  if (!reviewer) return;
  if (tasks.find(reviewer.id)) await tasks.strike(reviewer.id, { discard: true });
  shipments.updateRun(id, { reviewer: null });
}
