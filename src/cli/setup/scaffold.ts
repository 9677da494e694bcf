import { createInterface } from "node:readline";
import { isatty } from "node:tty";
import { currentEnvironment } from "../../base/environment.ts";
import { isVxError, VxError } from "../../base/error.ts";
import { plain } from "../../base/text.ts";
import { storedProject } from "../../doctor/stored.ts";
import { SETUPS } from "../../harness/setups.ts";
import { findProgram } from "../../process/which.ts";
import { homeOf } from "../../protocol/address.ts";
import { Plan } from "../../scaffold/plan.ts";
import {
  checkoutToSetUp,
  planInit,
  planUpgrade,
  type SetupContext,
  trustedCommands,
} from "../../scaffold/plan-setup.ts";
import { call } from "../client.ts";
import { isJson, isTerminal, paint, print, write } from "../output.ts";
import { faults, paragraphs, renderPlan, type SetupReport } from "./report.ts";

export interface ConfirmOptions {
  yes?: boolean;
  dryRun?: boolean;
}

/** One command's plan, and the messages to show for it. */
interface SetupOperation {
  command: string;
  plan: Plan;
  report: SetupReport;
  /** Whether the command would change anything, and so needs confirmation. */
  isNeeded: boolean;
  heading: string;
  /** The sentinel's part of the work. It runs before any file is written. */
  begin(): Promise<unknown>;
  done: string;
  unneeded: string;
}

export async function init({ commander = [], ...options }: ConfirmOptions & { commander?: string[] }): Promise<void> {
  const context = currentContext();
  const plan = await planInit(context, commander);
  const report = reportOf(plan);
  const isTrusted = storedProject(context.home, context.checkout)?.trusted === true;
  const titles = new Intl.ListFormat("en-GB").format(plan.commanders.map((name) => SETUPS[name].title));
  try {
    if (!isTrusted || report.changes.length > 0) report.commands = trustedCommands(plan);
  } catch (error) {
    if (!isVxError(error, "invalid_config")) throw error;
    report.notes.push(`${error.message} ${error.hint}`);
  }
  for (const name of plan.commanders) {
    const { title, install, advice } = SETUPS[name];
    if (!findProgram(name, context.env)) report.notes.push(`${title} is not on your PATH: ${install}`);
    if (advice) report.notes.push(advice);
  }
  const start = `${plan.commanders.map((name) => `\`${name}\``).join(" or ")} here and ask for a change`;
  await confirmAndApply(options, {
    command: "init",
    plan,
    report,
    isNeeded: !isTrusted || report.changes.length > 0,
    heading: `Trust ${plain(report.root)} and set it up for ${titles}`,
    begin: () => call("setUp", { trust: true }, { repeatable: true }),
    done: `vx is set up. ${report.changes.length > 0 ? "Commit these files, then start" : "Start"} ${start}.`,
    unneeded: `vx is already set up here for ${titles}.`,
  });
}

export async function upgrade(options: ConfirmOptions): Promise<void> {
  const plan = planUpgrade(currentContext());
  const report = reportOf(plan);
  await confirmAndApply(options, {
    command: "upgrade",
    plan,
    report,
    isNeeded: report.changes.length > 0,
    heading: `Refresh vx's files in ${plain(report.root)}`,
    begin: () => call("setUp", { trust: false }, { repeatable: true }),
    done: "Refreshed. Commit these files, and restart any open commander.",
    unneeded: "There is nothing to refresh. To update vx itself, use npm.",
  });
}

export async function uninstall(options: ConfirmOptions): Promise<void> {
  const { home, checkout } = currentContext();
  const plan = new Plan(checkout.root).uninstall();
  const isKnown = storedProject(home, checkout) !== undefined;
  const report = {
    ...reportOf(plan),
    ...(isKnown && (await call("uninstall", { dryRun: true }, { repeatable: true }))),
  };
  await confirmAndApply(options, {
    command: "uninstall",
    plan,
    report,
    isNeeded: report.changes.length > 0 || isKnown,
    heading: `Take vx out of ${plain(report.root)}, remove its spare camps, and forget its tasks and its trust`,
    begin: () => call("uninstall", { dryRun: false }, { repeatable: true }),
    done: "vx is out of this project. To remove the program too: `vx sentinel stop`, then `npm rm -g vexillary`.",
    unneeded: "vx is not set up here.",
  });
}

function currentContext(): SetupContext {
  const env = currentEnvironment();
  return { checkout: checkoutToSetUp(process.cwd(), env), home: homeOf(env), env };
}

function reportOf({ draft, commanders, findings }: Plan): SetupReport {
  return { root: draft.root, commanders, changes: draft.changes(), parts: findings, notes: [], applied: false };
}

async function confirmAndApply({ yes, dryRun }: ConfirmOptions, operation: SetupOperation): Promise<void> {
  const { command, plan, report, isNeeded } = operation;
  const shown = paragraphs([isNeeded && paint("bold", operation.heading), renderPlan(report)]);
  if (shown && !isJson()) write(`${shown}\n\n`);
  if (dryRun) return print(report, () => (isNeeded ? "This was a dry run: nothing was changed." : operation.unneeded));
  if (isNeeded && !yes) await confirm(command);
  await operation.begin();
  plan.apply();
  const left = faults(report.parts);
  if (left.length > 0) {
    throw new VxError("malformed_file", `All else is done, but vx could not edit ${left.join("; nor ")}.`, {
      hint: `Correct that, then run \`vx ${command}\` again.`,
    });
  }
  print({ ...report, applied: true }, ({ notes }) =>
    isNeeded ? [operation.done, ...notes.map(plain)].join("\n") : operation.unneeded,
  );
}

/**
 * Asks for confirmation. Without a terminal it throws, since a model or a script must pass --yes to trust or remove.
 */
async function confirm(command: string): Promise<void> {
  if (isJson() || !isatty(0) || !isTerminal(2)) {
    throw new VxError("confirmation_needed", "Nothing was changed, because vx cannot ask you here.", {
      hint: `To go ahead, run the same \`vx ${command}\` with --yes. To see the plan, use --dry-run.`,
    });
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve("")).question("Go ahead? [y/N] ", resolve);
  });
  terminal.close();
  if (!/^\s*y(es)?\s*$/i.test(answer)) {
    throw new VxError("declined", "Nothing was changed.", { hint: `Run \`vx ${command}\` again when you are ready.` });
  }
}
