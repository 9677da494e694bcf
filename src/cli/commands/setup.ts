import { Argument, type Command } from "commander";
import { currentEnvironment } from "../../base/environment.ts";
import { collect } from "../input.ts";
import { print, write } from "../output.ts";

const YES = ["-y, --yes", "go ahead without asking; needed where there is no terminal"] as const;
const DRY_RUN = ["--dry-run", "show the plan and change nothing"] as const;

export function addSetupCommands(program: Command): void {
  const scaffold = () => import("../setup/scaffold.ts");

  program
    .command("init")
    .description("trust this checkout, and teach its commanders to use vx")
    .option("--commander <harness>", "claude, opencode, codex or pi; repeatable (default: those installed)", collect)
    .option(...YES)
    .option(...DRY_RUN)
    .action(async (options) => (await scaffold()).init(options));

  program
    .command("upgrade")
    .description("refresh the block, skills and hooks from this vx; your edits are kept")
    .option(...YES)
    .option(...DRY_RUN)
    .action(async (options) => (await scaffold()).upgrade(options));

  program
    .command("uninstall")
    .description("take vx out of this checkout, once all work has landed")
    .option(...YES)
    .option(...DRY_RUN)
    .action(async (options) => (await scaffold()).uninstall(options));

  program
    .command("doctor")
    .description("look for problems and name their fixes; it changes and starts nothing")
    .action(async () => {
      // The programs answer while the checks load.
      const programs = (await import("../../doctor/versions.ts")).askVersions(currentEnvironment());
      await (await import("../setup/doctor.ts")).doctor(programs);
    });

  program
    .command("completion")
    .description("print the script that completes vx's commands in a shell")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .addHelpText("after", '\nbash and zsh: eval "$(vx completion bash)"\nfish:         vx completion fish | source')
    .action(async (shell: string) => {
      const { renderTemplate } = await import("../../base/template.ts");
      print({ script: renderTemplate(`completion/${shell}`) }, ({ script }) => script);
    });

  program
    .command("complete", { hidden: true })
    .argument("[words...]")
    .action(async (words: string[]) => write(await (await import("../setup/complete.ts")).complete(program, words)));
}
