import { join } from "node:path";
import { VxError } from "../base/error.ts";
import { StateStore } from "../machine/store.ts";
import { CachedRecords } from "../store/cached-records.ts";
import { Records } from "../store/records.ts";
import { type Campaign, campaignSchema } from "./campaign.ts";
import { type CampaignStoreDeps, conditionsOf, dollarsUsed } from "./context.ts";
import { type CampaignEvent, transition } from "./machine.ts";
import { campaignMigrations as migrations } from "./migrations.ts";

export class CampaignStore extends StateStore<Campaign, CampaignEvent> {
  readonly #deps: CampaignStoreDeps;
  readonly #archive: Records<Campaign>;

  constructor(deps: CampaignStoreDeps) {
    const folder = join(deps.home, "campaigns");
    super(new CachedRecords(folder, campaignSchema, deps.log, { spare: true, migrations }), deps.wakes);
    this.#deps = deps;
    this.#archive = new Records(join(folder, "closed"), campaignSchema, deps.log, { migrations });
  }

  /** Has a campaign take in conditions that may have changed. It is for timers and listeners, so it never throws. */
  reconsider(id: string): void {
    try {
      this.apply(id, { type: "reconsidered" });
    } catch (error) {
      this.#deps.log.problem(`Could not go on with campaign ${id}`, error);
    }
  }

  protected transition(campaign: Campaign, event: CampaignEvent): Campaign {
    const cost = campaign.budget === null ? 0 : dollarsUsed(this.#deps, campaign);
    return transition(campaign, event, conditionsOf(this.#deps, campaign, cost));
  }

  protected isFinished({ closure }: Campaign): boolean {
    return closure?.state === "closed";
  }

  protected archiveOf(): Records<Campaign> {
    return this.#archive;
  }

  protected readArchived(id: string): Campaign | undefined {
    return this.#archive.read(id);
  }

  protected notFound(id: string): Error {
    return new VxError("unknown_campaign", `There is no campaign "${id}".`, {
      hint: "`vx status` lists the open ones.",
    });
  }
}
