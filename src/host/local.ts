import type { Launch } from "../harness/soldier.ts";
import { linkOrCopy } from "../store/files.ts";
import { Worker } from "../worker/worker.ts";
import type { Host } from "./host.ts";

/** This machine. The worker runs in the sentinel's own process, so a call is a function call and no file travels. */
export class LocalHost extends Worker implements Host {
  readonly sharesFiles = true;

  async upload(_owner: string, paths: string[]): Promise<string[]> {
    return paths;
  }

  download(from: string, to: string): Promise<void> {
    return linkOrCopy(from, to);
  }

  inTerminal(launch: Launch): Launch {
    return launch;
  }
}
