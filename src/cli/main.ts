import { CommanderError } from "commander";
import { errorCode, toProblem } from "../base/error.ts";
import { shieldText } from "./input.ts";
import { printProblem } from "./output.ts";
import { createProgram, usageProblem } from "./program.ts";

// A reader such as `head` may close the pipe early, which is no fault.
process.on("uncaughtException", (error) => {
  if (errorCode(error) !== "EPIPE") printProblem(toProblem(error));
  process.exit();
});

const program = createProgram();
program
  .parseAsync(process.argv.map(shieldText))
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError)) printProblem(toProblem(error));
    else if (error.exitCode !== 0) printProblem(usageProblem(error, program));
  })
  // All output was written synchronously, so Node's own tidying up would only add to the wait.
  .then(() => process.exit());
