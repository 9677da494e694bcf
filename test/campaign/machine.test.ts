import fc from "fast-check";
import { expect, test } from "vitest";
import { type Campaign, campaignSchema, type Draft, type TaskReport } from "../../src/campaign/campaign.ts";
import { type Job, jobsOf } from "../../src/campaign/jobs.ts";
import { type CampaignEvent, createCampaign, transition } from "../../src/campaign/machine.ts";
import { digest, followUpFor, orderFor } from "../../src/campaign/prompts.ts";
import { itemStatus, questionsOf, statusOf } from "../../src/campaign/status.ts";
import { MAX_REPAIRS } from "../../src/delivery/repair.ts";
import { NO_USAGE } from "../../src/harness/events.ts";

type Dice = (sides: number) => number;

function draftOf(count: number, dice: Dice): Draft {
  const ids = Array.from({ length: count }, (_, index) => `TASK-${index + 1}`);
  const items = ids.map((id, index) => {
    const after = ids.slice(0, index).filter(() => dice(3) === 1);
    const flags = { critical: dice(3) === 1, claimed: dice(6) === 1, needsApproval: false };
    return { id, title: id, details: "", after, check: `check ${id}`, profile: null, ...flags };
  });
  return { plan: `Plan ${dice(3)}`, todo: "", items, models: [] };
}

