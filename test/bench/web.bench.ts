import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { launchBrowser, press } from "../support/browser.ts";
import { openCommander } from "../support/commander.ts";
import { commit, hold, say, shell } from "../support/steps.ts";
import { type Bench, benchmark, type Sample } from "./bench.ts";
import { openCodeProject, startRelay } from "./troops.ts";

/** For the machine to come to rest, as it does while a person reads. */
const SETTLE = 500;

/** A moment in the page, on this process's clock. */
async function timeIn(page: Page, expression: string) {
  const at = await page.evaluate<number>(`(async () => performance.timeOrigin + await (${expression}))()`);
  return at - performance.timeOrigin;
}

/** In the page: the time of the first frame that is drawn with a match for the selector. */
const drawn = (selector: string) => `new Promise((resolve) => {
  const look = () => document.querySelector(${JSON.stringify(selector)}) && requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  new MutationObserver((_, observer) => look() && observer.disconnect()).observe(document, { subtree: true, childList: true, attributes: true });
  look();
})`;

function reportAgainstRelay(bench: Bench, measure: string, vx: Sample, relay: Sample) {
  bench.report({
    measure,
    value: vx.median,
    unit: "ms",
    baseline: { name: "bare relay", value: relay.median },
    maxRatio: 3,
  });
}

benchmark("the forum's Send and the muster's events", async (bench) => {
  const project = await openCodeProject(bench);
  const browser = await launchBrowser(project.world);
  const commander = await openCommander(project);
  project.write({ "plan.md": "# Plan\n" });
  const forum = await browser.open((await commander.run("vx forum plan.md --no-open")).match(/http\S+/)?.[0] ?? "");
  const board = await browser.open((await project.json("muster", "--no-open")).url);
  await forum.evaluate("addEventListener('click', (event) => { window.clickedAt = event.timeStamp }, true)");
  let round = 0;

  const send = async () => {
    const words = `Comment ${++round}.`;
    await forum.getByLabel(/^Message the/).fill(words);
    await sleep(SETTLE);
    await press(forum, "Send");
    const { at } = await commander.woken(words);
    await commander.idle();
    await project.json("forum", "inbox", "--ack");
    return at - (await timeIn(forum, "clickedAt"));
  };
  const finish = async () => {
    const gate = hold();
    const soldier = project.world.model.script([commit({ "note.txt": "Note\n" }), gate, say("Added.")]);
    const { id } = await project.json("dispatch", soldier.marker);
    await gate.reached;
    const shown = timeIn(board, drawn(`[data-task="${id}"][data-status="done"]`));
    await sleep(SETTLE);
    const released = gate.release();
    const time = (await shown) - released;
    await project.json("strike", id, "--discard");
    return time;
  };

  const contenders = [send, finish, await startRelay(project)] as const;
  await bench.sample(1, ...contenders);
  const [sent, finished, relay] = await bench.sample(bench.size(11, 3), ...contenders);
  reportAgainstRelay(bench, "Send to the commander's model request", sent, relay);
  reportAgainstRelay(bench, "a soldier's last token to the drawn board", finished, relay);
  await browser.close();
});

benchmark("large pages", async (bench) => {
  const project = await openCodeProject(bench);
  const browser = await launchBrowser(project.world);
  const measure = async (name: string, url: string, selector: string, small: string) => {
    const load = (address: string, sign: string) => async () => {
      const page = await browser.open("about:blank");
      await page.addInitScript(`window.usable = ${drawn(sign)}`);
      await sleep(SETTLE);
      await page.goto(address);
      const time = await page.evaluate<number>("usable");
      await page.close();
      return time;
    };
    const [large, floor] = await bench.sample(bench.size(5, 2), load(url, selector), load(small, ".gutter"));
    bench.report({
      measure: name,
      value: large.median,
      unit: "ms",
      baseline: { name: "a one-line file", value: floor.median },
      max: 1000,
    });
  };
  const address = async (...words: string[]) => (await project.json(...words, "--no-open")).url;
  await project.commit({ "small.txt": "One line\n" });
  const small = await address("forum", "small.txt");

  const write = 'for f in $(seq 100); do seq -f "export const value%g = compute(1, 2) + 3;" 200 > "file$f.ts"; done';
  const script = project.world.model.script([shell(`${write}; git add -A; git commit -qm Large`)]);
  const { id } = await project.json("dispatch", "--wait", script.marker);
  await measure("a diff of 20,000 lines in 100 files", await address("forum", id), ".gutter", small);

  // Copies of a real record, since running a thousand soldiers would take an hour.
  const home = project.world.folder(project.world.vxHome);
  await project.json("sentinel", "stop");
  const record = { ...JSON.parse(home.read(`tasks/${id}.json`)), camp: null, soldiers: [], news: null };
  const question = { kind: "decision", text: "Which one?", options: ["This", "That"] };
  const states = [
    { status: "done" },
    { status: "failed", cause: "auth", reason: "No key." },
    { status: "blocked", question },
  ];
  for (let index = 1; index < 1000; index++) {
    const copy = { ...record, id: `t${String(index).padStart(7, "0")}`, state: states[index % states.length] };
    home.write({ [`tasks/${copy.id}.json`]: JSON.stringify(copy) });
  }
  const board = await address("muster");
  const { tasks } = await project.json("status");
  if (tasks.length !== 1000) throw new Error(`The board has ${tasks.length} tasks.`);
  await measure("a board of 1,000 tasks", board, "[data-task]", small);
  await browser.close();
});
