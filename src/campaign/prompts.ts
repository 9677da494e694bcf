import { renderTemplate } from "../base/template.ts";
import { oneLine, quote } from "../base/text.ts";
import type { TaskRequest } from "../task/request.ts";
import { type Advice, type Campaign, findItem, type Item, type Member } from "./campaign.ts";
import { OWNER_KIND } from "./context.ts";

const MAX_DIGEST_BYTES = 4096;

/** The task that a member is dispatched as. With `isUnattended` the architect is told not to interview. */
export function orderFor(campaign: Campaign, { task, role, item: itemId }: Member, isUnattended: boolean): TaskRequest {
  const { phase, draft, files } = campaign;
  const item = findItem(campaign, itemId);
  const order = { id: task, role, owner: { kind: OWNER_KIND, id: campaign.id } };
  const view = { goal: campaign.goal, files, plan: draft?.plan.trim(), todo: draft?.todo.trim() };
  if (!item) {
    const wish = phase.name === "drafting" && phase.wish;
    const more = { context: quoted(campaign.context), isUnattended, wish };
    const prompt = renderTemplate(`campaign/${role}`, { ...view, ...more, goal: campaign.goal || campaign.title });
    const editOnly = role === "architect" ? [files.plan, files.todo] : undefined;
    return { ...order, prompt, editOnly, base: campaign.base, title: campaign.title };
  }
  const commit = item.stage.name === "auditing" ? item.stage.proof.commit : item.work?.head;
  const prompt = renderTemplate(`campaign/${role}`, {
    ...view,
    ...itemView(item),
    commit,
    branch: campaign.branch,
    isClaim: item.engineer === null,
    lessons: role === "engineer" && digest(campaign, item),
  });
  const common = { ...order, prompt, base: campaign.branch, title: `${item.id}: ${item.title}` };
  if (role === "engineer") return { ...common, profile: item.profile ?? undefined };
  return { ...common, onTopOf: commit ? [commit] : [] };
}

/** What to tell a member that has answered before. Undefined if it is only to go on. */
export function followUpFor(campaign: Campaign, { role, item: itemId }: Member): string | undefined {
  const { phase, files } = campaign;
  if (phase.name === "drafting") {
    const { faults, advice, wish } = phase;
    if (faults.length > 0) return renderTemplate("campaign/faults", { files, faults });
    return wish || advice.length > 0
      ? renderTemplate("campaign/revise", { files, wish, advice: quoted(advice) })
      : undefined;
  }
  const item = findItem(campaign, itemId);
  if (item?.stage.name === "auditing")
    return item.stage.reasked ? renderTemplate("campaign/no-verdict", item.stage.proof) : undefined;
  if (role !== "engineer" || item?.stage.name !== "building") return undefined;
  const { problem, stage } = item;
  const isRepairable = problem !== null && problem.kind !== "outside";
  if (stage.order === null && problem?.repair) return problem.repair.prompt;
  if (stage.order === null)
    return isRepairable
      ? renderTemplate(`campaign/${problem.kind === "audit" ? "failed-audit" : "no-evidence"}`, itemView(item))
      : undefined;
  return isRepairable || stage.order
    ? renderTemplate("campaign/retry", { ...itemView(item), branch: campaign.branch })
    : undefined;
}

/** What earlier engineers learned: first those whose items this one follows, then the latest, as far as there is room. */
export function digest({ items }: Campaign, { after }: Item): string {
  const rank = ({ id, stage }: Item): number =>
    (stage.name === "done" ? stage.order : 0) + (after.includes(id) ? items.length : 0);
  const teachers = items
    .filter(({ stage, lesson }) => stage.name === "done" && lesson)
    .sort((a, b) => rank(b) - rank(a));
  const lines: string[] = [];
  let bytes = 0;
  for (const { id, lesson } of teachers) {
    const line = `> ${id}: ${oneLine(lesson, lesson.length)}`;
    bytes += Buffer.byteLength(line) + 1;
    if (bytes > MAX_DIGEST_BYTES) break;
    lines.push(line);
  }
  return lines.join("\n");
}

function itemView({ id, title, details, check, problem, diagnosis, stage }: Item): object {
  return {
    id,
    title,
    details,
    check: check.replace(/^/gm, "    "),
    reason: problem?.reason,
    quoted: problem?.quoted && quote(problem.quoted),
    diagnosis: diagnosis && quote(diagnosis),
    order: stage.name === "building" && stage.order,
  };
}

function quoted(advice: Advice[]): Advice[] {
  return advice.map(({ role, text }) => ({ role, text: quote(text) }));
}
