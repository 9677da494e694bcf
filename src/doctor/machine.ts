import { realpathSync } from "node:fs";
import isOlder from "semver/functions/lt.js";
import { build, packagePath } from "../base/installation.ts";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import { type Check, fail, ok, warn } from "../harness/setup.ts";
import { SETUPS } from "../harness/setups.ts";
import { findPrograms } from "../process/probe.ts";
import { findProgram } from "../process/which.ts";
import { readConfigs } from "../scaffold/plan-setup.ts";
import { launcherPath } from "../wake/launcher.ts";
import type { DoctorInput } from "./input.ts";
import { scopeOf } from "./stored.ts";

const OLDEST_GIT = "2.39.0";
const OLDEST_HERDR = "0.8.2";

export function checkInstallation({ env, home }: DoctorInput): Check[] {
  const own = realpathSync(packagePath("bin", "vx"));
  const copies = findPrograms("vx", env);
  const isOwn = (path: string): boolean => path === launcherPath(home) || realpathSync(path) === own;
  const [first] = copies;
  if (!first)
    return [warn("vx", "It is not on PATH, so a commander cannot run it.", "Add npm's global bin folder to PATH.")];
  // Version managers put their own script on PATH, so warn only about a second copy or a link to another installation.
  if (!isOwn(first) && (copies.some(isOwn) || realpathSync(first).endsWith("/bin/vx"))) {
    return [warn("vx", `A commander would run ${first}, not this one, ${own}.`, "Remove one, or reorder PATH.")];
  }
  return [ok("vx", `${build.version}, on Node ${process.versions.node}`)];
}

export async function checkGit({ programs }: DoctorInput): Promise<Check[]> {
  const version = await programs.get("git")?.version;
  const fix = "Install git 2.39 or later.";
  if (!version) return [fail("git", "It is not on PATH, or does not run.", fix)];
  return [
    isOlder(version, OLDEST_GIT, { loose: true }) ? fail("git", `${version} is too old.`, fix) : ok("git", version),
  ];
}

export async function checkHarnesses({ programs, home, checkout, env }: DoctorInput): Promise<Check[]> {
  const builtIn = BUILT_IN_HARNESSES.map(async (name) => {
    const { title, install, oldestVersion } = SETUPS[name];
    const installed = programs.get(name);
    if (!installed) return [];
    const version = await installed.version;
    if (!version) return [warn(title, `\`${installed.program} --version\` failed.`, `Install it again: ${install}`)];
    return isOlder(version, oldestVersion, { loose: true })
      ? [warn(title, `${version} is too old: vx needs ${oldestVersion} or later.`, `Update it: ${install}`)]
      : [ok(title, version)];
  });
  const { acp } = readConfigs(home).lastGood(scopeOf(home, checkout), env);
  const agents = Object.entries(acp).map(([name, { command }]) => {
    const [program = ""] = command;
    return findProgram(program, env)
      ? ok(`ACP agent ${name}`, program)
      : warn(`ACP agent ${name}`, `${program} is not on PATH.`, `Install it, or correct acp.${name}.command.`);
  });
  const checks = [...(await Promise.all(builtIn)).flat(), ...agents];
  if (checks.length > 0) return checks;
  return [
    fail("Harness", `None is on PATH: ${BUILT_IN_HARNESSES.join(", ")}.`, `Install one: ${SETUPS.opencode.install}`),
  ];
}

/** vx works without these, so their absence is no problem. */
export async function checkOptional({ programs, env }: DoctorInput): Promise<Check[]> {
  const herdr = await programs.get("herdr")?.version;
  const hosts = [findProgram("tmux", env) && "tmux", herdr && `herdr ${herdr}`].filter(Boolean).join(", ");
  return [
    ok("gh", findProgram("gh", env) ?? "Not installed, so `vx ship` pushes a branch but opens no pull request."),
    herdr && isOlder(herdr, OLDEST_HERDR, { loose: true })
      ? warn("Panes", `herdr ${herdr} is too old: vx needs ${OLDEST_HERDR} or later.`, "Update herdr.")
      : ok("Panes", hosts || "Neither tmux nor herdr is installed, so there is no --pane and no typed wake."),
  ];
}
