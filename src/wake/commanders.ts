import type { Environment } from "../environment.ts";
import type { Log } from "../log.ts";
import type { Project } from "../project/projects.ts";

export interface Commander {
  /** Stable for as long as the commander lives. */
  id: string;
  harness: string;
}

export class Commanders {
  constructor(_deps: { home: string; log: Log }) {}

  /** Who ran this command, or null for a plain terminal. It records the commander, its places and its pane. */
  async identify(
    _caller: { pid: number; cwd: string; env: Environment },
    _project: Project | undefined,
  ): Promise<Commander | null> {
    return null; // SEAM
  }

  /** The model that the commander now uses, as `name[#variant]`, where its harness tells. */
  async model(_commander: Commander): Promise<string | undefined> {
    return undefined; // SEAM
  }
}

/** The harness session ids that an environment names, by which a soldier's shell is known. */
export function sessionIds(env: Environment): string[] {
  return env.OPENCODE_SESSION_ID ? [env.OPENCODE_SESSION_ID] : []; // SEAM
}
