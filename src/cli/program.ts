import { Command, type CommanderError } from "commander";
import type { Problem } from "../base/error.ts";
import { build } from "../base/installation.ts";
import { addCampaignCommands } from "./commands/campaigns.ts";
import { addDispatchCommand } from "./commands/dispatch.ts";
import { addLandingCommands } from "./commands/landing.ts";
import { addReadCommands } from "./commands/reading.ts";
import { addRosterCommands } from "./commands/roster.ts";
import { addSentinelCommand } from "./commands/sentinel.ts";
import { addSetupCommands } from "./commands/setup.ts";
import { addShippingCommands } from "./commands/shipping.ts";
import { addSteeringCommands } from "./commands/steering.ts";
import { addWakeCommands } from "./commands/wakes.ts";
import { addWebCommands } from "./commands/web.ts";
import { addWorkerCommand } from "./commands/worker.ts";
import { isJson, print, write } from "./output.ts";

export function createProgram(): Command {
  const program = new Command("vx")
    .description("Hand work to coding agents, each in its own repository, and be woken when one needs you.")
    .version(build.version)
    .option("--json", "print one JSON value")
    .configureHelp({
      showGlobalOptions: true,
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace(/\[options\] ?/, "")}`,
    })
    .configureOutput({ writeOut, outputError: () => undefined })
    .addHelpText(
      "after",
      '\nStart with `vx init`, then ask your agent for work, or run `vx dispatch "<task>"` yourself.',
    )
    .exitOverride();

  addDispatchCommand(program.commandsGroup("Give and follow work:"));
  addReadCommands(program);
  addSteeringCommands(program.commandsGroup("Steer a task:"));
  addLandingCommands(program.commandsGroup("Land the work:"));
  addShippingCommands(program);
  addCampaignCommands(program.commandsGroup("Plan and review:"));
  addWebCommands(program);
  addRosterCommands(program.commandsGroup("Roles, models and cost:"));
  addSetupCommands(program.commandsGroup("Set up and look after vx:"));
  addWakeCommands(program, addSentinelCommand(program));
  addWorkerCommand(program);
  program.helpCommand("help [command]", "show a command's help");
  if (process.argv.length === 2) process.argv.push("--help");
  return program;
}

export function usageProblem(error: CommanderError, program: Command): Problem {
  const words = ["vx"];
  let command: Command | undefined = program;
  for (const word of program.args) {
    command = command?.commands.find((child) => child.name() === word);
    if (command) words.push(word);
  }
  const text = error.code === "commander.help" ? "a subcommand is missing" : error.message.replace(/^error: /, "");
  const message = text.replace(/\.?(\n|$)/, ". ").trim();
  return {
    code: "usage",
    message: message.charAt(0).toUpperCase() + message.slice(1),
    hint: `See \`${words.join(" ")} --help\`.`,
  };
}

let printedHelp = "";

/** Help and the version are text, so under `--json` they become one value's field. */
function writeOut(text: string): void {
  if (!isJson()) {
    write(text);
    return;
  }
  if (printedHelp === "")
    process.once("exit", () =>
      print(printedHelp.trim() === build.version ? { version: build.version } : { help: printedHelp }, () => ""),
    );
  printedHelp += text;
}
