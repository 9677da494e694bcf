import { clip, count, describeStat, oneLine, plain, quote } from "../base/text.ts";
import type { CampaignSummary } from "../protocol/campaigns.ts";
import type { LogLine, Overview, TaskDetail, TaskView } from "../protocol/tasks.ts";
import { formatAge, formatBytes, formatCost, formatTokens } from "./format.ts";
import { columns, paint, type Style, table } from "./output.ts";

const STATUS_STYLES: Record<string, Style> = {
  running: "cyan",
  blocked: "yellow",
  unconfirmed: "yellow",
  interrupted: "yellow",
  done: "green",
  shipped: "magenta",
  failed: "red",
};

/** The status of a task, a campaign or an item, in its colour. */
export function paintStatus(status: string): string {
  return paint(STATUS_STYLES[status] ?? "dim", status);
}

/** One line on where a task stands, as a command that changed it reports. */
export function renderHeadline(task: TaskView): string {
  const detail =
    task.status === "done" && task.kind === "mission"
      ? describeStat(task.work)
      : task.status === "queued"
        ? task.activity
        : null;
  const verb = task.status === "failed" || task.status === "landed" ? "has" : "is";
  return `${task.kind === "scout" ? "Scout" : "Mission"} ${paint("bold", task.id)} ${verb} ${paintStatus(task.status)}${detail ? `: ${detail}` : "."}`;
}

/** A task's headline, what it has to say, and the next command. */
export function renderOutcome(task: TaskView): string {
  return [renderHeadline(task), ...renderDetails(task)].join("\n");
}

export function renderTask(task: TaskDetail): string {
  const { camp, usage } = task;
  const facts = [
    ["role", `${task.role}${task.profile ? `, ${task.profile}` : ""}`],
    ["model", `${modelName(task)} (${task.why})`],
    ...task.soldiers.flatMap((soldier) =>
      soldier.relieved ? [["earlier", `${modelName(soldier)}: ${soldier.relieved}`]] : [],
    ),
    ["camp", camp && task.status !== "landed" && task.status !== "struck" && camp.path],
    ["branch", camp && `${camp.branch}, from ${camp.base}`],
    ["now", (task.status === "running" || task.delivery !== null) && task.activity],
    ["usage", usage.tokens > 0 && `${formatTokens(usage.tokens)} tokens, cost ${formatCost(usage)}`],
    ["age", formatAge(task.createdAt)],
    ["landed as", task.landedAs?.slice(0, 12)],
    ["pull request", task.pullRequest],
    ["wake held", task.heldWake],
  ].flatMap(([name, value]) => (name && value ? [[paint("dim", `  ${name}`), oneLine(value, 400)]] : []));
  return [renderHeadline(task), `  ${oneLine(task.title, columns() - 2)}`, table(facts), ...renderDetails(task)].join(
    "\n",
  );
}

function renderDetails(task: TaskView): string[] {
  const { question, status } = task;
  const lines: string[] = [];
  if (task.reason) lines.push(plain(task.reason));
  if (question)
    lines.push(
      quote(question.text),
      ...question.options.map((option, index) => `  ${index + 1}. ${oneLine(option, 200)}`),
    );
  else if (task.result && status !== "running" && status !== "queued") lines.push(quote(task.result));
  if (task.rescueRef) lines.push(`Work that did not land is kept at ${task.rescueRef}`);
  const { state, problem } = task.delivery ?? {};
  if (problem) lines.push(plain(state === "repairing" ? `Being repaired: ${problem.message}` : problem.message));
  lines.push(...task.warnings.map(renderWarning));
  const next = nextCommand(task);
  return next ? [...lines, `${paint("dim", "Next:")} ${next}`] : lines;
}

function nextCommand({ id, status, kind, delivery }: TaskView): string | undefined {
  if (status === "done" && delivery?.problem) return plain(delivery.problem.hint);
  // It is on its way by itself.
  if (status === "done" && delivery && delivery.state !== "shipped") return undefined;
  switch (status) {
    case "blocked":
      return `vx decide ${id} <answer>`;
    case "done":
      return kind === "scout" ? `vx strike ${id}` : `vx diff ${id}, then vx land ${id}`;
    case "unconfirmed":
      return `vx diff ${id}, then vx prompt ${id} <text> or vx strike ${id}`;
    case "failed":
    case "interrupted":
      return `vx redispatch ${id}, or vx strike ${id}`;
    default:
      return undefined;
  }
}

