import { VxError } from "../../base/error.ts";
import { pathMatcher } from "../../base/globs.ts";
import { oneLine } from "../../base/text.ts";
import type { Git } from "../../git/git.ts";
import type { CampSource, FileCopy } from "../../host/camps.ts";
import type { CallControl } from "../../host/host.ts";
import { runShell } from "../../process/run.ts";
import { fileStamp } from "../../store/files.ts";
import { digestOf } from "../../store/id.ts";
import type { CampRecord } from "./records.ts";

export interface PrepareOptions extends CallControl {
  /** Yields the processor to work that someone waits for. */
  background?: boolean;
}

/** A dispatch mostly asks about the commit for which the spare was just prepared. */
const recent = new Map<string, string>();
const REMEMBERED = 64;
const PROGRESS_INTERVAL = 500;

/** Changes whenever a spare must be set up again: with the command, and with its inputs in the commit or the copies. */
export async function setupFingerprint(camp: Git, source: CampSource, copies: FileCopy[]): Promise<string | null> {
  const { setup, repositories, requested } = source;
  if (!setup) return null;
  const isInput = inputMatcher(setup.inputs);
  const copied = copies.filter(({ to }) => requested.includes(to) && isInput(to));
  return digestOf([
    setup.command,
    await hashInputs(camp, repositories[0].commit, setup.inputs),
    copied.map(({ from, to }) => `${to} ${fileStamp(from)}`),
  ]);
}

export async function runSetup({ path, port }: CampRecord, source: CampSource, options: PrepareOptions): Promise<void> {
  const { signal, background, progress } = options;
  const command = source.setup?.command ?? "";
  const title = `Setting up the camp (${oneLine(command, 60)})`;
  progress?.(title);
  let shownAt = 0;
  const onLine = (line: string): void => {
    if (Date.now() - shownAt < PROGRESS_INTERVAL) return;
    shownAt = Date.now();
    progress?.(`${title}: ${oneLine(line, 80)}`);
  };
  const { ok, ending, output } = await runShell(command, {
    cwd: path,
    env: source.env,
    variables: { VX_PORT: String(port) },
    timeout: source.timeout,
    signal,
    background,
    onLine: progress && onLine,
  });
  if (ok) return;
  throw new VxError("setup_failed", `The camp's set-up, \`${command}\`, ${ending}.\n${output.slice(-2000)}`.trim(), {
    hint: "Fix the cause, or `camp.setup` in .vx/config.yaml, then try again.",
  });
}

async function hashInputs(git: Git, commit: string, inputs: string[]): Promise<string> {
  const key = JSON.stringify([commit, inputs]);
  const known = recent.get(key);
  if (known) return known;
  const isInput = inputMatcher(inputs);
  // The top level alone is quick to list, and a folder's entry there changes with all that is in it.
  const depth = inputs.some((input) => /\/|\*\*/.test(input)) ? ["-r"] : [];
  const entries = await git.fields(["ls-tree", "-z", ...depth, commit]);
  const hash = digestOf(entries.filter((entry) => isInput(entry.slice(entry.indexOf("\t") + 1))));
  if (recent.size >= REMEMBERED) recent.clear();
  recent.set(key, hash);
  return hash;
}

/** Where no inputs are named, any file may be one. */
function inputMatcher(inputs: string[]): (path: string) => boolean {
  return inputs.length > 0 ? pathMatcher(inputs) : () => true;
}
