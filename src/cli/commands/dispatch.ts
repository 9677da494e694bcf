import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { TaskView } from "../../protocol/tasks.ts";
import { call } from "../client.ts";
import { collect, FILE_OPTION, parseDollars, readText } from "../input.ts";
import { isTerminal, paint, print, showProgress } from "../output.ts";
import { modelName, renderHeadline, renderOutcome, renderWarning } from "../render.ts";

interface DispatchOptions {
  file?: string;
  kind?: "mission" | "scout";
  role?: string;
  profile?: string;
  harness?: string;
  model?: string;
  effort?: string;
  skill?: string[];
  attach?: string[];
  base?: string;
  after?: string[];
  budget?: number;
  withChanges?: boolean;
  pane?: boolean;
  wait?: boolean;
}

const EXAMPLES = `
The soldier sees only the prompt and the repository: give the goal, the files and how to check the result.

Examples:
  vx dispatch "Reject empty names in src/user.ts; npm test must pass"
  vx dispatch --role explorer "Where are sessions stored?"
  vx dispatch --file brief.md --model claude:opus --wait`;

export function addDispatchCommand(program: Command): void {
  program
    .command("dispatch")
    .description("give a task to a soldier, in a camp of its own")
    .argument("[prompt...]", "the task's text; - reads standard input")
    .usage("[options] <prompt>")
    .option(...FILE_OPTION)
    .addOption(new Option("--kind <kind>", "a mission yields commits, a scout a report").choices(["mission", "scout"]))
    .option("--role <role>", "what the soldier is and may do; see vx roles")
    .option("--profile <profile>", "the kind of work, which picks the models; see vx roles")
    .option("--harness <harness>", "opencode, claude, codex, pi, or an ACP agent from the configuration")
    .option("--model <model>", "[harness:]name[#variant]; see vx models")
    .option("--effort <effort>", "the model's reasoning effort or variant")
    .option("--skill <skill>", "load a skill (repeatable)", collect)
    .option("--attach <file>", "pass an image, a PDF or a text file (repeatable)", collect)
    .option("--base <branch>", "start from and land on this branch, not the one checked out")
    .option("--after <id>", "start on top of this task's finished work (repeatable)", collect)
    .option("--budget <usd>", "pause the soldier once it has spent this much", parseDollars)
    .option("--with-changes", "start on top of your uncommitted changes")
    .option("--pane", "also show the soldier in a new herdr tab or tmux window")
    .option("--wait", "return when the task has settled; exit 1 unless it is done")
    .addHelpText("after", EXAMPLES)
    .action(dispatch);
}

async function dispatch(words: string[], options: DispatchOptions): Promise<void> {
  const { file, skill = [], attach = [], after = [], withChanges = false, pane = false, wait, ...requested } = options;
  const order = {
    ...requested,
    nonce: `${process.pid}-${Date.now()}-${Math.random()}`,
    prompt: await readText("prompt", words, file),
    skills: skill,
    attachments: attach.map((path) => resolve(path)),
    after,
    withChanges,
    pane,
  };
  const started = await call("dispatch", order, { onEvent: showProgress, repeatable: true });
  if (!wait) return print(started, () => renderStarted(started).join("\n"));

  showProgress({ progress: `Waiting for ${started.id}` });
  const onEvent = isTerminal(2) ? showProgress : undefined;
  const {
    tasks: [task = started],
  } = await call("wait", { ids: [started.id] }, { onEvent, repeatable: true });
  print({ ...task, warnings: [...new Set([...started.warnings, ...task.warnings])] }, renderOutcome);
  // With yolo on, it may have landed already.
  if (task.status !== "done" && task.status !== "landed") process.exitCode = 1;
}

function renderStarted(task: TaskView): string[] {
  if (task.status !== "running" && task.status !== "queued") return [renderOutcome(task)];
  const next = task.commander
    ? "end your turn or go on with other work. vx wakes you; do not poll."
    : `vx wait ${task.id}, or vx logs ${task.id} -f`;
  const where = task.camp ? `, from ${task.camp.base}` : "";
  return [
    renderHeadline(task),
    `  ${task.role} on ${modelName(task)}${where}`,
    `${paint("dim", "Next:")} ${next}`,
    ...task.warnings.map(renderWarning),
  ];
}
