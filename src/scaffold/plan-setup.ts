import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { Configs } from "../config/configs.ts";
import { mergeSettings, parseLayer, readLayer } from "../config/layer.ts";
import { configFile } from "../config/sources.ts";
import type { Checkout } from "../git/repository.ts";
import { BUILT_IN_HARNESSES, type BuiltInHarness, installedHarnesses, isBuiltIn } from "../harness/registry.ts";
import { probe } from "../process/probe.ts";
import { requireCheckout } from "../project/projects.ts";
import { unlessMissing } from "../store/files.ts";
import { CONFIG } from "./parts.ts";
import { Plan } from "./plan.ts";
import { NOTED_FILES, propose, READ_FILES, type RootFiles, renderConfig } from "./proposal.ts";

export interface SetupContext {
  checkout: Checkout;
  /** `VX_HOME`. */
  home: string;
  env: Environment;
}

/** The configuration, for a command that runs without the sentinel and its log. */
export function readConfigs(home: string): Configs {
  return new Configs({ home, log: { info() {}, problem() {} } });
}

export function checkoutToSetUp(directory: string, env: Environment): Checkout {
  const checkout = requireCheckout(directory);
  if (checkout.root !== unlessMissing(() => realpathSync.native(env.HOME ?? "/"))) return checkout;
  throw new VxError("home_repository", "This repository is your home folder, where harnesses keep global settings.", {
    hint: "vx leaves those alone. Run `git init` in the project's own folder, then `vx init` there.",
  });
}

/** `named` are the commanders given on the command line. */
export async function planInit(context: SetupContext, named: string[]): Promise<Plan> {
  const { checkout, env } = context;
  const plan = new Plan(checkout.root);
  const wanted = [...plan.commanders, ...(named.length > 0 ? named.map(toCommander) : configuredCommanders(context))];
  const commanders =
    wanted.length > 0 ? BUILT_IN_HARNESSES.filter((name) => wanted.includes(name)) : installedHarnesses(env);
  if (commanders.length === 0) {
    throw new VxError("no_harness", `No harness is on your PATH: ${BUILT_IN_HARNESSES.join(", ")}.`, {
      hint: "Install one, or name the one that you will use: `vx init --commander opencode`.",
    });
  }
  // If the person has a `config.yml`, a new `config.yaml` would hide it.
  const isOtherName = configFile(join(checkout.root, ".vx")) !== join(checkout.root, CONFIG);
  return plan.install(
    commanders,
    isOtherName ? undefined : renderConfig(commanders, propose(await rootFiles(context))),
  );
}

export function planUpgrade(context: SetupContext): Plan {
  const plan = new Plan(context.checkout.root);
  if (plan.commanders.length > 0) return plan.install(configuredCommanders(context));
  throw new VxError("not_set_up", `vx is not set up in ${context.checkout.root}.`, { hint: "Run `vx init`." });
}

/** What trusting the checkout lets vx run, by configuration key. Throws `invalid_config`. */
export function trustedCommands({ draft }: Plan): Record<string, string> {
  const isProposed = draft.changes().some(({ path }) => path === CONFIG);
  const layer = isProposed
    ? parseLayer("project", CONFIG, draft.read(CONFIG) ?? "")
    : readLayer("project", configFile(join(draft.root, ".vx")));
  const { camp, checks = {}, notify, acp = {} } = layer?.settings ?? {};
  const commands = [
    ["camp.setup", camp?.setup],
    ...Object.entries(checks).map(([name, command]) => [`checks.${name}`, command]),
    ["notify", notify],
    ...Object.entries(acp).map(([name, { command }]) => [`acp.${name}`, command?.join(" ")]),
  ];
  return Object.fromEntries(commands.filter(([, command]) => command));
}

function configuredCommanders({ checkout, home, env }: SetupContext): BuiltInHarness[] {
  const layers = readConfigs(home).readableLayers({ root: checkout.root, trusted: true }, env);
  return (mergeSettings(layers.map(({ settings }) => settings)).commanders ?? []).map(toCommander);
}

function toCommander(name: string): BuiltInHarness {
  const word = name.trim().toLowerCase();
  if (isBuiltIn(word)) return word;
  throw new VxError("unknown_harness", `"${name}" is not a harness that can be a commander.`, {
    hint: `Use one of: ${BUILT_IN_HARNESSES.join(", ")}. For several, repeat --commander.`,
  });
}

/** Reads the root files that a proposal depends on. Skips ignored ones, since a camp will not have them. */
async function rootFiles({ checkout: { root }, env }: SetupContext): Promise<RootFiles> {
  const present = [...READ_FILES, ...NOTED_FILES].filter(
    (name) => existsSync(join(root, name)) && statSync(join(root, name)).isFile(),
  );
  const ignored = present.length > 0 ? await probe("git", ["check-ignore", "--", ...present], env, root) : undefined;
  return new Map(
    present
      .filter((name) => !ignored?.split("\n").includes(name))
      .map((name) => [name, READ_FILES.includes(name) ? readFileSync(join(root, name), "utf8") : ""]),
  );
}
