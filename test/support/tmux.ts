import { join } from "node:path";
import { succeeded } from "./run.ts";
import { until } from "./until.ts";
import type { World } from "./world.ts";

/** A tmux server of the world's own. It starts with the first pane. */
export class Tmux {
  readonly socket: string;

  constructor(readonly world: World) {
    this.socket = join(world.root, "tmux.sock");
  }

  async command(...args: string[]) {
    const result = await this.world.run("tmux", ["-u", "-S", this.socket, "-f", "/dev/null", ...args]);
    return succeeded(result, `tmux ${args.join(" ")}`).stdout.trimEnd();
  }

  /** Opens a pane that runs this shell command, or else a shell. */
  async open(
    command?: string,
    options: { cwd?: string; env?: Record<string, string>; columns?: number; rows?: number } = {},
  ) {
    const { cwd = this.world.root, env = {}, columns = 140, rows = 40 } = options;
    const variables = Object.entries(env).flatMap(([name, value]) => ["-e", `${name}=${value}`]);
    const shape = ["-x", `${columns}`, "-y", `${rows}`, "-c", cwd, ...variables];
    const id = await this.command("new-session", "-dPF", "#{pane_id}", ...shape, command ?? "sh");
    return new Pane(this, id);
  }
}

export class Pane {
  constructor(
    readonly tmux: Tmux,
    readonly id: string,
  ) {}

  screen() {
    return this.tmux.command("capture-pane", "-pJ", "-t", this.id);
  }

  /** Returns the screen once it shows this. */
  shows(pattern: string | RegExp) {
    return until(
      async () => {
        const screen = await this.screen();
        return (typeof pattern === "string" ? screen.includes(pattern) : pattern.test(screen)) ? screen : "";
      },
      async () => `${pattern} on this screen:\n${await this.screen()}`,
    );
  }

  /** Types text without submitting it. */
  type(text: string) {
    return this.tmux.command("send-keys", "-t", this.id, "-l", "--", text);
  }

  /** By tmux's names: `Enter`, `Escape`, `C-c`. */
  press(...keys: string[]) {
    return this.tmux.command("send-keys", "-t", this.id, ...keys);
  }

  /** Types a short line, waits until it shows, and presses Enter. */
  async submit(text: string) {
    await this.type(text);
    await this.shows(text.slice(-20));
    await this.press("Enter");
  }

  close() {
    return this.tmux.command("kill-pane", "-t", this.id);
  }
}
