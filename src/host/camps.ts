import type { Environment } from "../base/environment.ts";
import type { DiffStat } from "../git/work.ts";
import type { CallControl } from "./host.ts";
import type { HarnessRef } from "./soldiers.ts";

/** The worker's calls about mirrors, camps and checks. A path in an argument or a result is one on the host. */
export interface CampCalls {
  /** Makes the mirror if there is none, and says which of the commits it lacks. */
  openMirror(request: MirrorRequest): Promise<{ missing: string[]; known: string[] }>;
  /** Which files a checkout of this commit would not find: git's objects in a partial clone, and Git LFS's. */
  findMissingFiles(request: MirrorRef & { commit: string | null; lfs: string[] }): Promise<MissingFiles>;
  addToMirror(request: MirrorRef & MirrorAddition): Promise<void>;

  /** A camp that no soldier has been in, set up and on the task's branch. On failure or abort it leaves none. */
  createCamp(request: { source: CampSource } & TaskBranch, control?: CallControl): Promise<CampPlace>;
  /** Makes a task's camp whole again at its own path. Files that are still there are not touched. */
  repairCamp(request: RepairRequest, control?: CallControl): Promise<void>;
  /** Keeps exactly `count` spare camps ready and opened in the harness. */
  prepareSpares(request: { source: CampSource; count: number; harness: HarnessRef }): Promise<void>;
  listCamps(request: { project: string }): Promise<CampListing[]>;
  measureCamps(request: { project: string }): Promise<{ bytes: number }>;
  removeCamp(request: { camp: CampRef }): Promise<void>;
  /** Removes a project's spare camps, and its mirrors unless a camp still needs them. */
  clearProject(request: { project: string }): Promise<void>;

  /** It mostly starts no process. `tip` is that of the task's branch. */
  peekCamp(request: { camp: CampRef }): Promise<{ condition: CampCondition; tip: string | null }>;
  /** Moves the camp's own copy of the base to the last of `baseTips`, which the mirror must have. */
  updateBase(request: { camp: CampRef }): Promise<void>;
  /** Moves the task's branch and its files forward to a commit in the mirror. False if git refuses. */
  fastForward(request: { camp: CampRef; commit: string }): Promise<boolean>;
  inspectCamp(request: { camp: CampRef }): Promise<CampFacts>;
  /** The task's work, uncommitted files included. Null if the camp is gone. */
  diffCamp(request: { camp: CampRef }): Promise<string | null>;
  /** In base64. Null if there is no such file. */
  readCampFile(request: { camp: CampRef; path: string }): Promise<string | null>;
  writeCampFiles(request: { camp: CampRef; files: Record<string, string> }): Promise<void>;

  /** A thorough search for all that is only in the camp. Null if the camp is gone. */
  findUnsaved(request: { camp: CampRef }): Promise<UnsavedWork | null>;
  /** One commit that holds all of that and has `parents` in its history, then one for each submodule with work. */
  commitUnsaved(request: { camp: CampRef; parents: string[] }): Promise<[RepositoryCommit, ...RepositoryCommit[]]>;
  exportCommits(request: ExportRequest): Promise<ExportedCommits>;

  /** Runs checks on exactly the source's commit, in a camp of their own, until one fails. */
  runChecks(request: CheckRequest, control?: CallControl): Promise<CheckRun[]>;
}

/** One of a project's repositories: `repository` is empty for its own, or else a submodule's path. */
export interface MirrorRef {
  project: string;
  repository: string;
  env: Environment;
}

export interface MirrorRequest extends MirrorRef {
  tips: string[];
  shallow: string;
  /** The checkout's object folder, from which a new mirror starts, where the worker can see it. */
  objects: string | null;
  /** Link to those objects even if the mirror exists. */
  relink: boolean;
}

export interface MirrorAddition {
  /** This file is removed. */
  pack: string | null;
  isPartial: boolean;
  /** The commits that the mirror then holds with all their history. */
  history: { tips: string[]; shallow: string } | null;
  lfs: { oid: string; path: string }[];
}

export interface MissingFiles {
  objects: string[];
  lfs: string[];
}

/** `to` is relative. A hook that is a link into the project has `link`, its target from the repository's top. */
export interface FileCopy {
  from: string;
  to: string;
  link?: string;
}

