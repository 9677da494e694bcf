import { relative } from "node:path";
import { oneLine, plain, quote } from "../base/text.ts";
import type { CampaignView, ItemStatus, ItemView } from "../protocol/campaigns.ts";
import { formatDollars, formatDuration, formatTokens } from "./format.ts";
import { columns, paint, type Style, table } from "./output.ts";
import { paintStatus } from "./render.ts";

const MARKS: Record<ItemStatus, [string, Style]> = {
  pending: ["○", "dim"],
  running: ["●", "cyan"],
  blocked: ["?", "yellow"],
  done: ["✓", "green"],
  failed: ["✗", "red"],
  skipped: ["-", "dim"],
};

/** The graph, wave by wave, and what to do next. `whileRunning` replaces the advice to wait. */
export function renderCampaign(campaign: CampaignView, whileRunning?: string): string {
  const { id, status, title, question, notes } = campaign;
  const asking = question && [
    oneLine(question.text, 400),
    ...(question.quoted ? [quote(question.quoted)] : []),
    ...(question.kind === "soldier"
      ? question.options.map((text, index) => `  ${index + 1}. ${oneLine(text, 200)}`)
      : []),
  ];
  const next = nextCommand(campaign, whileRunning);
  return [
    [`Campaign ${paint("bold", id)} is ${paintStatus(status)}: ${oneLine(title, 80)}`, table(facts(campaign))],
    renderWaves(campaign),
    notes.length > 0 ? ["From planning:", ...notes.map(quote)] : [],
    [...(asking ?? [oneLine(campaign.progress, 300)]), ...(next ? [`${paint("dim", "Next:")} ${next}`] : [])],
  ]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function facts(campaign: CampaignView): string[][] {
  const { files, usage, budget, phase, models, createdAt, endedAt } = campaign;
  const near = (path: string | null) => path && (path.startsWith(`${process.cwd()}/`) ? relative("", path) : path);
  const spent = usage.tokens > 0 && `${formatTokens(usage.tokens)} tokens, cost ${formatDollars(usage.cost)}`;
  return [
    ["branch", phase === "building" && !campaign.closed && `${campaign.branch}, from ${campaign.base}`],
    ["base", phase !== "building" && campaign.base],
    ["plan", near(files.plan)],
    ["todo", near(files.todo)],
    ...models.map(({ role, profile, model }) => [profile ? `${role}, ${profile}` : role, phase === "gate" && model]),
    ["usage", spent],
    [
      "budget",
      budget !== null &&
        `${formatDollars(budget)}${spent && usage.cost === null ? ", with $1 for each 2M tokens that have no price" : ""}`,
    ],
    ["time", phase !== "gate" && formatDuration((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(createdAt))],
    ["landed as", campaign.landedAs?.slice(0, 12)],
    ["pull request", campaign.pullRequest],
    ["kept at", campaign.rescueRef],
  ].flatMap(([name, value]) => (name && value ? [[paint("dim", `  ${oneLine(name, 40)}`), oneLine(value, 400)]] : []));
}

function renderWaves({ todo, phase, question }: CampaignView): string[] {
  const width = Math.max(...todo.map(({ id }) => id.length));
  const waves = [...new Set(todo.map(({ wave }) => wave))].sort((a, b) => a - b);
  return waves.flatMap((wave) => [
    paint("bold", `Wave ${wave}`),
    ...todo
      .filter((item) => item.wave === wave)
      .flatMap((item, index, all) => {
        const [branch, trunk] = index === all.length - 1 ? ["└", " "] : ["├", "│"];
        const [mark, style] = MARKS[item.status];
        const tags = [item.critical && "critical", item.profile].filter(Boolean).join(", ");
        const after = item.after.length > 0 ? ` ← ${oneLine(item.after.join(", "), 60)}` : "";
        const suffix = `${tags && ` (${oneLine(tags, 40)})`}${after}`;
        const title = oneLine(item.title, Math.max(24, columns() - width - suffix.length - 6));
        const details = phase === "building" ? progressLines(item, question?.item === item.id) : checkLines(item);
        return [
          `${paint("dim", branch)} ${paint(style, mark)} ${item.id.padEnd(width)} ${title}${suffix && paint("dim", suffix)}`,
          ...details.map((line) => `${paint("dim", trunk)}   ${line}`),
        ];
      }),
  ]);
}

/** The whole command, never cut: it is what the person agrees to have run. */
function checkLines({ check, needsApproval }: ItemView): string[] {
  const lines = plain(check)
    .split("\n")
    .map((line, index) => `${paint("dim", index === 0 ? "$" : " ")} ${line}`);
  return needsApproval ? [...lines, paint("yellow", "The shell policy asks for your approval of this check.")] : lines;
}

function progressLines({ status, detail, evidence, audits, diagnosis, task }: ItemView, isAsked: boolean): string[] {
  if (evidence) {
    const audit = audits.length > 0 ? `, audit ${audits.at(-1)?.verdict}` : "";
    return [
      paint("dim", `${oneLine(evidence.command, 60)}: ${evidence.result} on ${evidence.commit.slice(0, 7)}${audit}`),
    ];
  }
  if (status === "pending" && !detail) return [];
  const state = `${paintStatus(status)}${task ? ` in ${task}` : ""}${detail ? `: ${oneLine(detail, 400)}` : ""}`;
  return [state, ...(diagnosis && !isAsked ? [quote(oneLine(diagnosis, 600))] : [])];
}

function nextCommand(
  { id, status, question, todo, closed, tasks }: CampaignView,
  whileRunning?: string,
): string | undefined {
  if (closed)
    return (
      tasks.map((task) => `vx strike ${task.id} --discard gives up the camp of ${task.item}`).join("; ") || undefined
    );
  if (question?.kind === "gate")
    return `vx decide ${id} proceed | "modify: <what to change>" | cancel. You can edit the todo first.`;
  if (question) return `vx decide ${id} ${question.kind === "soldier" ? "<answer>" : question.options.join(" | ")}`;
  if (status === "running") return whileRunning ?? `vx wait ${id}, or vx campaign status ${id} --watch`;
  const hasWork = todo.some((item) => item.status === "done");
  const discard = `vx campaign abort ${id} --discard`;
  if (status === "shipped") return `vx land ${id}`;
  if (status === "done") return hasWork ? `vx diff ${id}, then vx land ${id} or vx ship ${id}` : discard;
  return `vx campaign resume ${id}, ${hasWork ? `vx land ${id} for what is done, ` : ""}or ${discard}`;
}