export function modelName({
  harness,
  model,
  effort,
}: {
  harness: string;
  model: string | null;
  effort?: string | null;
}): string {
  return oneLine(`${harness}${model ? `:${model}` : ""}${effort ? `#${effort}` : ""}`, 120);
}

export function renderCampaignLine({ id, status, title, progress }: CampaignSummary): string {
  return `Campaign ${paint("bold", id)} is ${paintStatus(status)}: ${oneLine(title, 60)}\n  ${oneLine(progress, 300)}`;
}

export function renderOverview({ tasks, campaigns, heldWakes, pending, pool, warnings }: Overview): string {
  const needy =
    tasks.find((task) => task.status === "blocked") ?? tasks.find((task) => !task.owner && nextCommand(task));
  const notes = [
    ...heldWakes.map(
      ({ subject, reason }) => `${paint("yellow", "Wake held")} for ${oneLine(subject, 60)}: ${oneLine(reason, 300)}`,
    ),
    pending > 0 && `${count(pending, "question")} for the person: vx pending list`,
    pool && `Camps: ${pool.inUse} in use, ${pool.spares} spare, ${formatBytes(pool.bytes)} on disk.`,
    ...warnings.map(renderWarning),
    needy && `${paint("dim", "Next:")} ${nextCommand(needy)}`,
  ];
  const isEmpty = tasks.length + campaigns.length === 0;
  return [
    isEmpty && 'No open tasks. Start one with `vx dispatch "<task>"`.',
    tasks.length > 0 && renderTable(tasks),
    campaigns.map(renderCampaignLine).join("\n"),
    notes.filter(Boolean).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function renderWarning(warning: string): string {
  return `${paint("yellow", "Note:")} ${plain(warning)}`;
}

function renderTable(tasks: TaskView[]): string {
  const heading = ["ID", "STATUS", "ROLE", "MODEL", "AGE", "SPENT"];
  const rows = tasks.map((task) => {
    const { cost, tokens } = task.usage;
    const spent = cost === null ? (tokens > 0 ? `${formatTokens(tokens)} tok` : "-") : formatCost(task.usage);
    const model = clip(oneLine(task.model?.split("/").at(-1) ?? task.harness, 60), 20);
    return [task.id, paintStatus(task.status), oneLine(task.role, 16), model, formatAge(task.createdAt), spent];
  });
  const lines = table(
    [heading, ...rows].map((row) => [...row, "."]),
    ["l", "l", "l", "l", "r", "r"],
  ).split("\n");
  const indent = plain(lines[0] ?? "").length - 1;
  const room = Math.max(20, columns() - indent);
  return lines
    .map((line, index) => {
      const task = tasks[index - 1];
      if (!task) return paint("dim", `${line.slice(0, -1)}TASK`);
      const detail =
        task.question?.text ??
        task.reason ??
        task.activity ??
        task.delivery?.problem?.message ??
        task.warnings[0] ??
        (task.status === "done" && task.work && describeStat(task.work));
      return (
        line.slice(0, -1) +
        oneLine(task.title, room) +
        (detail ? `\n${" ".repeat(10)}${paint("dim", `↳ ${oneLine(detail, columns() - 12)}`)}` : "")
      );
    })
    .join("\n");
}

const LOG_MARKS: Record<LogLine["kind"], [string, Style]> = {
  prompt: ["task", "blue"],
  text: ["says", "green"],
  tool: ["runs", "dim"],
  error: ["error", "red"],
  note: ["vx", "yellow"],
};

export function renderLogLine({ at, kind, text }: LogLine): string {
  const [mark, style] = LOG_MARKS[kind];
  const body = plain(text)
    .trim()
    .replaceAll("\n", `\n${" ".repeat(15)}`);
  return `${paint("dim", new Date(at).toTimeString().slice(0, 8))} ${paint(style, mark.padEnd(5))} ${body}`;
}

export function renderDiff(diff: string): string {
  const styleOf = (line: string): Style | undefined =>
    /^(diff|index|---|\+\+\+) /.test(line)
      ? "bold"
      : ({ "+": "green", "-": "red", "@": "cyan" } as const)[line.charAt(0) as "+"];
  return plain(diff)
    .split("\n")
    .map((line) => {
      const style = styleOf(line);
      return style ? paint(style, line) : line;
    })
    .join("\n");
}
