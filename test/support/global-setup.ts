import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { prepare } from "./prepare.ts";
import { endProcessesUnder } from "./processes.ts";

export default function setup() {
  prepare();
  // The run's worlds share a folder, so that even those of a worker that crashed are cleaned up.
  const folder = realpathSync(mkdtempSync("/tmp/vxt-"));
  process.env.VX_TEST_FOLDER = folder;
  return () => {
    endProcessesUnder(folder);
    if (!process.env.VX_TEST_KEEP) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
}
