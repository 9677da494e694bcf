import { count } from "../base/text.ts";
import type { BuiltInHarness } from "../harness/registry.ts";
import { type Check, fail, ok, warn } from "../harness/setup.ts";
import { SETUPS } from "../harness/setups.ts";
import { probe } from "../process/probe.ts";
import { findProgram } from "../process/which.ts";
import { Draft } from "../scaffold/draft.ts";
import type { Finding, PartKind } from "../scaffold/part.ts";
import { Plan } from "../scaffold/plan.ts";
import { readConfigs } from "../scaffold/plan-setup.ts";
import { launcherPath, launchesThisVx } from "../wake/launcher.ts";
import { type DoctorInput, reportOf, type SentinelReport } from "./input.ts";
import { scopeOf } from "./stored.ts";

const UPGRADE = "Run `vx upgrade`.";

/** Throws `invalid_config`, which names the file and the line. */
export function checkConfiguration({ home, checkout, env }: DoctorInput): Check[] {
  const configs = readConfigs(home);
  const { layers, settings, config } = configs.stack(scopeOf(home, checkout), env);
  const problem = settings.organisation && configs.organisation.problem(settings.organisation);
  if (problem) return [warn("Configuration", problem, "Correct the address or the file that it serves.")];
  const names = [...new Set(layers.map(({ name }) => name))].join(", ");
  const checks = Object.keys(config.checks).join(", ") || "none, so work lands unchecked";
  return [ok("Configuration", `Layers: ${names}. Checks: ${checks}.`)];
}

export async function checkProject(input: DoctorInput): Promise<Check[]> {
  const { home, checkout, env } = input;
  if (!checkout) return [warn("Project", "This is not a git repository.", "Run vx in your project's checkout.")];
  const { root } = checkout;
  const plan = new Plan(root);
  if (plan.commanders.length === 0) return [warn("Project", `vx is not set up in ${root}.`, "Run `vx init`.")];
  const { findings } = plan.install([]);
  const [head, hook, ...commanders] = await Promise.all([
    probe("git", ["rev-parse", "--quiet", "--verify", "HEAD"], env, root),
    findsVx(input, findings),
    ...plan.commanders.map((name) => checkCommander(input, name, plan)),
  ]);
  const isTrusted = scopeOf(home, checkout)?.trusted;
  return [
    isTrusted ? ok("Project", root) : warn("Project", `${root} is not trusted, so .vx/ is ignored.`, "Run `vx init`."),
    ...(head ? [] : [warn("First commit", "There is none, and a camp starts from a commit.", "Commit your files.")]),
    ...parts("Skills", findings, ["skill", "command"]),
    ...parts("Hooks", findings, ["hook"]),
    ...hook,
    ...commanders.flat(),
  ];
}

async function checkCommander(input: DoctorInput, name: BuiltInHarness, plan: Plan): Promise<Check[]> {
  const setup = SETUPS[name];
  const project = new Draft(plan.draft.root);
  const seen = reportOf(input)?.commanders.filter(({ harness }) => harness === name) ?? [];
  const open = seen.filter(({ gone }) => gone === null);
  const installed = input.programs.get(name);
  const title = `${setup.title} commander`;
  const own = installed
    ? await setup.checks({ ...installed, env: input.env, project, commander: open[0]?.pathVariables })
    : [warn(title, `The project is set up for one, but \`${name}\` is not on PATH.`, `To use it: ${setup.install}`)];
  const block = plan.blockOf(name);
  return [
    ...parts(`${setup.title} reads the vx block`, block ? [block] : [], ["block"]),
    ...(installed ? [registered(`${title} registered`, name, seen, Boolean(reportOf(input)))] : []),
    ...own,
  ];
}

function registered(name: string, program: string, seen: SentinelReport["commanders"], isKnown: boolean): Check {
  const open = seen.filter(({ gone }) => gone === null);
  const latest = seen.toSorted((a, b) => b.seenAt - a.seenAt)[0];
  if (open.length > 0) {
    const panes = open.flatMap(({ pane }) => pane ?? []).join(", ");
    return ok(name, `${count(open.length, "session")}${panes && `, in ${panes}`}.`);
  }
  if (latest)
    return warn(
      name,
      `The last one is gone: ${latest.gone}.`,
      `Start \`${program}\` here; its first vx command takes over any wakes.`,
    );
  return ok(
    name,
    isKnown ? "None yet; one registers with its first vx command." : "Unknown while the sentinel is stopped.",
  );
}

/** One check for all parts of some kinds, which names the worst state among them. */
function parts(name: string, findings: Finding[], kinds: PartKind[]): Check[] {
  const own = findings.filter(({ kind }) => kinds.includes(kind));
  const paths = (state: Finding["state"]): string =>
    own
      .filter((finding) => finding.state === state)
      .map(({ path, detail }) => (state === "malformed" ? `${path}: ${detail}` : path))
      .join(", ");
  if (paths("malformed")) return [fail(name, `${paths("malformed")}.`, "Correct that, then run `vx upgrade`.")];
  if (paths("absent")) return [warn(name, `Missing: ${paths("absent")}.`, UPGRADE)];
  if (paths("stale")) return [warn(name, `Written by another version of vx: ${paths("stale")}.`, UPGRADE)];
  if (paths("edited")) {
    const fix = "See the difference with `vx upgrade --dry-run`. To drop the edit, delete that part and upgrade.";
    return [warn(name, `Edited, so vx no longer refreshes it: ${paths("edited")}.`, fix)];
  }
  return own.length === 0 ? [] : [ok(name, own.length > 2 ? `${own.length} files, all current.` : paths("current"))];
}

/** A harness started from a desktop has a bare `PATH`, where only the sentinel's launcher finds vx. */
async function findsVx({ home, env }: DoctorInput, findings: Finding[]): Promise<Check[]> {
  const name = "Hooks find vx";
  if (!findings.some(({ kind }) => kind === "hook")) return [];
  const launcher = findProgram(launcherPath(home), env);
  const works = launcher && (launchesThisVx(home) || (await probe(launcher, ["--version"], { PATH: "/usr/bin:/bin" })));
  return works
    ? [ok(name, `On any PATH, through ${launcher}.`)]
    : [warn(name, "Only if vx is on the harness's PATH.", "Run `vx sentinel stop`, then `vx sentinel`.")];
}
