import { existsSync } from "node:fs";
import { join } from "node:path";
import type { HarnessName } from "./harnesses.ts";
import type { Script } from "./model.ts";
import type { Project } from "./project.ts";
import { commit, hold, say, shell } from "./steps.ts";
import type { Pane } from "./tmux.ts";
import { until } from "./until.ts";
import type { World } from "./world.ts";

/** How each terminal UI is started, and what it shows once it takes a prompt. */
export const TERMINAL_UIS = {
  opencode: { command: "opencode", ready: /Build · m1/ },
  standalone: { command: "opencode --standalone", ready: /Build · m1/ },
  opencode1: { command: "opencode1", ready: /Build · m1/ },
  claude: { command: "claude --permission-mode default --allowedTools Bash", ready: /for shortcuts/ },
  codex: { command: "codex --remote unix://", ready: /scripted default/ },
  pi: { command: "pi --approve", ready: /\(auto\).* scripted/ },
} satisfies Record<HarnessName | "standalone", unknown>;

/** A soldier that commits a file and then keeps its last answer back until `finish()`. */
export function heldSoldier({ world }: Project, answer = "Added the file.") {
  const gate = hold();
  const script = world.model.script();
  script.add(commit({ [`${script.marker}.txt`]: "done\n" }), gate, say(answer));
  return { prompt: `Add a file ${script.marker}`, reached: gate.reached, finish: () => gate.release() };
}

/** The shared server that Codex's UI would start as a daemon, without that daemon's updater and copy of Codex. */
async function serveCodex(world: World) {
  const socket = join(world.home, ".codex/app-server-control/app-server-control.sock");
  if (!existsSync(socket)) void world.run("codex", ["app-server", "--listen", "unix://"]);
  await until(() => existsSync(socket));
}

/** A commander in its real terminal UI, started from a shell in a tmux pane. */
export class TerminalCommander {
  constructor(
    readonly project: Project,
    readonly pane: Pane,
    readonly script: Script,
  ) {}

  static async open(project: Project, ui: keyof typeof TERMINAL_UIS, options: { pane?: Pane } = {}) {
    if (ui === "codex") await serveCodex(project.world);
    const pane = options.pane ?? (await project.world.tmux.open("sh -i", { cwd: project.path }));
    await pane.type(TERMINAL_UIS[ui].command);
    await pane.press("Enter");
    await pane.shows(TERMINAL_UIS[ui].ready);
    return new TerminalCommander(project, pane, project.world.model.script());
  }

  /** Has the model run a command with its shell tool and end its turn. Returns the command's output. */
  async run(command: string) {
    const turn = this.script.requests.length;
    this.script.add(shell(command), say(`Turn ${turn} is over.`));
    await this.prompt(`${this.script.marker} go on ${turn}`);
    const { results } = await this.script.request(turn + 1);
    await this.pane.shows(`Turn ${turn} is over.`);
    return results.at(-1) ?? "";
  }

  /** Codex takes an Enter that follows fast typing for part of a paste, so this pastes. Returns when it pressed Enter. */
  async prompt(text: string) {
    await this.pane.tmux.command(
      "set-buffer",
      "-b",
      this.pane.id,
      text,
      ";",
      "paste-buffer",
      "-dp",
      "-b",
      this.pane.id,
      "-t",
      this.pane.id,
    );
    await this.pane.shows(text);
    await this.pane.press("Enter");
    return performance.now();
  }

  /** Dispatches a mission from the commander's own shell tool, and waits until only its last answer is missing. */
  async dispatch({ answer = "Added the file.", flags = "", prefix = "" } = {}) {
    const soldier = heldSoldier(this.project, answer);
    const output = await this.run(`${prefix}vx dispatch '${soldier.prompt}' --model opencode:mock/m1 --json ${flags}`);
    const id = /"id": ?"(\w+)"/.exec(output)?.[1];
    if (!id) throw new Error(`The dispatch failed: ${output}`);
    await soldier.reached;
    return { id, finish: soldier.finish };
  }

  woken(id: string) {
    return this.script.request(`Mission ${id}`);
  }

  timesWoken(id: string) {
    return timesWoken(this.script, id);
  }
}

/** How often the latest request's conversation holds a wake about this task. */
export function timesWoken(script: Script, id: string) {
  return (script.requests.at(-1)?.users.join("\n") ?? "").split(`[vx] Mission ${id}`).length - 1;
}

/** Why a task's wake is held, or "" if it is not. */
export async function heldReason(project: Project, id: string): Promise<string> {
  return (await project.json("status", id)).heldWake ?? "";
}
