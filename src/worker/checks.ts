import { isVxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { Git } from "../git/git.ts";
import type { CheckRequest, CheckRun } from "../host/camps.ts";
import type { CallControl } from "../host/host.ts";
import { runShell } from "../process/run.ts";
import type { Pool } from "./camp/pool.ts";
import type { CampRecord, CampRecords } from "./camp/records.ts";

/** Runs checks on exactly one commit's tree, in a camp that is set up for it, until one fails. */
export async function runChecks(
  { pool, records }: { pool: Pool; records: CampRecords },
  { source, checks, mayTakeSpare }: CheckRequest,
  control: CallControl,
): Promise<CheckRun[]> {
  const { commit } = source.repositories[0];
  const runAll = async (record: CampRecord): Promise<CheckRun[]> => {
    // If the worker dies during a check, the camp must not be taken for a spare.
    records.update(record, { isReady: false });
    const runs: CheckRun[] = [];
    for (const [name, command] of checks) {
      // Neither set-up nor a formatter may make a check pass by changing a tree that will land unchanged.
      if (runs.length > 0 || Object.keys(record.setupFiles).length > 0) {
        await new Git(record.path, source.env).run(["reset", "--quiet", "--hard", commit]);
      }
      control.progress?.(`Checking ${oneLine(name, 40)}: ${oneLine(command, 60)}`);
      const { ok, ending, output } = await runShell(command, {
        cwd: record.path,
        env: source.env,
        variables: { VX_PORT: String(record.port) },
        timeout: source.timeout,
        signal: control.signal,
      });
      runs.push({ name, command, ok, ending, output });
      if (!ok) break;
    }
    return runs;
  };
  // What a set-up built from another commit's sources could make a check of this one pass.
  const fits = (spare: CampRecord): boolean =>
    mayTakeSpare && (!source.setup || (spare.isReady && spare.commit === commit));
  try {
    return await pool.withCamp(source, { ...control, fits }, runAll);
  } catch (error) {
    if (!isVxError(error, "setup_failed")) throw error;
    const command = source.setup?.command ?? "";
    return [{ name: "camp.setup", command, ok: false, ending: "failed", output: error.message }];
  }
}
