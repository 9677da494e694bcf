import { VxError } from "../../base/error.ts";
import { oneLine } from "../../base/text.ts";
import { hasChanges } from "../../camp/start-point.ts";
import type { Campaign } from "../../campaign/campaign.ts";
import type { CampaignDetail, CampaignSummary, CampaignView, campaignMethods } from "../../protocol/campaigns.ts";
import { idFor } from "../../store/id.ts";
import type { Call, Handlers } from "../call.ts";
import { describeCampaign, summarizeCampaign } from "../campaign-view.ts";
import { stream } from "../changes.ts";
import type { Services } from "../services.ts";

type Asking = Pick<Call, "knownProject">;

export function campaignHandlers(services: Services): Handlers<typeof campaignMethods> {
  const { campaigns } = services;
  const view = (campaign: Campaign): CampaignView => describeCampaign(services, campaign);
  const named = (prefix: string): Campaign => campaigns.match(prefix) ?? campaigns.get(prefix);
  const open = ({ knownProject }: Asking): Campaign[] => (knownProject ? campaigns.open(knownProject.id) : []);

  /** A command that changes a campaign does not guess between several: `fits` are its tests, most telling first. */
  function meant(prefix: string | undefined, call: Asking, ...fits: ((campaign: Campaign) => boolean)[]): string {
    if (prefix !== undefined) return named(prefix).id;
    const [only, ...others] = [...fits, () => true].map((fit) => open(call).filter(fit)).find((some) => some[0]) ?? [];
    if (!only) throw new VxError("no_campaign", "This project has no open campaign.", { hint: START_HINT });
    if (others.length === 0) return only.id;
    const listed = [only, ...others].map(({ id, title }) => `${id} (${oneLine(title, 40)})`).join(", ");
    throw new VxError("ambiguous_campaign", `There are several campaigns: ${listed}.`, { hint: "Name one by its id." });
  }

  return {
    async campaignStart({ nonce, goal = "", ...order }, call) {
      const by = await call.dispatcher();
      const context = { project: by.project, env: services.environments.lookUpOrPaths(by.origin) };
      // Asked first, since the campaign may put its todo in the checkout.
      const isDirty = await hasChanges(context).catch(() => false);
      const campaign = await campaigns.begin({ ...order, id: idFor(nonce), goal }, by);
      const resumable = campaigns
        .open(by.project.id)
        .filter(({ id, ending }) => id !== campaign.id && ending && ending.status !== "done");
      const warnings = [
        ...(isDirty
          ? [`Soldiers start from ${campaign.base} as it is committed, without your uncommitted changes.`]
          : []),
        ...resumable.map(({ id }) => `Campaign ${id} is unfinished; \`vx campaign resume ${id}\` goes on with it.`),
      ];
      return { ...view(campaign), commander: by.origin.commander, warnings };
    },

    campaign({ id: prefix, watch }, call) {
      const all = open(call);
      const id = (prefix === undefined ? (all.findLast(({ ending }) => !ending) ?? all.at(-1)) : named(prefix))?.id;
      const read = (): CampaignView | null => (id === undefined ? null : view(campaigns.get(id)));
      return watch && id ? stream(services, call, read) : read();
    },

    async campaignResume({ id: prefix, budget }, call) {
      const id = meant(
        prefix,
        call,
        ({ ending }) => !ending,
        ({ ending }) => ending?.status !== "done",
      );
      return view(campaigns.resume(id, call.knownProject && (await call.dispatcher()), budget));
    },

    campaignAbort: async ({ id, discard }, call) =>
      view(
        await campaigns.abort(
          meant(id, call, ({ ending }) => !ending),
          { discard },
        ),
      ),
  };
}

const START_HINT = 'Start one with `vx campaign start "<goal>"`.';

/** The campaign that an id or prefix names, if any. */
export function findCampaign({ campaigns }: Services, prefix: string): CampaignSummary | undefined {
  const campaign = campaigns.match(prefix);
  return campaign && summarizeCampaign(campaign);
}

export function openCampaigns({ campaigns }: Services, projectId: string): CampaignSummary[] {
  return campaigns.open(projectId).map(summarizeCampaign);
}

/** A project's open campaigns. */
export function campaignViews(services: Services, projectId: string): CampaignView[] {
  return services.campaigns.open(projectId).map((campaign) => describeCampaign(services, campaign));
}

export function campaignDetail(services: Services, prefix: string): CampaignDetail | undefined {
  const campaign = services.campaigns.match(prefix);
  return campaign && { ...describeCampaign(services, campaign), plan: campaign.draft?.plan ?? "" };
}
