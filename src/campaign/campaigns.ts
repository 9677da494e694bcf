import { VxError } from "../error.ts";
import type { Usage } from "../harness/events.ts";
import type { Asker } from "../landing/missions.ts";
import type { Outcome } from "../landing/outcome.ts";
import { Listeners } from "../listeners.ts";
import type { Dispatcher } from "../task/order.ts";
import type { Task } from "../task/task.ts";
import { CampaignBook } from "./book.ts";
import type { Campaign } from "./campaign.ts";
import { cargoOf, diffCampaign, landCampaign, recoverLanding, undoCampaign } from "./closing.ts";
import { type CampaignDeps, dollarsUsed, liveSpending, OWNER_KIND } from "./context.ts";
import { jobsOf } from "./jobs.ts";
import { rule } from "./ruling.ts";
import type { Runner } from "./runner.ts";
import { questionsOf, statusOf } from "./standing.ts";
import type { CampaignOrder } from "./start.ts";

/** How long `abort` waits for its soldiers to stop. They are stopped all the same if it gives up. */
const CHORE_PATIENCE = 20_000;

/** Everything that can be done with campaigns. Methods take full ids; `match` turns what a person typed into one. */
export class Campaigns {
  readonly changed = new Listeners();
  readonly #deps: CampaignDeps;
  readonly #book: CampaignBook;
  readonly #runners = new Map<string, Runner>();
  readonly #landings = new Map<string, Promise<Outcome>>();
  /** Loaded with the first campaign, since it brings the Markdown parser along. */
  #Runner: typeof Runner | undefined;

