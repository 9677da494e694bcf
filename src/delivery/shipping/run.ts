import { type Problem, VxError } from "../../base/error.ts";
import { renderTemplate } from "../../base/template.ts";
import { count, quote } from "../../base/text.ts";
import { readWork, type Work } from "../../git/work.ts";
import { GitHub } from "../../github/api.ts";
import { propose } from "../../github/pulls.ts";
import { readStatuses } from "../../github/status.ts";
import { contextOf, gitOf } from "../../project/context.ts";
import type { ShippingContext } from "./context.ts";
import { describe, rootPattern } from "./description.ts";
import { findRoute, pushHead, type Route, unpushedCommits } from "./remote.ts";
import { describeFinding, isBlocking } from "./review.ts";
import { dismissReviewer, obtainReview } from "./reviewer.ts";
import type { Shipment } from "./shipment.ts";
import { howToMend, type Shippable } from "./shippable.ts";

export interface Shipped {
  url: string | null;
  head: string;
  /** What the person should know, and what to do next where no pull request was opened. */
  notes: string[];
}

/** Why a head may not go out. `repair` is what to tell the soldier, unless only a person can settle it. */
interface ShippingObstacle extends Pick<Problem, "code" | "message"> {
  repair?: string;
}

type Approval = NonNullable<Shipment["approved"]>;

const MAX_FIX_ROUNDS = 2;

/** Checks, reviews, mends if asked to, pushes and proposes. Each stage is stored, so starting over repeats none. */
export async function runShipment(
  shipping: ShippingContext,
  id: string,
  progress: (text: string) => void,
): Promise<Shipped> {
  const { shipments } = shipping;
  const route = await findRoute(gitOf(contextOf(shipping, shipments.get(id))), shipping.subject(id).base);
  for (;;) {
    const feedback = shipments.get(id).run?.feedback;
    if (feedback) {
      await shipping.subject(id).soldier?.tell(feedback);
      shipments.updateRun(id, { feedback: null });
    }
    const subject = await whenAtRest(shipping, id);
    const head = await subject.head();
    const work = await readWork(gitOf(contextOf(shipping, shipments.get(id))), head, subject);
    const verdict = await examine(shipping, subject, head, work, progress).finally(() => dismissReviewer(shipping, id));
    // The soldier may have been given more to do meanwhile.
    if (shipping.subject(id).soldier?.isAtWork || (await shipping.subject(id).head()) !== head) continue;
    if ("review" in verdict) return publish(shipping, subject, route, verdict, work, progress);

    const { fix, sentBack } = shipments.get(id).run ?? { fix: false, sentBack: [] as string[] };
    const canMend = subject.soldier && verdict.repair !== undefined;
    if (!canMend || !fix || sentBack.length >= MAX_FIX_ROUNDS || sentBack.includes(head)) {
      const hint =
        canMend && !fix
          ? `Run \`vx ship ${id} --fix\` to send it back to the soldier.`
          : `Decide what should change, run ${howToMend(subject)}, then ship again.`;
      throw new VxError(verdict.code, `${id} was not shipped. ${verdict.message}`, { hint });
    }
    progress(`Sent back to the soldier (round ${sentBack.length + 1} of ${MAX_FIX_ROUNDS})`);
    shipments.updateRun(id, { sentBack: [...sentBack, head], feedback: verdict.repair });
  }
}

function whenAtRest(shipping: ShippingContext, id: string): Promise<Shippable> {
  return new Promise((resolve) => {
    const look = (): void => {
      const subject = shipping.subject(id);
      if (subject.soldier?.isAtWork) return;
      stop();
      resolve(subject);
    };
    const stop = shipping.tasks.changed.add((task) => task.id === id && look());
    look();
  });
}

