import { Argument, type Command, Option } from "commander";
import { oneLine, plain, quote } from "../../base/text.ts";
import type { LandingView, LandResult, YoloState } from "../../protocol/landing.ts";
import { call } from "../client.ts";
import { paint, print, showProgress } from "../output.ts";
import { renderWarning } from "../render.ts";

const LAND_HELP = `
The work is rebased onto its base, the configured checks run on exactly that tree, and only then does the base move.
Name several ids to have them checked together. A conflict or failed check goes back to the task's soldier, twice at
most, and the task then lands by itself. Your uncommitted changes are never touched. Exits 1 unless all landed.`;

export function addLandingCommands(program: Command): void {
  program
    .command("land")
    .description("check finished work, put it on its base branch, and strike its camp")
    .argument("<id...>", "missions or campaigns")
    .option("--undo", "add a commit that reverts a landing")
    .addOption(new Option("--onto <branch>", "land on this branch in place of the task's base").conflicts("undo"))
    .addHelpText("after", LAND_HELP)
    .action(async (ids: string[], { undo = false, onto }: { undo?: boolean; onto?: string }) => {
      const result = await call("land", { ids, undo, onto }, { onEvent: showProgress, repeatable: !undo });
      print(result, () => renderLandings(result, undo));
      if (result.error) process.exitCode = 1;
    });

  program
    .command("yolo")
    .description("let this project's missions land by themselves once they pass the checks")
    .addArgument(new Argument("[state]", "without it, shows whether it is on").choices(["on", "off"]))
    .addHelpText("after", "\nYolo never ships or discards, and leaves missions that were done before it was turned on.")
    .action(async (state?: "on" | "off") => {
      print(await call("yolo", { on: state && state === "on" }, { repeatable: true }), renderYolo);
    });
}

function renderLandings({ landings, tasks, warnings }: LandResult, undo: boolean): string {
  const rescues = tasks.flatMap(({ id, rescueRef }) =>
    rescueRef && !undo ? [`Work of ${id} that did not land is kept at ${rescueRef}`] : [],
  );
  return [...landings.flatMap((view) => renderLanding(view, undo)), ...rescues, ...warnings.map(renderWarning)].join(
    "\n",
  );
}

function renderLanding(view: LandingView, undo: boolean): string[] {
  const id = paint("bold", view.id);
  const base = oneLine(view.base, 100);
  if (!view.landed) {
    return [
      `${id} ${paint("red", undo ? "was not reverted" : "did not land")}. ${plain(view.problem.message)}`,
      ...(view.output ? [quote(view.output)] : []),
      plain(view.problem.hint),
    ];
  }
  if (view.how === "pull_request")
    return [`${id} ${paint("green", "landed")}: its pull request was merged into ${base}.`];
  if (view.how === "before")
    return [undo ? `${id} has left nothing on ${base} to revert.` : `${id} has landed: ${base} has its work already.`];
  const passed = view.checks.length > 0 ? ` Checks passed: ${oneLine(view.checks.join(", "), 200)}.` : "";
  return [
    `${id} ${paint("green", undo ? "was reverted" : "landed")} on ${base} as ${view.commit.slice(0, 7)}.${passed}`,
  ];
}

function renderYolo({ yolo, checks }: YoloState): string {
  if (!yolo) return "Yolo is off: a mission that is done waits for `vx land`.";
  const on = `Yolo is ${paint("yellow", "on")}: each mission that finishes from now on lands by itself`;
  if (checks.length > 0) return `${on}, if it passes ${oneLine(checks.join(", "), 200)}.`;
  return `${on}.\n${renderWarning("Nothing is checked first. Name the commands that must pass under `checks` in .vx/config.yaml.")}`;
}
