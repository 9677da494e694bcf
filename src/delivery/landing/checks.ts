import { isVxError } from "../../base/error.ts";
import { oneLine } from "../../base/text.ts";
import type { Camps } from "../../camp/camps.ts";
import type { Configs } from "../../config/configs.ts";
import { runShell } from "../../process/run.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import type { CheckRun, LandOptions } from "./outcome.ts";

/** Runs checks on exactly one commit's tree, in a camp that is set up for it, until one fails. */
export async function runChecks(
  { camps, configs }: { camps: Camps; configs: Configs },
  context: ProjectContext,
  commit: string,
  checks: [name: string, command: string][],
  { progress, signal }: Omit<LandOptions, "checks"> = {},
): Promise<CheckRun[]> {
  if (checks.length === 0) return [];
  const config = configs.lastGood(context.project, context.env);
  const runAll = async ({ path, port }: { path: string; port: number }): Promise<CheckRun[]> => {
    const runs: CheckRun[] = [];
    for (const [name, command] of checks) {
      // A formatter that mends what it finds must not make the next check pass on a tree that will not land.
      if (runs.length > 0) await gitOf(context).at(path).run(["reset", "--quiet", "--hard", commit]);
      progress?.(`Checking ${oneLine(name, 40)}: ${oneLine(command, 60)}`);
      const { ok, ending, output } = await runShell(command, {
        cwd: path,
        env: context.env,
        variables: { VX_PORT: String(port) },
        timeout: config.commandTimeout,
        signal,
      });
      runs.push({ name, command, ok, ending, output });
      if (!ok) break;
    }
    return runs;
  };
  try {
    return await camps.borrow(context, commit, runAll, { progress, signal });
  } catch (error) {
    if (!isVxError(error, "setup_failed")) throw error;
    return [
      { name: "camp.setup", command: config.camp.setup ?? "", ok: false, ending: "failed", output: error.message },
    ];
  }
}
