import { VxError } from "../../base/error.ts";
import { count } from "../../base/text.ts";
import { treeOf } from "../../git/commits.ts";
import type { CheckRun } from "../../host/camps.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import { newId } from "../../store/id.ts";
import { type Base, collisions, findOverlap, moveBase, overlapError, readBase } from "./base.ts";
import { CommitWriter, type LandableChange } from "./change.ts";
import { type Journal, MOVE_VARIABLE } from "./journal.ts";
import { type Checks, type LandingFailure, type LandingOutcome, refusal } from "./outcome.ts";

/** One thing in the queue. */
export interface Offer {
  id: string;
  /** Offers whose work this one builds on and that have yet to land. It lands only behind them, in one batch. */
  after?(): string[];
  /** Its own checks, run after the configured ones on every stack that it is in. */
  checks?(): Checks;
  /** Throws if it may not land. */
  read(): Promise<LandableChange>;
  /** Asked just before the base moves. Throws if the change is no longer the one to land. */
  confirm?(change: LandableChange): Promise<void>;
  /** Called once. A landing stays in the journal until its owner has recorded it. */
  settle(outcome: LandingOutcome, change?: LandableChange): void;
}

export interface BatchTools {
  context: ProjectContext;
  base: string;
  journal: Journal;
  configured: Checks;
  check(commit: string, checks: [name: string, command: string][]): Promise<CheckRun[]>;
  progress(text: string): void;
}

interface Candidate {
  offer: Offer;
  change: LandableChange;
}

/** A candidate in its place on the stack. */
interface Layer extends Candidate {
  from: string;
  to: string;
}

type CheckVerdict = { checks: CheckRun[]; failure?: undefined } | { failure: LandingFailure };

/** How often the base may move under a batch before it gives up. */
const MAX_RACES = 5;

/**
 * Lands offers on one base. They are stacked in order and the top is checked; if it fails, halving finds the first
 * layer that fails, those below it land, and those above it are stacked again.
 */
export class Batch {
  readonly #tools: BatchTools;
  readonly #writer: CommitWriter;
  readonly #verdicts = new Map<string, CheckVerdict>();
  readonly #landed = new Set<string>();
  #waiting: Candidate[] = [];
  #races = 0;

  constructor(tools: BatchTools) {
    this.#tools = tools;
    this.#writer = new CommitWriter(gitOf(tools.context));
  }

