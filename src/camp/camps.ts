import type { Log } from "../base/log.ts";
import { SerialQueues } from "../base/queue.ts";
import type { Configs } from "../config/configs.ts";
import type { CampListing, Check, CheckRun } from "../host/camps.ts";
import { isOrphan } from "../host/camps.ts";
import { type CallControl, type Host, LOCAL_HOST } from "../host/host.ts";
import type { HarnessRef } from "../host/soldiers.ts";
import type { ProjectContext } from "../project/context.ts";
import { gitOf } from "../project/context.ts";
import type { Projects } from "../project/projects.ts";
import { branchName, freeBranchName } from "./branch-name.ts";
import type { Camp, StartPoint } from "./camp.ts";
import { releaseCommits } from "./held-refs.ts";
import { type SourceDeps, sendSource } from "./source.ts";
import { Spares } from "./spares.ts";
import { findStart } from "./start-point.ts";
import { type CampOwner, TaskCamp } from "./task-camp.ts";
import { Transfers } from "./transfer.ts";

export interface CampRequest {
  taskId: string;
  title: string;
  startPoint: StartPoint;
  /** Commits of other tasks to start on top of, merged if there are several. */
  onTopOf: string[];
  /** The harness in which to open the spare camps that follow this one. */
  harness: HarnessRef;
}

export interface PoolSummary {
  spares: number;
  inUse: number;
  bytes: number;
}

interface CampDeps {
  home: string;
  log: Log;
  projects: Projects;
  configs: Configs;
  host: Host;
}

/** The sentinel's side of camps: it reads and writes the person's repository, and asks the host for all else. */
export class Camps {
  readonly spares: Spares;
  readonly #deps: CampDeps & SourceDeps;
  readonly #cleanups = new SerialQueues();

  constructor(deps: CampDeps) {
    this.#deps = { ...deps, transfers: new Transfers(deps) };
    this.spares = new Spares(this.#deps);
  }

  /**
   * A camp for the task, set up, on its own branch at the base's present tip. On failure or abort it leaves no camp or
   * branch; a failed set-up throws `setup_failed`.
   */
  async create(context: ProjectContext, request: CampRequest, control: CallControl): Promise<Camp> {
    const { taskId, title, startPoint, onTopOf, harness } = request;
    await this.strikeUnrecorded(context, taskId);
    const { base, tip, commit } = await findStart(context, startPoint, onTopOf, control.signal);
    const source = await sendSource(this.#deps, context, commit, { signal: control.signal, also: [tip] });
    const refs = source.repositories[0].refs.map(({ name }) => name);
    const branch = { branch: freeBranchName(branchName(taskId, title), refs), base, baseTips: [tip] };
    const place = await this.#deps.host.createCamp({ source, task: taskId, ...branch }, control);
    this.spares.expect({ context, base, harness });
    setImmediate(() => this.strikeStrays(context));
    return { host: LOCAL_HOST, ...place, ...branch, baseCommit: commit };
  }

  /** The caller keeps this one object for as long as the task has a camp. */
  open(owner: CampOwner): TaskCamp {
    return new TaskCamp(this.#deps, owner);
  }

  /** Strikes a camp that was made for a task, if a crash kept the task from recording it. */
  async strikeUnrecorded(context: ProjectContext, taskId: string): Promise<void> {
    const camps = await this.#deps.host.listCamps({ project: context.project.id });
    for (const camp of camps.filter(({ holder }) => holder === taskId)) await this.#strikeListed(context, taskId, camp);
  }

  /** Rescues and removes the spares in which someone has worked, and idle worktrees of 0.1.0. It never rejects. */
  strikeStrays(context: ProjectContext): Promise<void> {
    const { id: project } = context.project;
    const strikeAll = async (): Promise<void> => {
      for (const camp of (await this.#deps.host.listCamps({ project })).filter(({ id, holder }) => holder === id)) {
        await this.#strikeListed(context, camp.id, camp);
        await releaseCommits(gitOf(context), camp.id);
      }
    };
    return this.#cleanups
      .run(project, strikeAll)
      .catch((error) => this.#deps.log.problem("Could not clear away an idle camp", error));
  }

  /** Runs checks on exactly one commit's tree, in a camp that is set up for it, until one fails. */
  async runChecks(
    context: ProjectContext,
    commit: string,
    checks: Check[],
    control: CallControl = {},
  ): Promise<CheckRun[]> {
    if (checks.length === 0) return [];
    try {
      const source = await sendSource(this.#deps, context, commit, { signal: control.signal });
      const mayTakeSpare = !this.spares.areReserved(context.project.id);
      return await this.#deps.host.runChecks({ source, checks, mayTakeSpare }, control);
    } finally {
      this.spares.refreshSoon(context.project.id);
    }
  }

  async summarize(project: string): Promise<PoolSummary> {
    const { host } = this.#deps;
    const [camps, { bytes }] = await Promise.all([host.listCamps({ project }), host.measureCamps({ project })]);
    const inUse = camps.filter(({ holder, isRecorded }) => holder !== null || !isRecorded).length;
    return { spares: camps.length - inUse, inUse, bytes };
  }

  /** The paths of the camps that are neither spare nor held by one of these tasks. */
  async orphans(project: string, taskIds: string[]): Promise<string[]> {
    const camps = await this.#deps.host.listCamps({ project });
    return camps.filter((camp) => isOrphan(camp, taskIds)).map(({ path }) => path);
  }

  /** Removes the project's spare camps and its mirrors, for `vx uninstall`. */
  async clear(context: ProjectContext): Promise<void> {
    this.spares.stop(context.project.id);
    await this.strikeStrays(context);
    await this.#deps.host.clearProject({ project: context.project.id });
    this.#deps.transfers.forget();
  }

  async #strikeListed(context: ProjectContext, holder: string, listing: CampListing): Promise<void> {
    const { id, path, port, branch, commit } = listing;
    const camp = { host: LOCAL_HOST, id, path, port, branch: branch ?? `vx/${id}`, baseCommit: commit ?? "HEAD" };
    // It has no base, so whatever was committed in it is rescued.
    const owner = { id: holder, context, isIdle: true, camp: { ...camp, base: `vx/${id}-base`, baseTips: [] } };
    await this.open({ ...owner, recordBase() {} }).strike({});
  }
}
