import { spawnSync } from "node:child_process";
import type { Command } from "commander";
import { VxError } from "../../base/error.ts";
import { count } from "../../base/text.ts";
import { call } from "../client.ts";
import { FILE_OPTION, readText } from "../input.ts";
import { isTerminal, print } from "../output.ts";
import { renderCampaignLine, renderHeadline, renderOutcome } from "../render.ts";

export function addSteeringCommands(program: Command): void {
  program
    .command("prompt")
    .description("send a follow-up to a task's soldier")
    .argument("<id>")
    .argument("[text...]", "- reads standard input")
    .usage("[options] <id> <text>")
    .option(...FILE_OPTION)
    .action(async (id: string, words: string[], { file }: { file?: string }) => {
      print(await call("prompt", { id, text: await readText("text", words, file) }), renderOutcome);
    });

  program
    .command("decide")
    .description("answer a blocked task or campaign")
    .argument("<id>")
    .argument("[answer...]", "an option, its number, or your own words; for a permission, allow or deny")
    .usage("[options] <id> <answer>")
    .option("--dismiss", "give no answer: the soldier goes on by its own judgement, and a permission is denied")
    .option(...FILE_OPTION)
    .action(async (id: string, words: string[], { dismiss, file }: { dismiss?: boolean; file?: string }) => {
      if (dismiss && (words.length > 0 || file !== undefined)) {
        throw new VxError("usage", "--dismiss takes no answer.", { hint: "Give either an answer or --dismiss." });
      }
      const decided = await call("decide", { id, answer: dismiss ? null : await readText("answer", words, file) });
      print(decided, (subject) =>
        subject === null ? "" : "kind" in subject ? renderOutcome(subject) : renderCampaignLine(subject),
      );
    });

  program
    .command("attach")
    .description("open a task's soldier in its harness's own UI")
    .argument("<id>")
    .addHelpText("after", "\nQuit the harness to hand the soldier back to vx.")
    .action(attach);

  program
    .command("stop")
    .description("interrupt a task, and keep its camp")
    .argument("[id]")
    .option("--all", "every queued, running and blocked task of this project")
    .action(async (id: string | undefined, { all = false }: { all?: boolean }) => {
      if (all === (id !== undefined))
        throw new VxError("usage", "Give either a task's id or --all.", { hint: "See `vx stop --help`." });
      if (id !== undefined)
        return print(await call("stop", { id }, { repeatable: true }), (task) =>
          renderOutcome({ ...task, result: null }),
        );
      const stopped = await call("stopAll", {}, { repeatable: true });
      print(stopped, ({ tasks }) =>
        [...tasks.map(renderHeadline), `Stopped ${count(tasks.length, "task")}.`].join("\n"),
      );
    });

  program
    .command("redispatch")
    .description("resume an interrupted or failed task in its camp")
    .argument("<id>")
    .option("--fresh", "keep its work under refs/vx/rescue/, and start again from the base")
    .action(async (id: string, { fresh = false }: { fresh?: boolean }) => {
      const task = await call("redispatch", { id, fresh });
      print(task, renderOutcome);
      if (task.status === "failed") process.exitCode = 1;
    });

  program
    .command("strike")
    .description("close a task and remove its camp")
    .argument("<id>")
    .option("--discard", "even with work that has not landed, which is kept under refs/vx/rescue/")
    .action(async (id: string, { discard = false }: { discard?: boolean }) => {
      print(await call("strike", { id, discard }, { repeatable: true }), (task) =>
        renderOutcome({ ...task, result: null }),
      );
    });
}

async function attach(prefix: string): Promise<void> {
  if (!isTerminal()) {
    const { id } = await call("task", { id: prefix, watch: false });
    throw new VxError("no_terminal", "vx attach needs a terminal.", {
      hint: `Run it in one, or read along with \`vx logs ${id} -f\`.`,
    });
  }
  const { id, launch } = await call("attach", { id: prefix });
  // Ctrl-C is the harness's to handle. vx must outlive it, to take the soldier back.
  process.on("SIGINT", () => undefined);
  const { error } = spawnSync(launch.command, launch.args, {
    cwd: launch.cwd,
    env: { ...process.env, ...launch.env },
    stdio: "inherit",
  });
  const task = await call("detach", { id }, { repeatable: true });
  if (error)
    throw new VxError("attach_failed", `Could not run ${launch.command}: ${error.message}`, {
      hint: "Run `vx doctor`.",
    });
  print(task, renderHeadline);
}
