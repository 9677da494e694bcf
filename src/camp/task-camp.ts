import { isVxError, type Problem, VxError } from "../base/error.ts";
import { Listeners } from "../base/listeners.ts";
import { SerialQueues } from "../base/queue.ts";
import { unifiedDiff } from "../git/commits.ts";
import {
  branchRef,
  followBranch,
  isBeingRebased,
  peekBranch,
  peekRef,
  type RefUpdate,
  updateRefs,
} from "../git/refs.ts";
import { readWork } from "../git/work.ts";
import { forgetWorktree } from "../git/worktree.ts";
import type { CampFacts, CampRef } from "../host/camps.ts";
import type { CallControl, Host } from "../host/host.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import { type BranchRelation, relateBranch } from "./branch-sync.ts";
import { type Camp, campRef } from "./camp.ts";
import { heldRef, holdUpdates, readHeldRefs } from "./held-refs.ts";
import { holdMerged } from "./merged-by-hand.ts";
import { type SourceDeps, sendCommit, sendSource } from "./source.ts";
import { assertLanded, type StrikeOptions, type StrikeTarget, strike } from "./strike.ts";

/** The task that has a camp. Each property is read when it is needed, since the task's record changes. */
export interface CampOwner {
  readonly id: string;
  readonly context: ProjectContext;
  readonly camp: Camp;
  /** Whether no turn is under way and nobody is attached, so that vx may change the camp. */
  readonly isIdle: boolean;
  /** Stores the base's name and tip, before the camp gets that tip. */
  recordBase(base: string, tip: string): void;
}

/** Where the task's branch stood, in the camp and in the person's repository, after the last fetch. */
interface Synced {
  campTip: string;
  branchTip: string | undefined;
  relation: BranchRelation;
}

/** One task's camp, and its branch in the person's repository. Whatever changes either runs one call at a time. */
export class TaskCamp {
  readonly #deps: SourceDeps;
  readonly #owner: CampOwner;
  readonly #queue = new SerialQueues();
  readonly #remakeStarted = new Listeners();
  #isRemaking = false;
  /** Ends a set-up that no turn is waiting for, and that `vx stop` therefore does not reach. */
  #stopRemake: AbortController | undefined;
  #wasRepaired = false;
  #synced: Synced | undefined;

  constructor(deps: SourceDeps, owner: CampOwner) {
    this.#deps = deps;
    this.#owner = owner;
  }

  get ref(): CampRef {
    const { context, id, camp } = this.#owner;
    return campRef(context, id, camp);
  }

  /** What the person should know about the task's branch in their repository, as of the last fetch. */
  get branchProblem(): Problem | undefined {
    const { id, camp } = this.#owner;
    const { relation, branchTip = "" } = this.#synced ?? {};
    const theirs = branchTip.slice(0, 12);
    if (relation === "same" || !relation) return undefined;
    if (relation === "behind") {
      const message = `${camp.branch} is checked out, so it lacks the camp's newest commits.`;
      return { code: "branch_behind", message, hint: "Switch to another branch, and vx moves it." };
    }
    if (relation === "ahead") {
      const message = `Your commits on ${camp.branch} are not in the camp yet.`;
      return {
        code: "branch_ahead",
        message,
        hint: "vx takes them in once its soldier is idle and the camp is clean.",
      };
    }
    return {
      code: "branch_diverged",
      message: `You have changed ${camp.branch}, and its camp has other commits.`,
      hint: `To keep both: \`vx prompt ${id} "Merge ${theirs}"\`. To keep yours: \`git reset --hard ${theirs}\` in ${camp.path}. To keep the camp's: rename or delete your branch.`,
    };
  }

  /** Fetches the camp's commits into the person's repository. With nothing new it starts no process. */
  sync(): Promise<void> {
    return this.#enqueue(async () => void (await this.#fetch()));
  }

  /** Resolves once the fetches that are under way have ended. */
  idle(): Promise<void> | undefined {
    return this.#queue.isBusy("") ? this.unlessRemaking(this.#queue.finished("")) : undefined;
  }