  /** Settles every offer, and never rejects. */
  async run(unordered: Offer[]): Promise<void> {
    const offers = earlierFirst(unordered);
    const changes = await Promise.allSettled(offers.map((offer) => offer.read()));
    for (const [index, offer] of offers.entries()) {
      const change = changes[index];
      if (change?.status === "fulfilled") this.#waiting.push({ offer, change: change.value });
      else this.#settle({ offer }, refusal(change?.reason));
    }
    try {
      while (this.#waiting.length > 0) await this.#round();
    } catch (error) {
      for (const candidate of this.#waiting) this.#settle(candidate, refusal(error));
    }
  }

  async #round(): Promise<void> {
    const base = await readBase(this.#tools.context, this.#tools.base);
    const stack = await this.#stack(base);
    // All below `good` pass together, and all below `bad` are known to fail.
    let good = 0;
    let bad = stack.length + 1;
    let checks: CheckRun[] = [];
    let failure: LandingFailure | undefined;
    for (let height = stack.length; height > good; height = Math.floor((good + bad) / 2)) {
      const verdict = await this.#judge(base, stack.slice(0, height));
      if (verdict.failure) [bad, failure] = [height, verdict.failure];
      else [good, checks] = [height, verdict.checks];
    }
    if (good > 0 && !(await this.#land(base, stack.slice(0, good), checks))) return;
    const culprit = stack[good];
    if (culprit && failure) this.#settle(culprit, failure);
  }

  async #stack(base: Base): Promise<Layer[]> {
    const stack: Layer[] = [];
    const deferred = new Set<string>();
    for (const candidate of this.#waiting) {
      const { id } = candidate.offer;
      const from = stack.at(-1)?.to ?? base.tip;
      const isThere = (other: string) => this.#landed.has(other) || stack.some(({ offer }) => offer.id === other);
      const [earlier] = candidate.offer.after?.().filter((other) => !isThere(other)) ?? [];
      let placed: string | LandingFailure | undefined;
      if (earlier === undefined) placed = await this.#place(base, candidate, from).catch(refusal);
      else if (!deferred.has(earlier)) placed = refusal(followsError(id, earlier));
      if (typeof placed === "string") stack.push({ ...candidate, from, to: placed });
      // What it conflicts with may yet fail its checks, so that is only final on the base itself.
      else if (!placed || (placed.result === "conflict" && from !== base.tip)) deferred.add(id);
      else this.#settle(candidate, placed);
    }
    return stack;
  }

  async #place(base: Base, { change }: Candidate, onto: string): Promise<string | LandingFailure> {
    const placed = await change.placeOn(onto, this.#writer);
    // Work that builds on the person's uncommitted edits conflicts for as long as the base lacks those.
    const overlap = placed.conflicts
      ? collisions(base.checkout?.dirty ?? [], placed.conflicts)
      : await findOverlap(base, onto, placed.commit);
    if (overlap.length > 0) throw overlapError(overlap);
    return placed.conflicts ? { result: "conflict", files: placed.conflicts } : placed.commit;
  }

  async #judge(base: Base, layers: Layer[]): Promise<CheckVerdict> {
    const { check, context, progress } = this.#tools;
    const top = layers.at(-1)?.to;
    const checks = this.#checksOf(layers).filter(
      ([, command], index, all) => all.findIndex(([, other]) => other === command) === index,
    );
    if (checks.length === 0 || !top || top === base.tip) return { checks: [] };
    const key = JSON.stringify([await treeOf(gitOf(context), top), checks]);
    const known = this.#verdicts.get(key);
    if (known) return known;
    progress(`Checking ${base.name} with ${count(layers.length, "change")} on top`);
    const verdict = await check(top, checks).then(toVerdict, (error) => ({ failure: refusal(error) }));
    this.#verdicts.set(key, verdict);
    return verdict;
  }

  #checksOf(layers: Layer[]): [name: string, command: string][] {
    return [this.#tools.configured, ...layers.map(({ offer }) => offer.checks?.() ?? {})].flatMap(Object.entries);
  }

  /** False if something changed while the checks ran, and all must be stacked again. */
  async #land(base: Base, layers: Layer[], runs: CheckRun[]): Promise<boolean> {
    const { context, journal } = this.#tools;
    const answers = await Promise.allSettled(layers.map(({ offer, change }) => offer.confirm?.(change)));
    for (const [index, layer] of layers.entries()) {
      const answer = answers[index];
      if (answer?.status === "rejected") this.#settle(layer, refusal(answer.reason));
    }
    if (answers.some((answer) => answer.status === "rejected")) return false;

    const top = layers.at(-1)?.to ?? base.tip;
    const move = newId();
    const landed = ({ from, to }: Layer) => ({ base: base.name, from, to });
    if (top !== base.tip) {
      for (const layer of layers)
        journal.write(layer.offer.id, { head: layer.change.head, move, landed: landed(layer) });
      const moved = await moveBase(context, base, top, { [MOVE_VARIABLE]: move }).catch(async (error) => {
        // If the person has begun to edit one of the files meanwhile, the next round finds whose it is.
        if ((await findOverlap(await readBase(context, base.name), base.tip, top)).length > 0) return false;
        throw error;
      });
      if (!moved) {
        for (const { offer } of layers) journal.remove(offer.id);
        if (++this.#races < MAX_RACES) return false;
        throw new VxError("base_moving", `${base.name} changed ${MAX_RACES} times while the checks ran.`, {
          hint: "Land it again when the branch is quieter.",
        });
      }
    }
    for (const layer of layers) {
      const checks = this.#checksOf([layer]).flatMap(([name, command]) =>
        runs.filter((run) => run.command === command).map((run) => ({ ...run, name })),
      );
      this.#settle(layer, { result: "landed", landed: landed(layer), checks });
    }
    return true;
  }

  #settle({ offer, change }: { offer: Offer; change?: LandableChange }, outcome: LandingOutcome): void {
    this.#waiting = this.#waiting.filter((candidate) => candidate.offer !== offer);
    if (outcome.result === "landed") this.#landed.add(offer.id);
    offer.settle(outcome, change);
  }
}

/** In the order given, but each behind those that it builds on. */
function earlierFirst(offers: Offer[]): Offer[] {
  const withEarlier = (offer: Offer): Offer[] => {
    const after = offer.after?.() ?? [];
    return [...offers.filter(({ id }) => after.includes(id)).flatMap(withEarlier), offer];
  };
  return [...new Set(offers.flatMap(withEarlier))];
}

function followsError(id: string, earlier: string): VxError {
  return new VxError("follows_unlanded", "It builds on the work of a task that has not landed.", {
    hint: `Once that one can land, land both: \`vx land ${earlier} ${id}\`.`,
  });
}

function toVerdict(checks: CheckRun[]): CheckVerdict {
  const check = checks.find((run) => !run.ok);
  return check ? { failure: { result: "check_failed", check } } : { checks };
}
