import { join } from "node:path";
import { VxError } from "../../base/error.ts";
import { count, quote } from "../../base/text.ts";
import type { Git } from "../../git/git.ts";
import { readBranch } from "../../git/refs.ts";
import { readWork, type Work } from "../../git/work.ts";
import { GitHub } from "../../github/api.ts";
import { propose } from "../../github/pulls.ts";
import { readStatuses } from "../../github/status.ts";
import type { CallControl } from "../../host/host.ts";
import { contextOf, gitOf } from "../../project/context.ts";
import type { Repair } from "../../task/delivery.ts";
import { calledOffProblem } from "../../task/delivery.ts";
import { droppedCommitsRepair, MAX_REPAIRS, reviewRepair, shippingCheckRepair } from "../repair.ts";
import type { ShippingContext } from "./context.ts";
import { describe, rootPattern } from "./description.ts";
import { findRoute, pushHead, type Route, unpushedCommits } from "./remote.ts";
import { describeFinding, isBlocking } from "./review.ts";
import { dismissReviewer, obtainReview } from "./reviewer.ts";
import type { Shipment } from "./shipment.ts";
import { howToRepair, type Shippable } from "./shippable.ts";

export interface Shipped {
  url: string | null;
  head: string;
  /** What the person should know, and what to do next where no pull request was opened. */
  notes: string[];
}

/** Why a head may not go out. The soldier is not sent back for one that only a person can settle. */
interface Obstacle extends Repair {
  needsPerson?: boolean;
}

type Approval = NonNullable<Shipment["approved"]>;

/** Checks, reviews, repairs if asked to, pushes and proposes. Each stage is stored, so starting over repeats none. */
export async function runShipment(
  shipping: ShippingContext,
  id: string,
  progress: (text: string) => void,
): Promise<Shipped> {
  const { shipments } = shipping;
  const git = (): Git => gitOf(contextOf(shipping, shipments.get(id)));
  const route = await findRoute(git(), shipping.subject(id).base);
  for (;;) {
    const repair = shipments.get(id).run?.repair;
    if (repair) {
      await shipping.subject(id).soldier?.sendBack(repair);
      shipments.updateRun(id, { repair: null });
    }
    const head = await (await whenAtRest(shipping, id)).head();
    const subject = assertWanted(shipping.subject(id));
    subject.report({ type: "checks_started" });
    const work = await readWork(git(), head, subject);
    const verdict = await untilCalledOff(shipping, id, (signal) =>
      examine(shipping, subject, head, work, { signal, progress }),
    ).finally(() => dismissReviewer(shipping, id));
    // The soldier may have been given more to do meanwhile.
    if (shipping.subject(id).soldier?.isAtWork || (await shipping.subject(id).head()) !== head) continue;
    assertWanted(shipping.subject(id));
    if ("review" in verdict) return publish(shipping, subject, route, verdict, work, progress);
    const { fix, sentBack } = shipments.get(id).run ?? { fix: false, sentBack: [] as string[] };
    const { problem, text, needsPerson } = verdict;
    const canRepair = subject.soldier && !needsPerson;
    if (!canRepair || !fix || sentBack.length >= MAX_REPAIRS.shipping || sentBack.includes(head)) {
      const hint =
        canRepair && !fix
          ? `Run \`vx ship ${id} --fix\` to send it back to the soldier.`
          : `Decide what should change, run ${howToRepair(subject)}, then ship again.`;
      throw new VxError(problem.code, `${id} was not shipped. ${problem.message}`, { hint });
    }
    progress(`Sent back to the soldier (round ${sentBack.length + 1} of ${MAX_REPAIRS.shipping})`);
    shipments.updateRun(id, { sentBack: [...sentBack, head], repair: { problem, text } });
  }
}

function assertWanted(subject: Shippable): Shippable {
  if (!subject.isCalledOff) return subject;
  const { code, message, hint } = calledOffProblem(subject.id, "ship", "the task was stopped");
  throw new VxError(code, message, { hint });
}

/** Nobody should wait for, or pay for, the checks and the review of work that is no longer to be shipped. */
async function untilCalledOff<Result>(
  shipping: ShippingContext,
  id: string,
  act: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const calledOff = new AbortController();
  const stop = shipping.tasks.changed.add(
    (task) => task.id === id && shipping.subject(id).isCalledOff && calledOff.abort(),
  );
  try {
    return await act(calledOff.signal);
  } catch (error) {
    assertWanted(shipping.subject(id));
    throw error;
  } finally {
    stop();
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
  { signal, progress }: Required<CallControl>,
): Promise<Approval | Obstacle> {
  const shipment = shipping.shipments.get(subject.id);
  const context = contextOf(shipping, shipment);
  const git = gitOf(context);
  const { base, baseCommit, baseTips } = subject;
  if (work.lastCopy || work.laterCopies || work.alteredCopy || (await hasDroppedCommits(git, subject, head))) {
    return droppedCommitsRepair(git, { base, baseCommit, baseTips, head });
  }
  if (shipment.approved?.head === head) return shipment.approved;
  const { checks } = shipping.configs.get(context.project, context.env);
  const runs = await shipping.camps.runChecks(context, head, Object.entries(checks), { signal, progress });
  const failed = runs.find((run) => !run.ok);
  if (failed) return shippingCheckRepair(failed);
  assertWanted(shipping.subject(subject.id));
  progress("Reviewing");
  const review = await obtainReview(shipping, subject, head, work, signal);
  const blocking = review.findings.filter(isBlocking);
  if (blocking.length === 0) {
    const approved = { head, checks: runs.map((run) => run.name), review };
    shipping.shipments.update(subject.id, { approved });
    return approved;
  }
  const findings = quote(blocking.map((finding) => `- ${describeFinding(finding)}`).join("\n"));
  const needsPerson = blocking.some((finding) => finding.action === "ask-user");
  const message = `The review has ${count(blocking.length, "finding")}${needsPerson ? ", and needs the person's decision" : ""}:\n${findings}`;
  return { ...reviewRepair(message, findings), needsPerson };
}

/** Whether the branch has commits that it got from the base, and that neither the base nor its upstream still has. */
async function hasDroppedCommits(git: Git, { base, baseTips = [] }: Shippable, head: string): Promise<boolean> {
  const branch = await readBranch(git, base);
  if (!branch || baseTips.length === 0) return false;
  const kept = [branch.tip, ...(branch.upstream ? [branch.upstream] : [])].map((tip) => `^${tip}`);
  const list = (tips: string[]): Promise<string[]> =>
    git.lines(["rev-list", "--ignore-missing", ...tips, ...kept, "--"]);
  const dropped = new Set(await list(baseTips));
  return dropped.size > 0 && (await list([head])).some((commit) => dropped.has(commit));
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
    rootPattern(join(shipping.home, "camps", subject.projectId), 1),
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
