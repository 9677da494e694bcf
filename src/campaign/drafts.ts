import { join, relative } from "node:path";
import { errorMessage, isVxError, VxError } from "../base/error.ts";
import { count, oneLine } from "../base/text.ts";
import { decideShell } from "../harness/policy.ts";
import { contextOf } from "../project/context.ts";
import type { Assignment } from "../roster/assignment.ts";
import type { Campaign, Draft } from "./campaign.ts";
import type { CampaignDeps } from "./context.ts";
import { blank, decodePlanFile, readPlanFile, todoPath } from "./plan-files.ts";
import type { DraftResult } from "./planning.ts";
import { parseTodo } from "./todo/parse.ts";

type Subject = Pick<Campaign, "projectId" | "origin" | "commander" | "files">;

/** The plan goes into every engineer's first message. */
const MAX_PLAN_BYTES = 64 * 1024;
const SHOWN_FAULTS = 20;

const PLAN_PARTS = {
  Steps: /steps/i,
  "Acceptance criteria": /acceptance/i,
  Dependencies: /dependenc/i,
  Rollback: /roll(ing)?[ -]?back/i,
};

/** What the architect wrote in its camp. Its ticks count for nothing. */
export async function readArchitectsDraft(deps: CampaignDeps, campaign: Subject, taskId: string): Promise<DraftResult> {
  const { files } = campaign;
  const faults: string[] = [];
  const read = async (path: string): Promise<string | undefined> => {
    try {
      const data = await deps.host.readCampFile({ camp: deps.tasks.camps.get(taskId).ref, path });
      const text = data === null ? undefined : decodePlanFile(Buffer.from(data, "base64"), path).text;
      if (text?.trim()) return text;
      faults.push(`${path}: it is ${text === undefined ? "missing" : "empty"}.`);
    } catch (error) {
      if (isVxError(error, "host_unreachable")) throw error;
      faults.push(errorMessage(error).replace(`${deps.tasks.get(taskId).camp?.path}/`, ""));
    }
    return undefined;
  };
  const plan = (await read(files.plan)) ?? "";
  const todo = await read(files.todo);
  // A part's name stands alone on its line, or before a colon.
  const labels = plan.split(/[\r\n]+/).map((line) => line.split(":", 1)[0] ?? "");
  for (const [part, pattern] of Object.entries(PLAN_PARTS)) {
    if (plan && !labels.some((label) => label.length < 60 && pattern.test(label)))
      faults.push(`${files.plan}: it has no section "${part}".`);
  }
  if (todo === undefined) return { faults };
  const reading = await validate(deps, campaign, { plan, todo: blank(todo), name: files.todo });
  return faults.length === 0 ? reading : { faults: [...faults, ...("faults" in reading ? reading.faults : [])] };
}

/** The plan and todo as the person has them now, or with `given` as the todo. Throws `invalid_todo`. */
export async function readPersonsDraft(deps: CampaignDeps, campaign: Subject, given?: string): Promise<Draft> {
  const { root } = contextOf(deps, campaign).project;
  const path = todoPath(root, campaign);
  const name = given !== undefined ? "standard input" : path.startsWith(`${root}/`) ? relative(root, path) : path;
  const todo = given ?? readPlanFile(path)?.text;
  if (todo === undefined) throw new VxError("invalid_todo", `There is no file ${name}.`, { hint: "Check the path." });
  const plan = readPlanFile(join(root, campaign.files.plan))?.text ?? "";
  const reading = await validate(deps, campaign, { plan, todo, name });
  if ("draft" in reading) return reading.draft;
  throw new VxError("invalid_todo", ["The todo cannot be used.", ...reading.faults].join("\n"), {
    hint: "Correct it, then run the command again. `vx campaign start --help` shows the format.",
  });
}

async function validate(
  deps: CampaignDeps,
  campaign: Subject,
  { plan, todo, name }: { plan: string; todo: string; name: string },
): Promise<DraftResult> {
  const context = contextOf(deps, campaign);
  const { items: parsed, faults } = parseTodo(todo);
  const rules = deps.roster.shellRules(context);
  const items = parsed.map(({ line, ...item }) => {
    const decision = item.check === "" ? "allow" : decideShell(rules, item.check);
    if (decision === "deny")
      faults.push({ line, text: `${item.id} has a check that the shell policy denies: ${oneLine(item.check, 80)}` });
    return { ...item, needsApproval: decision === "ask" };
  });

  const preview = deps.roster.previewer(context, campaign.commander, false);
  const assignments: Assignment[] = [];
  for (const profile of new Set(items.map((item) => item.profile))) {
    try {
      assignments.push(await preview({ role: "engineer", profile: profile ?? undefined }));
    } catch (error) {
      if (isVxError(error, "unknown_profile")) {
        const { id, line } = parsed.find((item) => item.profile === profile) ?? {};
        faults.push({ line, text: `${id}: ${oneLine(`${error.message} ${error.hint}`, 300)}` });
      } else if (faults.length === 0) throw error;
    }
  }

  const texts = faults
    .sort((a, b) => (a.line ?? -1) - (b.line ?? -1))
    .map(({ line, text }) => `${name}${line === undefined ? "" : `:${line + 1}`}: ${text}`);
  if (Buffer.byteLength(plan) > MAX_PLAN_BYTES) texts.unshift(`${campaign.files.plan}: it is larger than 64 KB`);
  if (texts.length > 0) {
    const rest = texts.length > SHOWN_FAULTS ? [`And ${count(texts.length - SHOWN_FAULTS, "more fault")}`] : [];
    return { faults: [...texts.slice(0, SHOWN_FAULTS), ...rest].map((text) => text.replace(/(?<![.?])$/, ".")) };
  }
  if (items.some((item) => item.critical)) assignments.push(await preview({ role: "auditor" }));
  const models = assignments.map(({ role, profile, choice: { harness, model, effort } }) => {
    return { role, profile, model: `${harness}${model ? `:${model}` : ""}${effort ? `#${effort}` : ""}` };
  });
  return { draft: { plan, todo, items, models } };
}
