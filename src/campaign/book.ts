import { join } from "node:path";
import { VxError } from "../error.ts";
import { Listeners } from "../listeners.ts";
import { Records } from "../store/records.ts";
import { type Campaign, campaignSchema } from "./campaign.ts";
import { type CampaignDeps, conditionsOf, dollarsUsed } from "./context.ts";
import { type CampaignEvent, transition } from "./machine.ts";

/** The campaigns' records. Open ones are in memory; a closed one is archived, and read on demand. */
export class CampaignBook {
  readonly changed = new Listeners<[campaign: Campaign, before: Campaign | undefined]>();
  readonly #deps: CampaignDeps;
  readonly #records: Records<Campaign>;
  readonly #archive: Records<Campaign>;
  readonly #open = new Map<string, Campaign>();

  constructor(deps: CampaignDeps) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "campaigns"), campaignSchema, deps.log, { spare: true });
    this.#archive = new Records(join(deps.home, "campaigns", "closed"), campaignSchema, deps.log);
    for (const campaign of this.#records.readAll().sort((a, b) => a.createdAt - b.createdAt))
      this.#open.set(campaign.id, campaign);
  }

  /** Oldest first. It includes one that has landed or was given up until it is tidied away. */
  working(): Campaign[] {
    return [...this.#open.values()];
  }

  find(id: string): Campaign | undefined {
    return this.#open.get(id) ?? this.#archive.read(id);
  }

  get(id: string): Campaign {
    const campaign = this.find(id);
    if (campaign) return campaign;
    throw new VxError("unknown_campaign", `There is no campaign "${id}".`, {
      hint: "`vx status` lists the open ones.",
    });
  }

  damaged(): string[] {
    return this.#records.damaged();
  }

  apply(id: string, event: CampaignEvent): Campaign {
    const before = this.get(id);
    const cost = before.budget === null ? 0 : dollarsUsed(this.#deps, before);
    const campaign = transition(before, event, conditionsOf(this.#deps, before, cost));
    if (campaign !== before) this.save(campaign, before);
    return campaign;
  }

  /** Has a campaign take in conditions that may have changed. It never throws. */
  reconsider(id: string): void {
    this.tryTo(id, { type: "reconsidered" });
  }

  /** As `apply`, for timers and listeners, so it never throws. */
  tryTo(id: string, event: CampaignEvent): void {
    try {
      this.apply(id, event);
    } catch (error) {
      this.#deps.log.problem(`Could not go on with campaign ${id}`, error);
    }
  }

  save(campaign: Campaign, before?: Campaign): void {
    if (campaign.closure?.state === "closed" && !campaign.news) {
      this.#archive.write(campaign.id, campaign);
      this.#records.remove(campaign.id);
      this.#open.delete(campaign.id);
    } else {
      this.#records.write(campaign.id, campaign);
      this.#open.set(campaign.id, campaign);
    }
    this.changed.emit(campaign, before);
  }
}