  constructor(deps: CampaignDeps) {
    this.#deps = deps;
    this.#book = new CampaignBook(deps);
    this.#book.changed.add((campaign, before) => {
      this.#follow(campaign);
      if (campaign.news?.id !== before?.news?.id) this.#offerWake(campaign);
      this.changed.emit();
    });
    deps.environments.learned.add(() => {
      for (const { id, pause } of this.#book.working()) if (pause?.kind === "environment") this.#book.reconsider(id);
    });
    deps.tasks.changed.add((task) => this.#mindBudget(task));
    deps.shipping.addSource((id) => {
      const campaign = this.find(id);
      return campaign && cargoOf(deps, this.#book, campaign);
    });
  }

  /** Called once at each start, just before the tasks'. */
  start(): void {
    for (const campaign of this.#book.working()) {
      this.#offerWake(campaign);
      this.#book.reconsider(campaign.id);
      this.#recover(campaign).catch((error) =>
        this.#deps.log.problem(`Could not resume campaign ${campaign.id}`, error),
      );
    }
  }

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return this.#book.working().some((campaign) => jobsOf(campaign).length > 0);
  }

  /** Open or closed. */
  find(id: string): Campaign | undefined {
    return this.#book.find(id);
  }

  get(id: string): Campaign {
    return this.#book.get(id);
  }

  /** The campaign whose id starts so. A closed one needs its whole id, so that it shadows no open task. */
  match(prefix: string): Campaign | undefined {
    const start = prefix.toLowerCase();
    const open = this.#book.working().filter(({ id }) => id.startsWith(start));
    if (open.length <= 1) return open[0] ?? (/^\w+$/.test(start) ? this.find(start) : undefined);
    throw new VxError("ambiguous_task", `"${prefix}" starts the ids of ${open.map(({ id }) => id).join(" and ")}.`, {
      hint: "Give more of the id.",
    });
  }

  /** Oldest first. */
  open(projectId: string): Campaign[] {
    return this.#book.working().filter((campaign) => campaign.projectId === projectId && !campaign.closure);
  }

  damagedRecords(): string[] {
    return this.#book.damaged();
  }

  usage(campaign: Campaign): Usage {
    return liveSpending(this.#deps, campaign).spent;
  }

  diff(id: string): Promise<string> {
    return diffCampaign(this.#deps, this.get(id));
  }

  async begin(order: CampaignOrder, by: Dispatcher): Promise<Campaign> {
    const [{ startCampaign }] = await Promise.all([import("./start.ts"), this.#load()]);
    const { id } = this.find(order.id) ?? (await startCampaign(this.#deps, this.#book, order, by));
    return this.#once(id, ({ phase, ending }) => phase.name !== "branching" || ending !== null);
  }

  /** Answers its first open question, for `vx decide`; null dismisses it. At the gate, `addendum` joins the plan. */
  async decide(id: string, reply: string | null, by?: Dispatcher, addendum = ""): Promise<void> {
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
    const ruling = rule(id, question, reply);
    const item = question.item ?? "";
    if (by && !this.#deps.environments.lookUp(campaign.origin)) this.#adopt(campaign, by);
    if (ruling.action === "proceed" || ruling.action === "modify") {
      const { readPersonsDraft } = await import("./drafts.ts");
      const read = await readPersonsDraft(this.#deps, this.get(id));
      const draft = { ...read, plan: read.plan + addendum };
      const wish = ruling.action === "modify" ? ruling.words : undefined;
      this.#book.apply(id, wish === undefined ? { type: "proceeded", draft } : { type: "modified", draft, wish });
    } else if (ruling.action === "retry") this.#book.apply(id, { type: "retried", item, words: ruling.words });
    else if (ruling.action === "skip") this.#book.apply(id, { type: "skipped", item });
    else if (ruling.action !== "continue") await this.abort(id, { discard: ruling.action === "cancel" });
    else if (question.kind === "budget") this.#raise(campaign, ruling.limit);
    else this.#book.apply(id, { type: "resumed" });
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
    this.#book.apply(id, { type: "aborted", discard });
    return this.#once(id, (latest) => jobsOf(latest).length === 0);
  }

  /** Goes on after an abort, a failure, a stop or a restart. Finished items stay finished, and failed ones are retried. */
  resume(id: string, by: Dispatcher | undefined, budget?: number): Campaign {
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
    return this.#book.apply(id, { type: "resumed" });
  }

  /** Holds a project's campaigns where they are, for `vx stop --all`. */
  async pause(projectId: string): Promise<void> {
    for (const { id } of this.open(projectId)) this.#book.apply(id, { type: "stopped" });
  }

  /** `vx land` of its branch. It goes on even if the asker goes away. */
  land(id: string, { undo }: { undo: boolean }, asker: Asker): Promise<Outcome> {
    const land = async (): Promise<Outcome> => {
      const outcome = await (undo ? undoCampaign : landCampaign)(this.#deps, this.#book, id, asker);
      await this.#once(id, ({ closure }) => closure?.state !== "closing");
      return outcome;
    };
    // One after another, so that a second command finds the first one's outcome in the record.
    const landing = Promise.allSettled([this.#landings.get(id)])
      .then(land)
      .finally(() => this.#landings.get(id) === landing && this.#landings.delete(id));
    this.#landings.set(id, landing);
    return landing;
  }

  async #recover(campaign: Campaign): Promise<void> {
    const recovery = recoverLanding(this.#deps, this.#book, campaign);
    // Its soldiers are stopped and its tasks closed even if git cannot say whether it landed.
    await Promise.all([recovery, this.#load().then(() => this.#follow(this.get(campaign.id)))]);
  }

  async #load(): Promise<void> {
    this.#Runner = (await import("./runner.ts")).Runner;
  }

  #follow(campaign: Campaign): void {
    if (!this.#Runner) return;
    const { id } = campaign;
    const runner = this.#runners.get(id) ?? new this.#Runner(this.#deps, this.#book, id);
    this.#runners.set(id, runner);
    runner.follow(campaign);
    if (campaign.closure?.state === "closed") this.#runners.delete(id);
  }

  #offerWake({ id, news, projectId, origin }: Campaign): void {
    const { wakes } = this.#deps;
    if (!news) wakes.withdraw(id);
    else
      wakes.offer(
        { ...news, subject: id, projectId, commander: origin.commander },
        () => void this.#book.apply(id, { type: "heard", news: news.id }),
      );
  }

  #mindBudget({ owner }: Task): void {
    const campaign = owner?.kind === OWNER_KIND ? this.#book.working().find(({ id }) => id === owner.id) : undefined;
    if (!campaign?.budget || campaign.pause || dollarsUsed(this.#deps, campaign) < campaign.budget) return;
    setImmediate(() => this.#book.reconsider(campaign.id));
  }

  /** To `limit`, or by as much again: counted from what was spent, since one reply can overshoot by more than that. */
  #raise(campaign: Campaign, limit: number | undefined): void {
    const spent = dollarsUsed(this.#deps, campaign);
    if (limit !== undefined && limit <= spent) {
      throw new VxError("budget_spent", `Campaign ${campaign.id} has already used $${spent.toFixed(2)}.`, {
        hint: "Name a budget above that.",
      });
    }
    this.#book.apply(campaign.id, { type: "raised", budget: limit ?? spent + (campaign.budget ?? 0) });
  }

  /** Whoever takes a campaign up lends it their environment, and a commander who does gets its wakes. */
  #adopt(campaign: Campaign, { origin, commander }: Dispatcher): void {
    if (!commander && this.#deps.environments.lookUp(campaign.origin)) return;
    const kept = commander ?? campaign.commander;
    this.#book.apply(campaign.id, {
      type: "adopted",
      origin: { ...origin, commander: kept?.id ?? null },
      commander: kept,
    });
  }

  #assertNotLanding(id: string): void {
    if (!this.#landings.has(id)) return;
    throw new VxError("campaign_landing", `Campaign ${id} is being landed.`, { hint: "Try again once that is over." });
  }

  /** The campaign, once it is so, or as it is when patience runs out. */
  #once(id: string, isSo: (campaign: Campaign) => boolean): Promise<Campaign> {
    return new Promise((resolve) => {
      const finish = (): void => {
        stop();
        clearTimeout(timer);
        resolve(this.get(id));
      };
      const stop = this.#book.changed.add((campaign) => campaign.id === id && isSo(campaign) && finish());
      const timer = setTimeout(finish, CHORE_PATIENCE);
      if (isSo(this.get(id))) finish();
    });
  }
}