async function examine(
  shipping: ShippingContext,
  subject: Shippable,
  head: string,
  work: Work,
  progress: (text: string) => void,
): Promise<Approval | ShippingObstacle> {
  const shipment = shipping.shipments.get(subject.id);
  if (shipment.approved?.head === head) return shipment.approved;
  const context = contextOf(shipping, shipment);
  const { checks } = shipping.configs.get(context.project, context.env);
  const runs = Object.keys(checks).length > 0 ? await shipping.landing.check(context, head, checks, { progress }) : [];
  const failed = runs.find((run) => !run.ok);
  if (failed) {
    const message = `The check ${failed.name} ${failed.ending}:\n${quote(failed.output.slice(-1500))}`;
    return {
      code: "check_failed",
      message,
      repair: renderTemplate("ship/check-failed", { ...failed, output: quote(failed.output) }),
    };
  }

  progress("Reviewing");
  const review = await obtainReview(shipping, subject, head, work);
  const blocking = review.findings.filter(isBlocking);
  if (blocking.length === 0) {
    const approved = { head, checks: runs.map((run) => run.name), review };
    shipping.shipments.update(subject.id, { approved });
    return approved;
  }
  const findings = quote(blocking.map((finding) => `- ${describeFinding(finding)}`).join("\n"));
  const needsPerson = blocking.some((finding) => finding.action === "ask-user");
  return {
    code: "review_rejected",
    message: `The review has ${count(blocking.length, "finding")}${needsPerson ? ", and needs the person's decision" : ""}:\n${findings}`,
    repair: needsPerson ? undefined : renderTemplate("ship/findings", { findings }),
  };
}

async function publish(
  shipping: ShippingContext,
  subject: Shippable,
  route: Route,
  { head, checks, review }: Approval,
  work: Work,
  progress: (text: string) => void,
): Promise<Shipped> {
  const { id, branch } = subject;
  const { shipments } = shipping;
  const { pull, pushed, described } = shipments.get(id);
  const context = contextOf(shipping, shipments.get(id));
  const git = gitOf(context);
  const { target, source, base } = route;
  if (pull) {
    const [status] = await readStatuses(new GitHub(pull.repository.host, context.env), [pull]);
    if (status && status.state !== "open") {
      throw new VxError("pull_closed", `${pull.url} is ${status.state}, so nothing more was pushed.`, {
        hint: `Reopen it, land the work locally with \`vx land ${id}\`, or give it up with \`vx strike ${id} --discard\`.`,
      });
    }
  }

  progress(`Pushing ${branch} to ${source.name}`);
  await pushHead(git, source.name, branch, head, pushed?.remote === source.name ? pushed.head : undefined);
  shipments.update(id, {
    pushed: { remote: source.name, branch, head, at: pushed?.head === head ? pushed.at : Date.now() },
  });
  const carried = await unpushedCommits(git, route, work.start ?? subject.baseCommit);
  const notes = [
    ...(checks.length === 0 ? ["Nothing was checked: .vx/config.yaml has no `checks`."] : []),
    ...(carried > 0
      ? [`The branch also holds ${count(carried, "commit")} that ${target.name}/${base} does not have.`]
      : []),
  ];

  const github = target.repository && new GitHub(target.repository.host, context.env);
  const obstacle = github ? await github.whyUnusable() : `${target.name} is not on GitHub`;
  if (!github || !target.repository || obstacle) {
    const next = `No pull request was opened, as ${obstacle}. Open one from ${branch} into ${base}; once it is merged and fetched, run \`vx strike ${id}\`.`;
    return { url: null, head, notes: [...notes, next] };
  }
  const roots = [
    rootPattern(shipping.projects.campsDirectory(subject.projectId), 1),
    rootPattern(context.project.root),
    rootPattern(shipping.home),
  ];
  const text = describe(review, checks, work.stat, { env: context.env, roots });
  const opened = await propose(
    github,
    target.repository,
    {
      head: `${(source.repository ?? target.repository).owner}:${branch}`,
      base,
      ...text,
    },
    described,
  );
  shipments.update(id, { pull: opened, described: text });
  return { url: opened.url, head, notes };
}
