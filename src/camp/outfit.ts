import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { VxError } from "../base/error.ts";
import { count, listSome, oneLine } from "../base/text.ts";
import type { Config } from "../config/schema.ts";
import type { Git, GitOptions } from "../git/git.ts";
import { listIgnored, readStatus } from "../git/status.ts";
import { checkOutSubmodules, isRepository, listSubmodules } from "../git/submodules.ts";
import {
  addWorktree,
  announceCheckout,
  linkWorktree,
  mendIndex,
  removeFolder,
  worktreeGitDir,
} from "../git/worktree.ts";
import { runShell } from "../process/run.ts";
import { gitOf, type ProjectContext } from "../project/context.ts";
import { unlessMissing } from "../store/files.ts";
import { copyInto, findCopies, ignoredIn } from "./copy.ts";
import { sortIgnored, stampInstalled } from "./ignored.ts";
import { commitUnsaved, findUnsaved, keep } from "./rescue.ts";
import { setupFingerprint } from "./setup.ts";
import { fileStamp, isClean, type Slot, type Slots, withoutLeavings } from "./slots.ts";

export interface OutfitOptions extends GitOptions {
  progress?(text: string): void;
}

const REMOVE = { recursive: true, force: true };
const MAX_LEAVINGS = 1000;
/** All else in a worktree's git folder is the state of some command, such as a rebase, or a lock that it left. */
const LASTING = new Set(["HEAD", "commondir", "gitdir", "index", "info", "config.worktree", "reftable"]);

/** Brings one slot's worktree to a commit, ready for work. Whoever uses this has the slot to itself. */
export class Outfit {
  readonly #slots: Slots;
  readonly #slot: Slot;
  readonly #context: ProjectContext;
  readonly #options: OutfitOptions;
  readonly #checkout: Git;
  readonly #camp: Git;

  constructor(slots: Slots, slot: Slot, context: ProjectContext, options: OutfitOptions = {}) {
    this.#slots = slots;
    this.#slot = slot;
    this.#context = context;
    this.#options = options;
    this.#checkout = gitOf(context, options);
    this.#camp = this.#checkout.at(slot.path);
  }

