import type { Command } from "commander";
import type { LogLine } from "../../protocol/tasks.ts";
import { call } from "../client.ts";
import { parseDuration } from "../input.ts";
import { isJson, isTerminal, print, showProgress, write } from "../output.ts";
import { renderCampaignLine, renderDiff, renderLogLine, renderOutcome, renderOverview, renderTask } from "../render.ts";
import { assertWatchable, redrawing } from "../watch.ts";

export function addReadCommands(program: Command): void {
  program
    .command("status")
    .description("show the open tasks, or all about one")
    .argument("[id]", "a task's id, or the start of one")
    .option("--all", "include landed and struck tasks, and the camps' disk use")
    .option("--watch", "keep it up to date until Ctrl-C")
    .action(status);

  program
    .command("wait")
    .description("wait until none of these is queued or running")
    .argument("<id...>", "tasks or campaigns")
    .option("--timeout <time>", "give up with exit code 1 after this long, such as 30s or 10m", parseDuration)
    .addHelpText("after", "\nThis is for scripts and people. A commander ends its turn instead, and is woken.")
    .action(async (ids: string[], { timeout }: { timeout?: number }) => {
      const deadline = timeout === undefined ? undefined : Date.now() + timeout;
      const settled = await call(
        "wait",
        { ids, deadline },
        { onEvent: isTerminal(2) ? showProgress : undefined, repeatable: true },
      );
      print(settled, ({ tasks, campaigns }) =>
        [...tasks.map(renderOutcome), ...campaigns.map(renderCampaignLine)].join("\n\n"),
      );
    });

  program
    .command("logs")
    .description("show what a task's soldier said and did")
    .argument("<id>")
    .option("-f, --follow", "keep printing until the task has settled")
    .action(logs);

  program
    .command("diff")
    .description("show a task's work, committed or not")
    .argument("<id>")
    .action(async (id: string) => {
      const result = await call("diff", { id }, { repeatable: true });
      // Off a terminal it stays byte for byte a patch that git can apply.
      if (!isJson() && result.diff !== "") write(isTerminal() ? renderDiff(result.diff) : result.diff);
      else print(result, () => (isTerminal() ? "No changes." : ""));
    });
}

async function status(
  id: string | undefined,
  { all = false, watch = false }: { all?: boolean; watch?: boolean },
): Promise<void> {
  assertWatchable(watch);
  if (id === undefined) {
    print(
      await call("overview", { all, watch }, { onEvent: redrawing(renderOverview), repeatable: true }),
      renderOverview,
    );
  } else print(await call("task", { id, watch }, { onEvent: redrawing(renderTask), repeatable: true }), renderTask);
}

async function logs(id: string, { follow = false }: { follow?: boolean }): Promise<void> {
  if (follow && isJson()) await call("wait", { ids: [id] }, { repeatable: true });
  if (!follow || isJson()) {
    const log = await call("logs", { id, follow: false }, { repeatable: true });
    return print(log, ({ lines }) => lines.map(renderLogLine).join("\n") || "Nothing yet.");
  }
  // After a sentinel restart the history comes again, and what was already shown is passed over.
  const shown: LogLine[] = [];
  let position = 0;
  const onEvent = (line: LogLine): void => {
    const seenAt = shown.findIndex(
      (earlier, index) => index >= position && earlier.kind === line.kind && earlier.text === line.text,
    );
    position = seenAt < 0 ? shown.push(line) : seenAt + 1;
    if (seenAt < 0) write(`${renderLogLine(line)}\n`);
  };
  const onRepeat = (): void => {
    position = 0;
  };
  await call("logs", { id, follow }, { onEvent, onRepeat, repeatable: true });
  print(await call("task", { id, watch: false }, { repeatable: true }), (task) =>
    renderOutcome({ ...task, result: null }),
  );
}