/** All that one repository in a camp is made from, besides its mirror. */
export interface RepositorySource {
  /** Empty for the camp's own, or else a submodule's path. */
  path: string;
  commit: string;
  /** A symbolic ref has `target`. */
  refs: { name: string; id: string; target?: string }[];
  shallow: string;
  settings: [key: string, value: string][];
  /** Hooks, filters' keys and the like, for the git folder. */
  gitFiles: FileCopy[];
}

export interface CampSource {
  project: string;
  /** The camp's own first, then each submodule before those inside it. */
  repositories: [RepositorySource, ...RepositorySource[]];
  /** Files of the checkout that git may not track. Only those that the camp ignores are copied. */
  copies: FileCopy[];
  /** Those of the copies that the person asked for, and must hear about if they stay behind. */
  requested: string[];
  /** Those of the copies that the camp is made to ignore. */
  excluded: string[];
  setup: { command: string; inputs: string[] } | null;
  /** For set-up and for each check, in milliseconds. */
  timeout: number;
  env: Environment;
}

export interface TaskBranch {
  task: string;
  branch: string;
  base: string;
  baseTips: string[];
}

export interface CampPlace {
  id: string;
  path: string;
  /** The first of the ports that are this camp's alone: `VX_PORT`. */
  port: number;
}

/** A task's camp. It says enough for the worker to go on if its own record of the camp is lost. */
export interface CampRef extends TaskBranch, Pick<CampPlace, "id" | "port"> {
  project: string;
  baseCommit: string;
  env: Environment;
}

/** `broken`: its files are there, but its repository is not. `worktree`: vx 0.1.0 made it, and it must be converted. */
export type CampCondition = "sound" | "missing" | "broken" | "worktree";

export interface RepairRequest {
  camp: CampRef;
  /** Its commit is the tip of the task's branch. */
  source: CampSource;
  /** The git folder of the person's repository, which has the state of a worktree. */
  commonDir: string;
}

export interface CampListing extends CampPlace {
  /** The task that has it. A spare in which someone has worked is held by its own id, until that work is rescued. */
  holder: string | null;
  branch: string | null;
  /** Where it started. */
  commit: string | null;
  /** False for a camp whose record is lost, of which only the path is known. */
  isRecorded: boolean;
}

export type CampFacts =
  | { exists: false }
  | {
      exists: true;
      head: string;
      /** Uncommitted and untracked paths, submodules' too. */
      dirtyPaths: string[];
      /** New files that git ignores, and that look like work. */
      ignoredFiles: string[];
      /** What keeps the commits from counting, such as a rebase under way or HEAD off the task's branch. */
      unfinished: string | null;
      /** What the task's own commits change. */
      changedPaths: string[];
      stat: DiffStat;
    };

export interface UnsavedWork {
  /** HEAD, and the tips of the branches and tags that have commits made in the camp. */
  commits: string[];
  dirtyPaths: string[];
  ignoredFiles: string[];
}

export interface RepositoryCommit {
  repository: string;
  commit: string;
}

export interface ExportRequest {
  camp: CampRef;
  repository: string;
  commits: string[];
  /** What the receiver has, besides all that the camp was given. Null asks for the whole history. */
  known: string[] | null;
}

export interface ExportedCommits {
  /** It is there until the camp's next export. */
  pack: string;
  lfs: { oid: string; path: string }[];
  /** The commits of submodules that the new commits point at. */
  submodules: RepositoryCommit[];
}

export type Check = [name: string, command: string];

export interface CheckRequest {
  source: CampSource;
  checks: Check[];
  mayTakeSpare: boolean;
}

export interface CheckRun {
  name: string;
  command: string;
  ok: boolean;
  /** As in "exited with code 1". */
  ending: string;
  /** The end of its output. */
  output: string;
}

/** Whether a camp is neither a spare, nor about to be cleared away, nor held by one of these tasks. */
export function isOrphan(camp: Pick<CampListing, "id" | "holder" | "isRecorded">, taskIds: string[]): boolean {
  return !camp.isRecorded || (camp.holder !== null && camp.holder !== camp.id && !taskIds.includes(camp.holder));
}
