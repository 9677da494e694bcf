import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { isVxError, VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { findProgram } from "../process/which.ts";
import type { Multiplexer, Pane, PaneState } from "./multiplexer.ts";

const STATE = "#{pane_id} #{pid}-#{start_time} #{pane_pid} #{pane_dead} #{pane_title}";
const NOT_THERE = /can't find|no server running|server exited|No such file or directory|Connection refused/;

export const tmux: Multiplexer = {
  async find(env) {
    const socket = env.TMUX?.replace(/,\d+,-?\d+$/, "");
    const program = socket && findProgram("tmux", env);
    if (!socket || !program || !/^%\d+$/.test(env.TMUX_PANE ?? "")) return undefined;
    const state = await describe({ kind: "tmux", socket, id: env.TMUX_PANE ?? "", identity: "", program });
    // A later server numbers its panes from zero again.
    return state?.pane.identity.startsWith(`${env.TMUX?.split(",").at(-2)}-`) ? state : undefined;
  },

  async inspect(pane) {
    const state = await describe(pane);
    return state?.pane.identity === pane.identity ? state : undefined;
  },

  async read(pane) {
    const cursor = ["display-message", "-p", "-t", pane.id, "#{cursor_y}"];
    const [first, ...lines] = (await run(pane, [cursor, ["capture-pane", "-p", "-t", pane.id]])).split("\n");
    return { lines, cursorLine: Number(first) };
  },

  paste: (pane, text) => write(pane, text, ["-p"]),

  // send-keys would go to copy mode if the person has scrolled up, and to every pane under synchronize-panes.
  pressEnter: (pane) => write(pane, "\r", []),

  async open(beside, title, { command, args, cwd, env }) {
    const session = (await run(beside, [["display-message", "-p", "-t", beside.id, "#{session_id}"]])).trim();
    const window = ["-dP", "-F", STATE, "-t", `${session}:`, "-n", literal(oneLine(title, 40)), "-c", literal(cwd)];
    // With more than one word, tmux starts the command without a shell.
    const words = ["/usr/bin/env", ...Object.entries(env).map((entry) => entry.join("=")), command, ...args];
    return parse(beside, await run(beside, [["new-window", ...window, "--", ...words]])).pane;
  },

  async close(pane) {
    await run(pane, [["kill-pane", "-t", pane.id]]);
  },
};

async function describe(pane: Pane): Promise<PaneState | undefined> {
  try {
    const state = parse(pane, await run(pane, [["display-message", "-p", "-t", pane.id, STATE]]));
    // display-message does not fail for an unknown target.
    return state.pane.id === pane.id ? state : undefined;
  } catch (error) {
    if (isVxError(error) && NOT_THERE.test(error.message)) return undefined;
    throw error;
  }
}

function parse(server: Pane, line: string): PaneState {
  const [id = "", started, pid, dead, ...title] = line.replace(/\n$/, "").split(" ");
  const pane = { ...server, id, identity: `${started}-${pid}` };
  return { pane, pid: dead === "1" ? undefined : Number(pid), title: title.join(" ") };
}

async function write(pane: Pane, text: string, flags: string[]): Promise<void> {
  const buffer = ["-b", `vx-${randomUUID()}`];
  const paste = ["paste-buffer", ...buffer, "-dr", ...flags, "-t", pane.id];
  await run(pane, [["load-buffer", ...buffer, "-"], paste], text);
}

/** tmux expands formats in names and folders, and `#(…)` there would run a command. */
function literal(text: string): string {
  return text.replaceAll("#", "##");
}

function run({ program = "tmux", socket }: Pane, commands: string[][], input?: string): Promise<string> {
  // A word that ends in a semicolon would end the command.
  const words = commands.flatMap((command) => [";", ...command.map((word) => word.replace(/;$/, "\\;"))]).slice(1);
  return new Promise((resolve, reject) => {
    const options = { env: { LC_ALL: "C" }, timeout: 10_000 };
    const child = execFile(program, ["-u", "-S", socket, ...words], options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const message = `tmux failed: ${oneLine(stderr || String(error.code ?? "no answer"), 200)}`;
      reject(new VxError("tmux_failed", message, { hint: "Check that tmux works in the commander's pane." }));
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}
