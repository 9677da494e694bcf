import { VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import { SerialQueues } from "../base/queue.ts";
import type { LandingOutcome } from "../delivery/landing/outcome.ts";
import type { LandingCaller } from "../delivery/landing/task-landings.ts";
import type { Usage } from "../harness/events.ts";
import type { Requester } from "../task/request.ts";
import type { Task } from "../task/task.ts";
import { interpretAnswer } from "./answer.ts";
import type { Campaign } from "./campaign.ts";
import { type CampaignDeps, dollarsUsed, liveSpending, OWNER_KIND } from "./context.ts";
import { jobsOf } from "./jobs.ts";
import { diffCampaign, landCampaign, recoverLanding, undoCampaign } from "./landing.ts";
import type { CampaignRunner } from "./runner.ts";
import type { CampaignOrder } from "./start.ts";
import { questionsOf, statusOf } from "./status.ts";
import type { CampaignStore } from "./store.ts";

/** How long `abort` waits for its soldiers to stop. They are stopped all the same if it gives up. */
const CLEANUP_TIMEOUT = 20_000;

/** Everything that can be done with campaigns. Methods take full ids; `match` turns what a person typed into one. */
export class Campaigns {
  readonly changed = new Listeners();
  readonly #deps: CampaignDeps;
  readonly #store: CampaignStore;
  readonly #runners = new Map<string, CampaignRunner>();
  readonly #landings = new SerialQueues();
  /** Loaded with the first campaign, since it brings the Markdown parser along. */
  #Runner: typeof CampaignRunner | undefined;

  constructor(deps: CampaignDeps) {
    this.#deps = deps;
    this.#store = deps.campaignStore;
    this.#store.changed.add((campaign) => {
      this.#follow(campaign);
      this.changed.emit();
    });
    deps.environments.learned.add(() => {
      for (const { id, pause } of this.#store.working()) if (pause?.kind === "environment") this.#store.reconsider(id);
    });
    deps.tasks.changed.add((task) => this.#checkBudget(task));
  }

  start(): void {
    this.#store.offerWakes();
    for (const campaign of this.#store.working()) {
      this.#store.reconsider(campaign.id);
      this.#recover(campaign).catch((error) =>
        this.#deps.log.problem(`Could not resume campaign ${campaign.id}`, error),
      );
    }
  }

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return this.#store.working().some((campaign) => jobsOf(campaign).length > 0);
  }

  /** Open or closed. */
  find(id: string): Campaign | undefined {
    return this.#store.find(id);
  }

  get(id: string): Campaign {
    return this.#store.get(id);
  }

  /** The campaign whose id starts so. A closed one needs its whole id, so that it shadows no open task. */
  match(prefix: string): Campaign | undefined {
    const start = prefix.toLowerCase();
    const open = this.#store.working().filter(({ id }) => id.startsWith(start));
    if (open.length <= 1) return open[0] ?? (/^\w+$/.test(start) ? this.find(start) : undefined);
    throw new VxError("ambiguous_task", `"${prefix}" starts the ids of ${open.map(({ id }) => id).join(" and ")}.`, {
      hint: "Give more of the id.",
    });
  }

  /** Oldest first. */
  open(projectId: string): Campaign[] {
    return this.#store.working().filter((campaign) => campaign.projectId === projectId && !campaign.closure);
  }

  damagedRecords(): string[] {
    return this.#store.damaged();
  }

  usage(campaign: Campaign): Usage {
    return liveSpending(this.#deps, campaign).spent;
  }

  diff(id: string): Promise<string> {
    return diffCampaign(this.#deps, this.get(id));
  }

  async begin(order: CampaignOrder, by: Requester): Promise<Campaign> {
    const [{ startCampaign }] = await Promise.all([import("./start.ts"), this.#load()]);
    const { id } = this.find(order.id) ?? (await startCampaign(this.#deps, this.#store, order, by));
    return this.#waitUntil(id, ({ phase, ending }) => phase.name !== "branching" || ending !== null);
  }

  /** Answers its first open question, for `vx decide`; null dismisses it. At the gate, `addendum` joins the plan. */
  async decide(id: string, reply: string | null, by?: Requester, addendum = ""): Promise<void> {
    const campaign = this.get(id);
    const [question] = questionsOf(campaign);
    if (!question) {
      throw new VxError("not_blocked", `Campaign ${id} is ${statusOf(campaign)}, and has no open question.`, {
        hint: `See \`vx campaign status ${id}\`.`,
      });
    }
    if (question.kind === "soldier" && question.task) {
      await this.#deps.tasks.decide(question.task, reply, by);
      return;
    }
    const answer = interpretAnswer(id, question, reply);
    const item = question.item ?? "";
    if (by && !this.#deps.environments.lookUp(campaign.origin)) this.#adopt(campaign, by);
    if (answer.action === "proceed" || answer.action === "modify") {
      const { readPersonsDraft } = await import("./drafts.ts");
      const read = await readPersonsDraft(this.#deps, this.get(id));
      const draft = { ...read, plan: read.plan + addendum };
      const wish = answer.action === "modify" ? answer.words : undefined;
      this.#store.apply(id, wish === undefined ? { type: "proceeded", draft } : { type: "modified", draft, wish });
    } else if (answer.action === "retry") this.#store.apply(id, { type: "retried", item, words: answer.words });
    else if (answer.action === "skip") this.#store.apply(id, { type: "skipped", item });
    else if (answer.action !== "continue") await this.abort(id, { discard: answer.action === "cancel" });
    else if (question.kind === "budget") this.#raise(campaign, answer.limit);
    else this.#store.apply(id, { type: "resumed" });
  }

  /** Stops its soldiers and keeps their work. With `discard` it is closed too, and that work kept under rescue refs. */
  async abort(id: string, { discard }: { discard: boolean }): Promise<Campaign> {
    const campaign = this.get(id);
    this.#assertNotLanding(id);
    if (campaign.landed || (!discard && campaign.ending && campaign.ending.status !== "aborted")) {
      throw new VxError("campaign_ended", `Campaign ${id} is ${statusOf(campaign)}, so nothing of it is running.`, {
        hint: campaign.landed
          ? `\`vx land ${id} --undo\` reverts it.`
          : `\`vx campaign abort ${id} --discard\` closes it.`,
      });
    }
    this.#store.apply(id, { type: "aborted", discard });
    return this.#waitUntil(id, (latest) => jobsOf(latest).length === 0);
  }

  /** Goes on after an abort, a failure, a stop or a restart. Finished items stay finished, and failed ones are retried. */
  resume(id: string, by: Requester | undefined, budget?: number): Campaign {
    const campaign = this.get(id);
    this.#assertNotLanding(id);
    const status = statusOf(campaign);
    if (campaign.closure || status === "done" || status === "shipped") {
      throw new VxError(
        "not_resumable",
        `Campaign ${id} is ${campaign.closure && !campaign.landed ? "closed" : status}.`,
        {
          hint: campaign.closure ? "Start another with `vx campaign start`." : `\`vx land ${id}\` lands it.`,
        },
      );
    }
    if (by) this.#adopt(campaign, by);
    if (budget !== undefined) this.#raise(campaign, budget);
    return this.#store.apply(id, { type: "resumed" });
  }

  /** Holds a project's campaigns where they are, for `vx stop --all`. */
  async pause(projectId: string): Promise<void> {
    for (const { id } of this.open(projectId)) this.#store.apply(id, { type: "stopped" });
  }

  /** `vx land` of its branch. It goes on even if the asker goes away. */
  land(id: string, { undo }: { undo: boolean }, caller: LandingCaller): Promise<LandingOutcome> {
    // One after another, so that a second command finds the first one's outcome in the record.
    return this.#landings.run(id, async () => {
      const outcome = await (undo ? undoCampaign : landCampaign)(this.#deps, this.#store, id, caller);
      await this.#waitUntil(id, ({ closure }) => closure?.state !== "closing");
      return outcome;
    });
  }

  async #recover(campaign: Campaign): Promise<void> {
    const recovery = recoverLanding(this.#deps, this.#store, campaign);
    // Its soldiers are stopped and its tasks closed even if git cannot say whether it landed.
    await Promise.all([recovery, this.#load().then(() => this.#follow(this.get(campaign.id)))]);
  }

  async #load(): Promise<void> {
    this.#Runner = (await import("./runner.ts")).CampaignRunner;
  }

  #follow(campaign: Campaign): void {
    if (!this.#Runner) return;
    const { id } = campaign;
    const runner = this.#runners.get(id) ?? new this.#Runner(this.#deps, this.#store, id);
    this.#runners.set(id, runner);
    runner.follow(campaign);
    if (campaign.closure?.state === "closed") this.#runners.delete(id);
  }

  #checkBudget({ owner }: Task): void {
    const campaign = owner?.kind === OWNER_KIND ? this.#store.working().find(({ id }) => id === owner.id) : undefined;
    if (!campaign?.budget || campaign.pause || dollarsUsed(this.#deps, campaign) < campaign.budget) return;
    setImmediate(() => this.#store.reconsider(campaign.id));
  }

  /** To `limit`, or by as much again: counted from what was spent, since one reply can overshoot by more than that. */
  #raise(campaign: Campaign, limit: number | undefined): void {
    const spent = dollarsUsed(this.#deps, campaign);
    if (limit !== undefined && limit <= spent) {
      throw new VxError("budget_spent", `Campaign ${campaign.id} has already used $${spent.toFixed(2)}.`, {
        hint: "Name a budget above that.",
      });
    }
    this.#store.apply(campaign.id, { type: "raised", budget: limit ?? spent + (campaign.budget ?? 0) });
  }

  /** Whoever takes a campaign up lends it their environment, and a commander who does gets its wakes. */
  #adopt(campaign: Campaign, { origin, commander }: Requester): void {
    if (!commander && this.#deps.environments.lookUp(campaign.origin)) return;
    const kept = commander ?? campaign.commander;
    this.#store.apply(campaign.id, {
      type: "adopted",
      origin: { ...origin, commander: kept?.id ?? null },
      commander: kept,
    });
  }

  #assertNotLanding(id: string): void {
    if (!this.#landings.isBusy(id)) return;
    throw new VxError("campaign_landing", `Campaign ${id} is being landed.`, { hint: "Try again once that is over." });
  }

  /** Waits until `predicate` holds or the timeout ends, and returns the campaign as it is then. */
  #waitUntil(id: string, predicate: (campaign: Campaign) => boolean): Promise<Campaign> {
    return new Promise((resolve) => {
      const finish = (): void => {
        stop();
        clearTimeout(timer);
        resolve(this.get(id));
      };
      const stop = this.#store.changed.add((campaign) => campaign.id === id && predicate(campaign) && finish());
      const timer = setTimeout(finish, CLEANUP_TIMEOUT);
      if (predicate(this.get(id))) finish();
    });
  }
}
