import { existsSync, realpathSync } from "node:fs";
import { basename } from "node:path";
import { VxError } from "../../base/error.ts";
import { renderTemplate } from "../../base/template.ts";
import type { Forum, Subject } from "../../forum/forum.ts";
import { type Format, formatOf, readSource } from "../../forum/source.ts";
import type { Origin } from "../../project/environments.ts";
import type { CampaignView } from "../../protocol/campaigns.ts";
import type { BoardCampaign } from "../../protocol/pages.ts";
import { describeCampaign } from "../campaign-view.ts";
import type { Services } from "../services.ts";

/** Something to read, as opposed to a mission's diff. */
export interface Document {
  format: Format;
  name: string;
  text: string;
  /** Its file, if it has one. */
  path: string | undefined;
}

export function projectOfWork(services: Services, id: string): string | undefined {
  return (services.campaigns.find(id) ?? services.tasks.find(id))?.projectId;
}

/** Opens the forum of a task or a campaign. What its soldier cannot take goes to the commander that dispatched it. */
export function openWork(services: Services, id: string, opener: Origin): Forum {
  const task = services.tasks.find(id);
  const origin = task && opener.commander === null ? task.origin : opener;
  const subject: Subject = { kind: task?.assignment.kind ?? "campaign", name: id };
  return services.forums.open(subject, projectOfWork(services, id) ?? "", origin);
}

export function readDocument(services: Services, { kind, name }: Subject): Document {
  if (kind === "file") {
    return { format: formatOf(name), name: basename(name), text: readSource(name), path: name };
  }
  if (kind === "campaign") return readPlan(services, name);
  const { result, state } = services.tasks.get(name);
  if (result) return { format: "markdown", name: "report.md", text: result, path: undefined };
  throw new VxError("no_report", `There is no report yet: the scout is ${state.status}.`, {
    hint: "It is shown here as soon as there is one.",
  });
}

/** The plan as the person may have edited it, and after it what passing the gate would run. */
function readPlan(services: Services, id: string): Document {
  const campaign = services.campaigns.get(id);
  const { files, todo, notes } = describeCampaign(services, campaign);
  const path = files.plan && existsSync(files.plan) ? realpathSync.native(files.plan) : undefined;
  const plan = path ? readSource(path) : (campaign.draft?.plan ?? "");
  const items = todo.map((item) => ({
    ...item,
    title: literal(item.title),
    check: codeCell(item.check),
    model: literal(item.model ?? ""),
  }));
  const rest = renderTemplate("forum/items", {
    items,
    hasItems: items.length > 0,
    notes: notes.map(literal),
    hasNotes: notes.length > 0,
  });
  return { format: "markdown", name: "plan.md", text: `${plan}\n\n${rest}`, path };
}

function literal(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

function codeCell(text: string): string {
  const fence = "`".repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence} ${text.replace(/\s+/g, " ").replaceAll("|", "\\|")} ${fence}`;
}

export function boardCampaign({ id, title, status, progress, question, todo }: CampaignView): BoardCampaign {
  const graph = todo.map(({ evidence, audits, diagnosis, ...item }) => item);
  return { id, title, status, progress, question, graph };
}