function freeze<Value>(value: Value): Value {
  if (typeof value === "object" && value && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

/** A campaign among soldiers, checks and a merge queue that do what the dice say. A roll of 0 is good behaviour. */
class Simulation {
  readonly conditions = { now: 0, automation: true, maxSoldiers: 3, cost: 0, hasEnvironment: true };
  readonly wakes: string[] = [];
  /** `<item> <commit>` for each check that passed, each audit that passed, and each merge. */
  readonly passed = new Set<string>();
  readonly audited = new Set<string>();
  readonly merged = new Set<string>();
  campaign: Campaign;

  constructor(
    readonly dice: Dice,
    draft?: Draft,
    budget: number | null = null,
  ) {
    const files = { plan: "plan.md", todo: "todo.md", source: null };
    const whose = { projectId: "p", origin: { commander: null, digest: "", pathVariables: {} }, commander: null };
    const what = { id: "c", title: "Goal", goal: "Goal", base: "main", branch: "vx/c", files, budget };
    this.campaign = freeze(
      createCampaign({ ...whose, ...what, quick: dice(3) === 1, gate: "ask" }, draft, this.conditions),
    );
  }

  apply(event: CampaignEvent) {
    this.conditions.now++;
    const before = this.campaign;
    this.campaign = freeze(transition(before, event, this.conditions));
    const { owedWake } = this.campaign;
    if (owedWake && owedWake.id !== before.owedWake?.id) this.wakes.push(owedWake.text);
    this.#checkInvariants(before);
  }

  /** Does one of the jobs that are due. False if there is none. */
  step(outcome = (job: Job) => this.outcome(job)) {
    const jobs = jobsOf(this.campaign);
    const job = jobs[this.dice(jobs.length)];
    if (!job) return false;
    const event = outcome(job);
    this.apply(event);
    if (event.type !== "held") expect(jobsOf(this.campaign).map(({ key }) => key)).not.toContain(job.key);
    return true;
  }

  outcome(job: Job): CampaignEvent {
    const { dice } = this;
    const at = this.conditions.now + 1;
    const problem = (kind: "evidence" | "merge" | "outside") => {
      const repair = kind === "merge" ? { prompt: "Rebase.", files: [`file${dice(2)}`] } : undefined;
      return { result: "rejected", tree: `tree${at}`, problem: { kind, reason: "No.", quoted: "", repair } } as const;
    };
    switch (job.type) {
      case "run":
        return this.#answer(job, at);
      case "check": {
        const { item, commit } = job;
        const proof = { commit, tree: `tree${at}`, command: item.check, result: "passed", at };
        const good = { result: "passed", proof } as const;
        const check =
          [good, good, problem("evidence"), problem("outside"), { result: "unchanged" } as const][dice(5)] ?? good;
        if (check === good) this.passed.add(`${item.id} ${commit}`);
        return { type: "checked", item: item.id, commit, check };
      }
      case "merge": {
        const { item, commit } = job;
        const good = { result: "merged", tip: `tip${at}` } as const;
        const merge = [good, problem("merge"), problem("merge"), problem("outside")][dice(4)] ?? good;
        expect(this.passed).toContain(`${item.id} ${commit}`);
        if (item.critical) expect(this.audited).toContain(`${item.id} ${commit}`);
        if (merge === good) this.merged.add(`${item.id} ${commit}`);
        return { type: "merged", item: item.id, commit, merge };
      }
      case "halt":
        return { type: "halted", task: job.member.task, at: dice(2) ? null : at };
      case "strike":
        return { type: "retired", task: job.member.task };
      case "clean_up":
        return { type: "tidied", rescueRef: null };
      default:
        if (dice(12) === 1) return { type: "broke", reason: "No room." };
        return job.type === "publish" ? { type: "published" } : { type: "branched", branch: "vx/c", commit: "base" };
    }
  }

  #answer({ member }: Extract<Job, { member: unknown }>, at: number): CampaignEvent {
    const { dice, campaign } = this;
    const { task, role } = member;
    expect(orderFor(campaign, member, false).prompt + followUpFor(campaign, member)).not.toMatch(/\{\{|\[object/);
    const failure = (["repairable", "failed", "gone", "interrupted"] as const)[dice(16) - 12];
    const texts = {
      auditor: ["VERDICT: PASS", "VERDICT: FAIL", "VERDICT: FAIL", "It may PASS."],
      critic: ["VERDICT: APPROVE", "VERDICT: REJECT", "VERDICT: REJECT", "Hm."],
    }[role as string] ?? ["VERDICT: CLEAR", "VERDICT: GAPS", "- [x] All done", "VERDICT: PASS"];
    const text = texts[dice(4)] ?? "";
    const work = role === "engineer" ? { head: `commit${at}`, start: "base" } : null;
    const report: TaskReport = failure
      ? { status: failure, reason: "It fell over.", at }
      : { status: "done", text, work, at };
    const stage = campaign.items.find(({ id }) => id === member.item)?.stage;
    if (!failure && stage?.name === "auditing" && text === "VERDICT: PASS")
      this.audited.add(`${member.item} ${stage.proof.commit}`);
    const reading = dice(3) === 1 ? { faults: ["A cycle."] } : { draft: draftOf(1 + dice(5), dice) };
    return {
      type: "reported",
      task,
      report,
      usage: NO_USAGE,
      reading: role === "architect" && !failure ? reading : undefined,
    };
  }

  #checkInvariants(before: Campaign) {
    const { campaign } = this;
    const isDone = (id: string) => campaign.items.find((item) => item.id === id)?.stage.name === "done";
    for (const item of campaign.items) {
      const { id, stage } = item;
      if (!["pending", "skipped"].includes(stage.name)) expect(item.after.every(isDone)).toBe(true);
      if (stage.name !== "done") continue;
      expect(this.passed).toContain(`${id} ${stage.proof.commit}`);
      if (item.critical) expect(this.audited).toContain(`${id} ${stage.proof.commit}`);
      if (item.engineer) expect(this.merged).toContain(`${id} ${stage.proof.commit}`);
    }
    for (const { id, stage } of before.items) if (stage.name === "done") expect(isDone(id)).toBe(true);
    const jobs = jobsOf(campaign);
    if (statusOf(campaign) === "running") expect(jobs).not.toEqual([]);
    if (statusOf(campaign) === "blocked") expect(questionsOf(campaign)).not.toEqual([]);
    if (campaign.ending || campaign.pause) expect(jobs.filter(({ type }) => type === "run")).toEqual([]);
  }
}

const dices = fc.infiniteStream(fc.noBias(fc.nat())).map(
  (rolls): Dice =>
    (sides) =>
      rolls.next().value % sides,
);
const runs = { seed: 7, numRuns: 300 };
/** Far more steps than five items can take within their caps. */
const MAX_STEPS = 600;

test("whatever its soldiers do, a campaign ends by itself under automation, and ticks nothing without evidence", () => {
  const endings = new Set<string>();
  fc.assert(
    fc.property(dices, (dice) => {
      const simulation = new Simulation(dice, dice(2) ? draftOf(1 + dice(5), dice) : undefined);
      for (let steps = 0; simulation.step(); steps++) expect(steps).toBeLessThan(MAX_STEPS);

      const { campaign, wakes } = simulation;
      endings.add(statusOf(campaign));
      expect(wakes).toHaveLength(1);
      expect(campaignSchema.parse(JSON.parse(JSON.stringify(campaign)))).toEqual(campaign);
      if (statusOf(campaign) === "done") expect(campaign.items.every(({ stage }) => stage.name === "done")).toBe(true);
    }),
    runs,
  );
  expect([...endings].sort()).toEqual(["done", "failed"]);
});

test("whatever the person does meanwhile, and however late an event comes, it is never left running with nothing due", () => {
  fc.assert(
    fc.property(dices, (dice) => {
      const simulation = new Simulation(dice, dice(2) ? draftOf(1 + dice(5), dice) : undefined, 5);
      const { conditions } = simulation;
      const past: CampaignEvent[] = [];
      const remember = (job: Job) => past[past.push(simulation.outcome(job)) - 1] as CampaignEvent;
      for (let round = 0; round < 60; round++) {
        Object.assign(conditions, { automation: dice(8) === 0, hasEnvironment: dice(12) > 0, cost: dice(12) ? 0 : 9 });
        const { campaign } = simulation;
        const item = questionsOf(campaign)[0]?.item ?? "";
        const task = campaign.members[dice(campaign.members.length)]?.task ?? "";
        const hold = { kind: dice(2) ? "stopped" : "decision", text: "Why?", options: [], since: conditions.now };
        const events: CampaignEvent[] = [
          { type: "proceeded", draft: draftOf(3, dice) },
          { type: "modified", draft: draftOf(3, dice), wish: dice(2) ? "More" : "" },
          { type: "retried", item, words: dice(2) ? "So" : "" },
          { type: "skipped", item },
          { type: "held", task, hold: dice(3) ? hold : null },
          { type: "aborted", discard: false },
          { type: "stopped" },
          { type: "resumed" },
          { type: "resumed" },
          ...past.filter(({ type }) => type === "checked" || type === "merged").slice(-2),
        ];
        simulation.apply(events[dice(events.length * 2)] ?? { type: "reconsidered" });
        simulation.step(remember);
      }

      Object.assign(conditions, { automation: true, hasEnvironment: true, cost: 0 });
      simulation.apply({ type: "resumed" });
      for (let steps = 0; simulation.step(); steps++) expect(steps).toBeLessThan(MAX_STEPS);
      expect(["done", "failed"]).toContain(statusOf(simulation.campaign));
    }),
    { ...runs, numRuns: 150 },
  );
});

const wellBehaved: Dice = () => 0;

test.each([
  ["evidence", "checked"],
  ["merge", "merged"],
] as const)(
  "work that always fails its %s is sent back a capped number of times, then asked about once",
  (kind, type) => {
    const simulation = new Simulation(wellBehaved, draftOf(1, wellBehaved));
    simulation.apply({ type: "reconsidered" });
    simulation.conditions.automation = false;
    const roles: string[] = [];
    const rejection = { result: "rejected", problem: { kind, reason: "No.", quoted: "" } } as const;
    const outcome = (job: Job) => {
      if (job.type === "run") roles.push(job.member.role);
      const event = simulation.outcome(job);
      return event.type === type ? { ...event, check: rejection, merge: rejection } : event;
    };

    while (simulation.step(outcome));
    simulation.apply({ type: "reconsidered" });

    expect(roles).toEqual([...Array(1 + MAX_REPAIRS.item[kind]).fill("engineer"), "specialist"]);
    expect(simulation.wakes).toEqual([expect.stringContaining("`vx decide c retry` or `vx decide c skip`")]);
  },
);

test("a large campaign runs no more items than there are soldiers, and its wake and its digest stay small", () => {
  const draft = draftOf(40, wellBehaved);
  const simulation = new Simulation(wellBehaved, {
    ...draft,
    items: draft.items.with(39, { ...draft.items[39], after: ["TASK-1"] } as never),
  });
  const running = ({ campaign } = simulation) =>
    campaign.items.filter((item) => itemStatus(campaign, item) === "running");
  const teach = (job: Job) => {
    const event = simulation.outcome(job);
    return event.type === "reported"
      ? { ...event, report: { ...event.report, text: `Lessons: ${"é".repeat(5000)}` } }
      : event;
  };

  while (simulation.step(teach)) expect(running().length).toBeLessThanOrEqual(3);

  const { campaign, wakes } = simulation;
  const lessons = digest(campaign, campaign.items[39] as never);
  expect(wakes[0]).toContain("40 of 40 items done");
  expect(Buffer.byteLength(wakes[0] ?? "")).toBeLessThan(1100);
  expect(Buffer.byteLength(lessons)).toBeLessThanOrEqual(4096);
  expect(lessons).toMatch(/^> TASK-1: é/);
});