  /** Stops waiting for a job if a deleted camp is being set up again, which may take half an hour. */
  async unlessRemaking(job: Promise<void>): Promise<void> {
    if (this.#isRemaking) return;
    let stop = (): void => {};
    const remakeStarted = new Promise<void>((resolve) => {
      stop = this.#remakeStarted.add(resolve);
    });
    await Promise.race([job, remakeStarted]).finally(stop);
  }

  /**
   * Before a turn: makes the camp whole, and gives it the base's tip and the person's commits. `wasRepaired` says that
   * it has a new git folder since the last turn.
   */
  prepareTurn(control: CallControl): Promise<{ wasRepaired: boolean }> {
    return this.#enqueue(async () => {
      const { context, camp } = this.#owner;
      const { condition, tip } = await this.#deps.host.peekCamp({ camp: this.ref });
      if (condition !== "sound") await this.#repair(control);
      await this.#updateBase();
      // A new camp's branch is made once its soldier has started.
      const isNew = !this.#synced && tip === camp.baseCommit && !peekBranch(context.project.commonDir, camp.branch);
      if (!isNew) await this.#takeInCommits();
      const wasRepaired = this.#wasRepaired;
      this.#wasRepaired = false;
      return { wasRepaired };
    });
  }

  /** The facts for a task's proof. It is on the way to a wake, so it waits for no fetch. */
  inspect(): Promise<CampFacts> {
    return this.#withRepair(() => this.#deps.host.inspectCamp({ camp: this.ref }));
  }

  /** The facts, with the camp's commits in the person's repository and theirs in the camp. Throws if those disagree. */
  collect(): Promise<CampFacts> {
    return this.#enqueue(async () => {
      await this.#takeInCommits();
      const facts = await this.#deps.host.inspectCamp({ camp: this.ref });
      const { relation } = (await this.#fetch()) ?? {};
      const problem = (relation === "ahead" || relation === "diverged") && this.branchProblem;
      if (problem) throw new VxError(problem.code, problem.message, problem);
      return facts;
    });
  }

  /** The task's work as a unified diff, uncommitted and untracked files included. */
  async diff(): Promise<string> {
    await this.#enqueue(() => this.#takeInCommits());
    const diff = await this.#withRepair(() => this.#deps.host.diffCamp({ camp: this.ref }));
    if (diff !== null) return diff;
    const git = gitOf(this.#owner.context);
    const head = await this.#lastKnownTip();
    return unifiedDiff(git, (await readWork(git, head, this.#owner.camp)).start ?? head, head);
  }

  /** Follows a rename of the base, and returns its present name. */
  async findBase(): Promise<string> {
    const { context, camp } = this.#owner;
    const base = await followBranch(gitOf(context), context.project.commonDir, camp.base);
    if (base && base.name !== camp.base) await this.#enqueue(() => this.#recordBase(base));
    return base?.name ?? camp.base;
  }

  /** Makes another branch the one that the task lands on. */
  changeBase(base: { name: string; tip: string }): Promise<void> {
    return this.#enqueue(() => this.#recordBase(base));
  }

  assertLanded(): Promise<void> {
    this.#endRemake();
    return this.#enqueue(async () => {
      await this.#repairIfNeeded(this.#owner.isIdle);
      await assertLanded(this.#target());
    });
  }

  /** Its soldier must have ended. */
  strike(options: StrikeOptions): Promise<string | null> {
    this.#endRemake();
    return this.#enqueue(async () => {
      await this.#repairIfNeeded(true);
      this.#synced = undefined;
      const { context, camp } = this.#owner;
      // A worktree of 0.1.0 that had no files left to convert is still listed, and keeps its branch checked out.
      forgetWorktree(context.project.commonDir, camp.id);
      return strike(this.#target(), options);
    });
  }

  async #fetch(): Promise<Synced | undefined> {
    const { id, context, camp, isIdle } = this.#owner;
    const { commonDir } = context.project;
    const { condition, tip: campTip } = await this.#repairIfNeeded(isIdle);
    if (!campTip) return this.#synced;
    const peeked = peekBranch(commonDir, camp.branch);
    // After a restart, the refs themselves say whether anything is left to do.
    const isHeld = (name: string): boolean => peekRef(commonDir, heldRef(id, name)) === campTip;
    if (!this.#synced && peeked === campTip && ["fetched", "written"].every(isHeld)) {
      this.#synced = { campTip, branchTip: campTip, relation: "same" };
    }
    const last = this.#synced;
    if (last?.campTip === campTip && last.branchTip === peeked && last.relation !== "behind") return last;

    const git = gitOf(context);
    const held = await readHeldRefs(git, id, camp.branch);
    const given = [camp.baseCommit, ...camp.baseTips];
    const updates: RefUpdate[] = [...holdUpdates(id, given), { ref: heldRef(id, "fetched"), to: campTip }].filter(
      ({ ref, to }) => held.all.get(ref) !== to,
    );
    // A camp that is still a worktree of 0.1.0 commits straight into the person's repository.
    if (updates.length > 0 && condition !== "worktree") {
      await this.#deps.transfers.fetch(git, this.ref, "", [campTip, ...given], [...given, ...held.all.values()]);
    }
    const relation = await relateBranch(git, held, campTip);
    const moves = relation === "behind" && !held.branch?.isCheckedOut && !isBeingRebased(commonDir, camp.branch);
    if (moves) updates.push({ ref: branchRef(camp.branch), to: campTip, from: held.branch?.tip ?? "" });
    if ((moves || relation === "same") && held.written !== campTip) {
      updates.push({ ref: heldRef(id, "written"), to: campTip });
    }
    await updateRefs(git, updates);
    const branchTip = moves ? campTip : held.branch?.tip;
    // The commands that `branchProblem` names need the person's commits in the camp.
    if (branchTip && (relation === "ahead" || relation === "diverged"))
      await sendCommit(this.#deps, context, branchTip);
    this.#synced = { campTip, branchTip, relation: moves ? "same" : relation };
    return this.#synced;
  }

  async #takeInCommits(): Promise<void> {
    const { relation, branchTip } = (await this.#fetch()) ?? {};
    if (relation !== "ahead" || !branchTip || !this.#owner.isIdle) return;
    if ((await this.#deps.host.peekCamp({ camp: this.ref })).condition === "missing") {
      this.#stopRemake = new AbortController();
      await this.#repair({ signal: this.#stopRemake.signal });
    }
    // They may have merged the base too, and its commits must not pass for the task's.
    await this.#updateBase();
    if (await this.#deps.host.fastForward({ camp: this.ref, commit: branchTip })) await this.#fetch();
  }

  async #updateBase(): Promise<void> {
    const { context, camp } = this.#owner;
    const base = await followBranch(gitOf(context), context.project.commonDir, camp.base);
    if (base) await this.#recordBase(base);
    await this.#deps.host.updateBase({ camp: this.ref });
  }

  async #recordBase({ name, tip }: { name: string; tip: string }): Promise<void> {
    const { id, context, camp } = this.#owner;
    if (name === camp.base && tip === camp.baseTips.at(-1)) return;
    const git = gitOf(context);
    await updateRefs(git, [...holdUpdates(id, [tip]), ...(await holdMerged(git, id, camp, tip))]);
    await sendCommit(this.#deps, context, tip);
    this.#owner.recordBase(name, tip);
  }

  /** Returns how the camp then stands. A worktree is converted only if `isIdle`, as that swaps its git folder. */
  async #repairIfNeeded(isIdle: boolean): ReturnType<Host["peekCamp"]> {
    const { host } = this.#deps;
    const { condition, tip } = await host.peekCamp({ camp: this.ref });
    if (condition !== "broken" && !(condition === "worktree" && isIdle)) return { condition, tip };
    await this.#repair({}, tip);
    return host.peekCamp({ camp: this.ref });
  }

  async #repair(control: CallControl, tip: string | null = null): Promise<void> {
    const { context } = this.#owner;
    const { commonDir } = context.project;
    const base = await followBranch(gitOf(context), commonDir, this.#owner.camp.base);
    if (base) await this.#recordBase(base);
    const { condition, tip: campTip } = await this.#deps.host.peekCamp({ camp: this.ref });
    const { baseCommit, baseTips } = this.#owner.camp;
    // A worktree's own commits are in the person's repository already, but those in its submodules are not.
    if (condition === "worktree" && campTip) {
      await this.#deps.transfers.fetch(gitOf(context), this.ref, "", [campTip], [baseCommit, ...baseTips]);
    }
    const options = { signal: control.signal, also: baseTips, everything: condition !== "missing" };
    const source = await sendSource(this.#deps, context, tip ?? (await this.#lastKnownTip()), options);
    this.#isRemaking = condition === "missing";
    if (this.#isRemaking) this.#remakeStarted.emit();
    await this.#deps.host.repairCamp({ camp: this.ref, source, commonDir }, control).finally(() => {
      this.#isRemaking = false;
    });
    this.#wasRepaired = true;
    this.#synced = undefined;
  }

  #endRemake(): void {
    const hint = `See \`vx status ${this.#owner.id}\`.`;
    this.#stopRemake?.abort(new VxError("camp_missing", "A strike ended the set-up of its deleted camp.", { hint }));
  }

  /** Of the camp's branch. A camp that is still a worktree has no other than the one in the person's repository. */
  async #lastKnownTip(): Promise<string> {
    const { id, context, camp } = this.#owner;
    const { fetched, written, branch } = await readHeldRefs(gitOf(context), id, camp.branch);
    return (fetched === written ? branch?.tip : undefined) ?? fetched ?? camp.baseCommit;
  }

  async #withRepair<Result>(read: () => Promise<Result>): Promise<Result> {
    try {
      return await read();
    } catch (error) {
      if (!isVxError(error, "camp_broken")) throw error;
      await this.sync();
      return read();
    }
  }

  #target(): StrikeTarget {
    const { id, context, camp } = this.#owner;
    return { deps: this.#deps, context, taskId: id, camp };
  }

  #enqueue<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#queue.run("", job);
  }
}
