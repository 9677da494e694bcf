import { VxError } from "../../base/error.ts";
import type { Call } from "../call.ts";
import type { Services } from "../services.ts";
import { findCampaign } from "./campaigns.ts";

/** What an id or prefix names, for the commands that take a task or a campaign. */
export function resolveSubject(
  services: Services,
  prefix: string,
  call: Pick<Call, "knownProject">,
): { kind: "task" | "campaign"; id: string } {
  const campaign = findCampaign(services, prefix);
  if (!campaign) return { kind: "task", id: services.tasks.resolve(prefix, call.knownProject?.id).id };
  const rival = services.tasks.open().find((task) => task.id.startsWith(prefix));
  if (!rival) return { kind: "campaign", id: campaign.id };
  throw new VxError("ambiguous_task", `"${prefix}" starts the ids of campaign ${campaign.id} and task ${rival.id}.`, {
    hint: "Give more of the id.",
  });
}

/** The full id, for the commands that take only a task. */
export function resolveTask(services: Services, prefix: string, call: Pick<Call, "knownProject">): string {
  const { kind, id } = resolveSubject(services, prefix, call);
  if (kind === "task") return id;
  throw new VxError("not_a_task", `${id} is a campaign, and this command takes a task.`, {
    hint: `Run \`vx campaign status ${id}\`; \`vx campaign abort\` and \`vx campaign resume\` stop and restart it.`,
  });
}
