import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../support/steps.ts";
import { TerminalCommander } from "../support/terminal-commander.ts";
import { benchmark } from "./bench.ts";

/** Long enough for the commander's turn to have ended and its hook to be waiting. */
const SETTLE = 750;

for (const ui of ["opencode", "claude", "codex", "pi"] as const) {
  benchmark(`a soldier's last token to the model request of a commander in ${ui}'s terminal UI`, async (bench) => {
    const world = await bench.world({ harnesses: [...new Set(["opencode", ui] as const)] });
    const project = await world.project({ init: [ui] });
    const commander = await TerminalCommander.open(project, ui);
    let round = 0;

    async function untilAnswered(act: () => Promise<number>) {
      const answer = `Answer ${++round}.`;
      commander.script.add(say(answer));
      await sleep(SETTLE);
      const time = await act();
      await commander.pane.shows(answer);
      return time;
    }
    async function wake() {
      const { id, finish } = await commander.dispatch();
      const time = await untilAnswered(async () => {
        const released = finish();
        return (await commander.woken(id)).at - released;
      });
      await project.json("strike", id, "--discard");
      return time;
    }
    // The harness's own share. A wake adds the soldier's end of turn, the proof and the route.
    const prompt = () =>
      untilAnswered(async () => {
        const pressed = await commander.prompt(`Prompt ${round}.`);
        return (await commander.script.request(`Prompt ${round}.`)).at - pressed;
      });

    await bench.sample(bench.size(1, 0), wake, prompt);
    const [vx, floor] = await bench.sample(bench.size(7, 2), wake, prompt);
    const baseline = { name: "Enter in the same UI", value: floor.median };
    bench.report({ measure: "median", value: vx.median, unit: "ms", baseline, max: 300 });
  });
}