  /** Leaves HEAD detached at the commit. For a ready spare this only reads, all side by side, and writes no record. */
  async prepare(target: string | Promise<string>, config: Config): Promise<void> {
    const slot = this.#slot;
    const [, commit, wanted] = await settled([
      this.rescueStrayWork(),
      target,
      findCopies(this.#checkout, config.camp.copy),
    ]);
    const wasReady = slot.state === "ready" && slot.commit === commit && this.#isSound();
    if (!wasReady) await this.#checkOut(commit);
    const others = this.#slots.of(slot.project).flatMap((other) => (other === slot ? [] : [other.path]));
    await checkOutSubmodules(this.#camp, this.#checkout.directory, others);
    const isKnown = wasReady && wanted.every((entry) => slot.copied.includes(entry));
    const copied = isKnown ? wanted : await ignoredIn(this.#camp, wanted);
    const exposed = wanted.filter((entry) => !copied.includes(entry));
    if (exposed.length > 0) this.#options.progress?.(`Not copied, as git does not ignore it: ${listSome(exposed)}`);
    await copyInto(this.#camp, this.#checkout.directory, copied, slot.copied);
    this.#slots.update(slot, { copied });

    const fingerprint = await setupFingerprint(this.#checkout, commit, copied, config.camp);
    const needsSetup = fingerprint !== null && fingerprint !== slot.setup;
    if (!wasReady) await announceCheckout(this.#camp, commit);
    if (needsSetup) await this.#setUp(config);
    if (wasReady && !needsSetup) return;
    const [leavings, ignored] = await settled([this.#leavings(), needsSetup ? listIgnored(this.#camp) : undefined]);
    const installed = ignored ? await stampInstalled(slot, ignored) : slot.installed;
    this.#slots.update(slot, {
      state: "ready",
      commit,
      setup: fingerprint,
      leavings,
      installed,
      settings: this.#settings(),
    });
  }

  /** Someone may have gone on working in a camp after it was struck. */
  async rescueStrayWork(): Promise<void> {
    const slot = this.#slot;
    if (!isClean(slot) || !linkWorktree(this.#context.project, slot.path)) return;
    await mendIndex(this.#camp, this.#context.project);
    const { head, branch, dirty } = await readStatus(this.#camp);
    if (head === slot.commit && !branch && withoutLeavings(slot, dirty).length === 0) return;
    const commit = await commitUnsaved(await findUnsaved(this.#camp), [], this.#checkout.directory, slot.name);
    await keep(this.#checkout, slot.name, commit);
    this.#slots.update(slot, { state: "used", setup: null });
  }

  /** Removes all that the last user left, but for dependencies, caches and what set-up installed. If it throws, the worktree must go. */
  async scrub(commit: string): Promise<void> {
    const slot = this.#slot;
    if (this.#settings() !== slot.settings) throw new Error("The worktree's own git settings have changed.");
    const gitDir = worktreeGitDir(this.#context.project, slot.path);
    for (const name of readdirSync(gitDir)) {
      if (!LASTING.has(name) && !name.startsWith("sharedindex.")) rmSync(join(gitDir, name), REMOVE);
    }
    // A submodule is cloned afresh, which is quick, and certain to leave none of the last task's branches.
    const submodules = (await listSubmodules(this.#camp)).map(({ path }) => join(slot.path, path)).filter(isRepository);
    for (const path of submodules) await removeFolder(path);
    await this.#camp.run(["checkout", "--quiet", "--force", "--detach", commit]);
    // An untracked `.gitignore` hides files from the very clean that removes it.
    while ((await this.#camp.run(["clean", "-ffd"])).includes(".gitignore"));
    const ignored = await sortIgnored(slot, await listIgnored(this.#camp));
    for (const path of ignored.own) await rm(join(slot.path, path), REMOVE);
    rmSync(join(gitDir, "logs"), REMOVE);
    if (existsSync(join(gitDir, "reftable"))) await this.#camp.run(["reflog", "expire", "--expire=all", "HEAD"]);
    const isIntact = ignored.isIntact && submodules.length === 0 && Object.keys(slot.leavings).length === 0;
    this.#slots.update(slot, { state: "scrubbed", commit, leavings: {}, setup: isIntact ? slot.setup : null });
  }

  #settings(): string {
    return fileStamp(join(worktreeGitDir(this.#context.project, this.#slot.path), "config.worktree"));
  }

  /** A worktree takes over the checkout's sparse patterns and own settings when it is made, and only then. */
  #isSound(): boolean {
    const { project } = this.#context;
    if (this.#slot.state === "unmade" || !linkWorktree(project, this.#slot.path)) return false;
    const gitDir = worktreeGitDir(project, this.#slot.path);
    const patterns = (folder: string) =>
      unlessMissing(() => readFileSync(join(folder, "info/sparse-checkout"), "utf8"));
    const isSparse = (folder: string) =>
      /sparseCheckout = true/i.test(unlessMissing(() => readFileSync(join(folder, "config.worktree"), "utf8")) ?? "");
    if (isSparse(gitDir) !== isSparse(project.gitDir)) return false;
    return !existsSync(join(gitDir, "info/sparse-checkout")) || patterns(gitDir) === patterns(project.gitDir);
  }

  async #checkOut(commit: string): Promise<void> {
    const slot = this.#slot;
    if (!this.#isSound()) return this.#make(commit);
    const hasLeavings = Object.keys(slot.leavings).length > 0;
    const mustScrub = slot.state === "used" || hasLeavings || existsSync(join(slot.path, ".gitmodules"));
    this.#slots.update(slot, { state: "used" });
    if (mustScrub) await this.scrub(commit).catch(() => this.#make(commit));
    else await this.#camp.run(["checkout", "--quiet", "--force", "--detach", commit]);
    this.#slots.update(slot, { state: "used" });
  }

  async #make(commit: string): Promise<void> {
    const slot = this.#slot;
    this.#options.signal?.throwIfAborted();
    this.#options.progress?.("Checking out the camp");
    this.#slots.update(slot, { state: "unmade", setup: null, leavings: {}, installed: {}, copied: [] });
    await Promise.all([removeFolder(slot.path), this.#slots.avoidBusyPorts(slot)]);
    await addWorktree(this.#checkout, this.#context.project, slot.path, commit);
    this.#slots.update(slot, { state: "used" });
  }

  async #setUp({ camp: { setup = "" }, commandTimeout }: Config): Promise<void> {
    const { signal, background, progress } = this.#options;
    const title = `ProjectContext up the camp (${oneLine(setup, 60)})`;
    this.#slots.update(this.#slot, { state: "used", setup: null });
    progress?.(title);
    const { ok, ending, output } = await runShell(setup, {
      cwd: this.#slot.path,
      env: this.#context.env,
      variables: { VX_PORT: String(this.#slot.port) },
      timeout: commandTimeout,
      signal,
      background,
      onLine: progress && throttled((line) => progress(`${title}: ${oneLine(line, 80)}`)),
    });
    if (ok) return;
    throw new VxError("setup_failed", `The camp's set-up, \`${setup}\`, ${ending}.\n${output.slice(-2000)}`.trim(), {
      hint: "Fix the cause, or `camp.setup` in .vx/config.yaml, then try again.",
    });
  }

  async #leavings(): Promise<Slot["leavings"]> {
    const { dirty } = await readStatus(this.#camp);
    if (dirty.length > MAX_LEAVINGS) {
      const message = `The camp's set-up left ${count(dirty.length, "file")} that git does not ignore: ${listSome(dirty)}.`;
      throw new VxError("setup_failed", message, { hint: "Add them to .gitignore and commit it, then try again." });
    }
    return Object.fromEntries(dirty.map((path) => [path, fileStamp(join(this.#slot.path, path))]));
  }
}

/** Like `Promise.all`, but nothing is still at work in the camp when it rejects. */
async function settled<const Jobs extends readonly unknown[]>(jobs: Jobs) {
  await Promise.allSettled(jobs);
  return Promise.all(jobs);
}

function throttled(report: (line: string) => void): (line: string) => void {
  let last = 0;
  return (line) => {
    if (Date.now() - last < 500) return;
    last = Date.now();
    report(line);
  };
}
