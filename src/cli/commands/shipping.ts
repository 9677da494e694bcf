import type { Command } from "commander";
import { plain } from "../../base/text.ts";
import { call } from "../client.ts";
import { paint, print, showProgress } from "../output.ts";
import { renderWarning } from "../render.ts";

const DETAILS = `
It runs the checks, has a fresh read-only soldier review the work, pushes the branch and opens or updates a pull
request through gh. It goes on if this command is cut off, and then wakes the commander with the result.`;

export function addShippingCommands(program: Command): void {
  program
    .command("ship")
    .description("check and review finished work, and open a pull request")
    .argument("<id>", "a done mission or campaign")
    .option("--fix", "send failed checks and findings back to the soldier, twice at most")
    .addHelpText("after", DETAILS)
    .action(async (id: string, { fix = false }: { fix?: boolean }) => {
      print(
        await call("ship", { id, fix }, { onEvent: showProgress, repeatable: true }),
        ({ id: fullId, url, notes }) =>
          [
            url ? `Shipped ${paint("bold", fullId)}: ${plain(url)}` : `Pushed ${paint("bold", fullId)}.`,
            ...notes.map(renderWarning),
            ...(url ? [`${paint("dim", "Next:")} vx follows the pull request; vx land ${fullId} merges it`] : []),
          ].join("\n"),
      );
    });
}
