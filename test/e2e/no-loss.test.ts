import fc from "fast-check";
import { expect, test } from "vitest";
import { commit, fileWorld, say, until } from "../support/index.ts";
import type { Project } from "../support/project.ts";
import { tripwire } from "../support/tripwire.ts";

const SEED = Number(process.env.VX_TEST_SEED ?? 6);
const RUNS = Number(process.env.VX_TEST_RUNS ?? 2);

const world = await fileWorld({ harnesses: ["opencode"] });
const wire = tripwire(world);

/** `left` and `right` each pass the check alone, and fail it together. Writers of `shared` conflict. */
const CHECK = "test ! -e bad && ! { test -e left && test -e right; }";
const passes = (files: string[]) => !files.includes("bad") && !(files.includes("left") && files.includes("right"));

const pick = fc.nat(99);
const actions = fc.oneof(
  { weight: 5, arbitrary: fc.record({ dispatch: fc.constantFrom("own", "own", "shared", "bad", "left", "right") }) },
  { weight: 2, arbitrary: fc.record({ edit: pick, how: fc.constantFrom("untracked", "staged", "committed") }) },
  { weight: 1, arbitrary: fc.record({ person: fc.constantFrom("shared", "notes"), commits: fc.boolean() }) },
  { weight: 4, arbitrary: fc.record({ land: fc.array(pick, { minLength: 1, maxLength: 4 }) }) },
  { weight: 2, arbitrary: fc.record({ strike: pick, discard: fc.boolean() }) },
);
const kills = fc.option(fc.record({ moment: fc.constantFrom("before", "after"), nth: fc.nat(39) }), { freq: 2 });
const histories = fc.array(fc.tuple(actions, kills), { minLength: 20, maxLength: 20 });

/** One project's history. Each piece of work is a line of text that exists nowhere else. */
class Trial {
  readonly work: string[] = [];
  readonly drafts = new Map<string, string>();
  tasks: { id: string; status: string; camp: { path: string } | null }[] = [];
  readonly #workOf = new Map<string, string>();

  constructor(readonly project: Project) {}

  get open() {
    return this.tasks.filter(({ status, camp }) => camp && status !== "landed" && status !== "struck");
  }

  async act(action) {
    const { project, open } = this;
    const task = (number: number) => open[number % open.length];
    const piece = `piece-${this.work.length}-of-work`;
    if ("dispatch" in action) {
      const name = action.dispatch === "own" ? piece : action.dispatch;
      const soldier = world.model.script([commit({ [name]: `${piece}\n` }), say("Written.")]);
      const { id } = await project.json("dispatch", soldier.marker);
      this.work.push(piece);
      this.#workOf.set(id, piece);
    } else if ("person" in action) {
      project.write({ [action.person]: `the person's ${Math.random()}\n` });
      this.drafts.set(action.person, project.read(action.person));
      if (action.commits) await project.commit({}, "By the person");
      if (action.commits) this.drafts.clear();
    } else if (open.length === 0) return;
    else if ("edit" in action) {
      const camp = world.folder(task(action.edit).camp.path);
      camp.write({ [piece]: `${piece}\n` });
      if (action.how === "staged") await camp.git("add", piece);
      if (action.how === "committed") await camp.commit();
      this.work.push(piece);
    } else if ("land" in action) await project.vx("land", ...action.land.map((number) => task(number).id));
    else await project.vx("strike", task(action.strike).id, ...(action.discard ? ["--discard"] : []));
  }

  /** Until no soldier works and nothing is in the merge queue, which a command that joins it waits for. */
  async settle() {
    await until(async () => {
      this.tasks = (await this.project.json("status", "--all")).tasks;
      const branches = await this.project.git("branch", "--list", "vx/*", "--format=%(refname)");
      return this.tasks.every(({ id, status, activity }) => {
        const isClosed = status === "landed" || status === "struck";
        return isClosed ? !branches.includes(id) : status !== "running" && status !== "queued" && !activity;
      });
    });
  }

  async verify() {
    const { project } = this;
    // Camps first: work only ever moves from there into refs.
    const folders = this.open.map(({ camp }) => camp.path);
    const inCamps = folders.length > 0 ? (await project.run("grep", ["-rh", "of-work", ...folders])).stdout : "";
    const inRefs = await project.git("log", "-p", "-m", "--branches", "--glob=refs/vx/rescue");
    expect(this.work.filter((piece) => !inRefs.includes(`+${piece}`) && !inCamps.includes(piece))).toEqual([]);

    const onBase = await project.git("log", "-p", "main");
    for (const { id, status } of this.tasks) {
      expect([id, onBase.includes(`+${this.#workOf.get(id)}`)]).toEqual([id, status === "landed"]);
    }
    for (const [name, text] of this.drafts) expect(project.read(name)).toBe(text);
  }

  async verifyBase() {
    for (const tip of (await this.project.git("reflog", "--format=%H", "main")).split("\n")) {
      expect((await this.project.git("ls-tree", "--name-only", tip)).split("\n")).toSatisfy(passes);
    }
  }
}

test(
  "no dispatch, edit, landing, strike or kill loses work or puts a failing tree on the base",
  async () => {
    const seen = { kills: 0, statuses: new Set<string>() };
    const property = fc.asyncProperty(histories, async (history) => {
      const trial = new Trial(await world.project({ config: { checks: { test: CHECK } }, init: true }));
      for (const [action, kill] of history) {
        if (kill) wire.set(kill.moment, { nth: "land" in action ? kill.nth + 1 : (kill.nth % 12) + 1 });
        await trial.act(action);
        if (kill && wire.clear()) seen.kills++;
        await trial.settle();
        await trial.verify();
      }
      await trial.verifyBase();
      for (const { status } of trial.tasks) seen.statuses.add(status);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true });

    expect(seen.kills).toBeGreaterThan(0);
    expect([...seen.statuses]).toContain("landed");
  },
  300_000 * RUNS,
);
