import { join, resolve } from "node:path";
import type { Campaign, Item } from "../campaign/campaign.ts";
import { itemDetail, itemStatus, progressOf, questionsOf, statusOf } from "../campaign/status.ts";
import { wavesOf } from "../campaign/todo/graph.ts";
import type { CampaignSummary, CampaignView, EvidenceView } from "../protocol/campaigns.ts";
import { isClosed, type Task } from "../task/task.ts";
import type { Services } from "./services.ts";
import { viewUsage } from "./views.ts";

export function summarizeCampaign(campaign: Campaign): CampaignSummary {
  return { id: campaign.id, status: statusOf(campaign), title: campaign.title, progress: progressOf(campaign) };
}

export function describeCampaign({ campaigns, projects, tasks }: Services, campaign: Campaign): CampaignView {
  const { phase, files, draft, items, ending } = campaign;
  const { root } = projects.get(campaign.projectId);
  const [question] = questionsOf(campaign);
  const waves = wavesOf(items);
  const models = draft?.models ?? [];
  const isPublished = campaign.revisions === null;
  return {
    ...summarizeCampaign(campaign),
    projectId: campaign.projectId,
    goal: campaign.goal,
    phase:
      phase.name === "gate"
        ? "gate"
        : phase.name === "branching" || phase.name === "building"
          ? "building"
          : "planning",
    branch: campaign.branch,
    base: campaign.base,
    files: {
      plan: isPublished && draft?.plan ? join(root, files.plan) : null,
      todo: isPublished ? resolve(root, files.source ?? files.todo) : null,
    },
    todo: items.map((item) => ({
      id: item.id,
      title: item.title,
      status: itemStatus(campaign, item),
      detail: itemDetail(campaign, item),
      after: item.after,
      wave: waves.get(item.id) ?? 1,
      check: item.check,
      critical: item.critical,
      profile: item.profile,
      model: models.find(({ role, profile }) => role === "engineer" && profile === item.profile)?.model ?? null,
      evidence: viewEvidence(item),
      audits: item.audits,
      needsApproval: item.needsApproval,
      diagnosis: item.diagnosis,
      task: item.engineer,
    })),
    question: question
      ? {
          kind: question.kind,
          text: question.text,
          quoted: question.quoted?.text ?? null,
          options: question.options,
          item: question.item,
        }
      : null,
    models,
    notes: [...campaign.notes, ...(ending?.quoted ? ending.quoted.split("\n") : [])],
    tasks: campaign.members
      .filter(({ task }) => isOpen(tasks.find(task)))
      .map(({ task, role, item }) => ({ id: task, role, item })),
    usage: viewUsage(campaigns.usage(campaign)),
    budget: campaign.budget,
    landedAs: campaign.landed?.to ?? null,
    pullRequest: campaign.shipped?.url ?? null,
    rescueRef: campaign.rescueRef,
    closed: campaign.closure !== null,
    createdAt: new Date(campaign.createdAt).toISOString(),
    endedAt: ending && new Date(ending.at).toISOString(),
  };
}

function isOpen(task: Task | undefined): boolean {
  return task !== undefined && !isClosed(task);
}

function viewEvidence({ stage }: Item): EvidenceView | null {
  if (stage.name !== "done") return null;
  const { commit, command, result, at } = stage.proof;
  return { commit, command, result, mergedAs: stage.mergedAs, at: new Date(at).toISOString() };
}
