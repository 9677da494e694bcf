import type { Environment } from "../environment.ts";
import type { Log } from "../log.ts";
import type { Project } from "../project/projects.ts";
import type { Camp, CampFacts, Footing } from "./camp.ts";

export interface Ground {
  project: Project;
  env: Environment;
}

export interface PitchOrder {
  taskId: string;
  title: string;
  footing: Footing;
  /** Commits of other tasks to start on top of, merged if there are several. */
  onTopOf: string[];
  /** Called with each spare camp made for this project, to open it in the soldiers' harness. */
  warm(path: string): Promise<void>;
  progress(text: string): void;
  signal: AbortSignal;
}

export interface PoolSummary {
  spares: number;
  inUse: number;
  bytes: number;
}

export class Camps {
  constructor(_deps: { home: string; log: Log }) {}

  /** Checks that a task can start here, and on which branch. It makes no camp and no branch. */
  async survey(_ground: Ground, _wish: { base?: string; withChanges: boolean }): Promise<Footing> {
    throw new Error("SEAM");
  }

  /** Whether the person's checkout has uncommitted changes. */
  async hasChanges(_ground: Ground): Promise<boolean> {
    throw new Error("SEAM");
  }

  /**
   * A camp for the task, set up, on its own branch at the base's present tip. After a crash, a second call for the same
   * task finishes the job. On failure or abort it leaves no camp or branch; a failed set-up throws `setup_failed`.
   */
  async pitch(_ground: Ground, _order: PitchOrder): Promise<Camp> {
    throw new Error("SEAM");
  }

  /** The facts for a task's proof. It is on the way to a wake, and takes no lock. */
  async inspect(_ground: Ground, _camp: Camp): Promise<CampFacts> {
    throw new Error("SEAM");
  }

  /** The task's work as a unified diff from `baseCommit`, uncommitted and untracked files included. */
  async diff(_ground: Ground, _camp: Camp): Promise<string> {
    throw new Error("SEAM");
  }

  /** The diff between two commits, for a task whose camp is gone. */
  async diffCommits(_ground: Ground, _from: string, _to: string): Promise<string> {
    throw new Error("SEAM");
  }

  /** Makes a camp that was deleted by hand again, at the same path, from its branch. Does nothing to a sound one. */
  async restore(_ground: Ground, _taskId: string, _camp: Camp): Promise<Camp> {
    throw new Error("SEAM");
  }

  /** Throws `camp_dirty` or `unlanded` if striking would remove work that has not landed. */
  async assertLanded(_ground: Ground, _camp: Camp): Promise<void> {
    throw new Error("SEAM");
  }

  /**
   * Gives a camp back. Work that has not landed is first kept under `refs/vx/rescue/`, and that ref is returned.
   * `landedHead` is a head that is known to have landed. Safe to repeat, also once the path serves another task.
   */
  async strike(
    _ground: Ground,
    _taskId: string,
    _camp: Camp,
    _options?: { landedHead?: string; throwaway?: boolean },
  ): Promise<{ rescueRef: string | null }> {
    throw new Error("SEAM");
  }

  async pool(_project: Project): Promise<PoolSummary> {
    throw new Error("SEAM");
  }

  /** Removes the project's spare camps, for `vx uninstall`. */
  async clear(_ground: Ground): Promise<void> {
    throw new Error("SEAM");
  }

  /** The paths of camps held by no task in `taskIds`. */
  orphans(_projectId: string, _taskIds: string[]): string[] {
    return []; // SEAM
  }

  start(): void {}
}
