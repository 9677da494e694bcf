import { VxError } from "../base/error.ts";
import { isJson, isTerminal, write } from "./output.ts";

export function assertWatchable(watch: boolean): void {
  if (watch && isJson()) {
    throw new VxError("usage", "--watch never ends, so it cannot print one JSON value.", {
      hint: "Use `vx wait <id> --json`, or leave out --watch.",
    });
  }
}

/** Shows each state in place of the last on a terminal, with its ages ticking, and one after another elsewhere. */
export function redrawing<State>(render: (state: State) => string): (state: State) => void {
  let ticker: NodeJS.Timeout | undefined;
  return (state) => {
    if (!isTerminal()) return write(`${render(state)}\n\n`);
    const draw = (): void => {
      const lines = render(state).split("\n");
      const room = (process.stdout.rows || 24) - 1;
      const shown =
        lines.length > room ? [...lines.slice(0, room - 1), `… and ${lines.length - room + 1} more lines`] : lines;
      write(`\x1b[H${shown.join("\x1b[K\n")}\x1b[K\n\x1b[J`);
    };
    if (!ticker) write("\x1b[2J");
    clearInterval(ticker);
    ticker = setInterval(draw, 1000).unref();
    draw();
  };
}
