import { type Command, InvalidArgumentError } from "commander";
import { count, oneLine, plain } from "../../base/text.ts";
import type { CostView, ModelsView } from "../../protocol/roster.ts";
import { call } from "../client.ts";
import { formatCost, formatDollars, formatTokens } from "../format.ts";
import { paint, print, table } from "../output.ts";
import { addConfigCommands } from "./config.ts";

const LISTED_TASKS = 10;

export function addRosterCommands(program: Command): void {
  program
    .command("roles")
    .description("print the commander's guide: the roles, profiles and skills available here")
    .action(async () => print(await call("roles", {}, { repeatable: true }), ({ guide }) => plain(guide)));

  program
    .command("models")
    .description("show each role's model, and why")
    .option("--harness <name>", "as for a dispatch to this harness")
    .option("--all", "also list every model that the installed harnesses offer")
    .option("--reset", "stop passing over the models that hit a limit, as after you fixed a key")
    .action(async ({ all = false, reset, harness }: { all?: boolean; reset?: boolean; harness?: string }) => {
      if (reset) await call("forgetLimits", {}, { repeatable: true });
      print(await call("models", { all, harness }, { repeatable: true }), renderModels);
    });

  program
    .command("cost")
    .description("show tokens and dollars by day, role, model and task")
    .option("--days <n>", "how many days to count, today included", parseDays, 30)
    .option("--all", "every project's, not only this one's")
    .action(async ({ days, all = false }: { days: number; all?: boolean }) => {
      print(await call("cost", { days, all }, { repeatable: true }), renderCost);
    });

  addConfigCommands(program);
}

function parseDays(value: string): number {
  const days = Number(value);
  if (!Number.isInteger(days) || days < 1 || days > 3660) throw new InvalidArgumentError("Give 1 to 3660 days.");
  return days;
}

function heading(...cells: string[]): string[] {
  return cells.map((cell) => paint("dim", cell));
}

function renderModels({ roles, profiles, limits, offers = [] }: ModelsView): string {
  const problems = roles.flatMap(({ problem }) => problem ?? []);
  const row = ({ name, model, why, problem }: ModelsView["roles" | "profiles"][number]): string[] => [
    name,
    oneLine(model ?? "-", 100),
    oneLine(why ?? problem?.message ?? "", 300),
  ];
  const staffing =
    problems.length === roles.length
      ? plain(`No role has a model. ${problems[0]?.message}\n${problems[0]?.hint}`)
      : table([
          heading("ROLE", "MODEL", "WHY"),
          ...roles.map(row),
          [],
          heading("PROFILE", "MODEL", "WHY"),
          ...profiles.map(row),
        ]);
  const passedOver = limits.map(({ text }) => `${paint("yellow", "Passed over:")} ${plain(text)}.`);
  const offered = offers.flatMap(({ harness, problem, models }) =>
    problem
      ? [[harness, "", oneLine(problem, 200)]]
      : models.map(({ name, variants, note }) => [plain(`${harness}:${name}`), plain(variants.join(", ")), note]),
  );
  return [
    staffing,
    ...(limits.length > 0 ? [[...passedOver, "`vx models --reset` tries them again."].join("\n")] : []),
    ...(offered.length > 0 ? [table([heading("OFFERED", "EFFORTS", ""), ...offered])] : []),
  ].join("\n\n");
}

function renderCost({ since, scope, total, days, roles, models, tasks, budgets }: CostView): string {
  const where = `since ${since}, in ${scope === "all" ? "all projects" : "this project"}`;
  const caps = budgets.map(({ unit, spent, limit }) =>
    unit === "dollars"
      ? `Today's budget: ${formatDollars(spent)} of ${formatDollars(limit)}.`
      : `Today's budget: ${formatTokens(spent)} of ${formatTokens(limit)} tokens.`,
  );
  if (tasks.length === 0) return [`Nothing was spent ${where}.`, ...caps].join("\n");
  const group = (title: string, rows: (CostView["days"][number] & { title?: string })[]): string[][] => [
    [],
    heading(title, "TOKENS", "COST"),
    ...rows.map((row) => [
      oneLine(row.name, 100),
      formatTokens(row.tokens),
      formatCost(row),
      oneLine(row.title ?? "", 60),
    ]),
  ];
  const rows = [
    ...group("DAY", days),
    ...group("ROLE", roles),
    ...group("MODEL", models),
    ...group("TASK", tasks.slice(0, LISTED_TASKS)),
  ];
  return [
    `${count(tasks.length, "task")} ${where}: ${formatTokens(total.tokens)} tokens, cost ${formatCost(total)}.`,
    ...caps,
    table(rows, ["l", "r", "r", "l"]),
    ...(tasks.length > LISTED_TASKS
      ? [`and ${count(tasks.length - LISTED_TASKS, "cheaper task")}; --json has them all.`]
      : []),
  ].join("\n");
}
