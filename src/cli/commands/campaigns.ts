import { resolve } from "node:path";
import type { Command } from "commander";
import { VxError } from "../../base/error.ts";
import type { CampaignView } from "../../protocol/campaigns.ts";
import { call } from "../client.ts";
import { FILE_OPTION, parseDollars, readText } from "../input.ts";
import { print } from "../output.ts";
import { renderWarning } from "../render.ts";
import { renderCampaign } from "../render-campaign.ts";
import { assertWatchable, redrawing } from "../watch.ts";

interface StartOptions {
  file?: string;
  todo?: string;
  yes?: boolean;
  quick?: boolean;
  new?: boolean;
  base?: string;
  budget?: number;
}

const BUDGET_OPTION = ["--budget <usd>", "stop and ask once all its soldiers together have spent this much"] as const;

const TODO_HELP = `
A todo is a Markdown list. After, Critical and Profile are optional:

  - [ ] TASK-002: Reject empty names
    - After: TASK-001
    - Check: npm test -- names
    - Critical: yes
    - Profile: quick

Examples:
  vx campaign start "Let users reset their password by mail"
  vx campaign start --todo todo.md --yes`;

export function addCampaignCommands(program: Command): void {
  const campaign = program
    .command("campaign")
    .description("take a goal through plan, parallel missions and audit")
    .usage("<command>");
  const starting = (name: string, description: string): Command =>
    campaign
      .command(name)
      .description(description)
      .argument("[goal...]", "what to build; - reads standard input")
      .usage("[options] <goal>")
      .option(...FILE_OPTION)
      .option("--quick", "plan with the architect alone")
      .option("--base <branch>", "start from and land on this branch, not the one checked out")
      .option(...BUDGET_OPTION, parseDollars);

  starting("start", "plan a goal, or take your todo, and build it on one branch")
    .option("--todo <file>", "build this todo, without planning; - is standard input")
    .option("--yes", "pass the gate without asking")
    .option("--new", "start even though another campaign is unfinished")
    .addHelpText("after", TODO_HELP)
    .action((words: string[], options: StartOptions) => start(words, options, options.yes ? "pass" : "ask"));

  starting("plan", "write a plan and a todo, and stop at the gate").action((words: string[], options: StartOptions) =>
    start(words, options, "stop"),
  );

  campaign
    .command("status")
    .description("draw a campaign's items and their progress")
    .argument("[id]", "default: the latest open one")
    .option("--watch", "keep it up to date until Ctrl-C")
    .action(async (id: string | undefined, { watch = false }: { watch?: boolean }) => {
      assertWatchable(watch);
      const render = (view: CampaignView | null): string =>
        view ? renderCampaign(view) : 'No open campaign. Start one with `vx campaign start "<goal>"`.';
      print(await call("campaign", { id, watch }, { onEvent: redrawing(render), repeatable: true }), render);
    });

  campaign
    .command("resume")
    .description("go on after an abort, a failure or a reboot; no finished item is redone")
    .argument("[id]")
    .option(...BUDGET_OPTION, parseDollars)
    .action(async (id: string | undefined, { budget }: { budget?: number }) => {
      print(await call("campaignResume", { id, budget }, { repeatable: true }), renderCampaign);
    });

  campaign
    .command("abort")
    .description("stop all its soldiers, and keep their work")
    .argument("[id]")
    .option("--discard", "close it too; work that has not landed is kept under refs/vx/rescue/")
    .action(async (id: string | undefined, { discard = false }: { discard?: boolean }) => {
      print(await call("campaignAbort", { id, discard }, { repeatable: id !== undefined }), renderCampaign);
    });
}

async function start(words: string[], options: StartOptions, gate: "ask" | "pass" | "stop"): Promise<void> {
  const { file, todo, quick = false, base, budget } = options;
  const hasGoal = todo === undefined || words.length > 0 || file !== undefined;
  if (todo === "-" && (file ?? words.join(" ")) === "-")
    throw new VxError("usage", "Standard input cannot be both the goal and the todo.", { hint: "Put one in a file." });
  const order = {
    nonce: `${process.pid}-${Date.now()}-${Math.random()}`,
    goal: hasGoal ? await readText("goal", words, file) : undefined,
    todo:
      todo === "-"
        ? { text: await readText("todo", [], todo) }
        : todo === undefined
          ? undefined
          : { path: resolve(todo) },
    beside: options.new ?? false,
  };
  const started = await call("campaignStart", { ...order, gate, quick, base, budget }, { repeatable: true });
  print(started, (view) => {
    const next = view.commander ? "end your turn or go on with other work. vx wakes you; do not poll." : undefined;
    return [renderCampaign(view, next), ...view.warnings.map(renderWarning)].join("\n");
  });
  if (started.status === "failed") process.exitCode = 1;
}
