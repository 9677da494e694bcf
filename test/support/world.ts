import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { type HarnessName, harnessSetups } from "./harnesses.ts";
import { ScriptedModel } from "./model.ts";
import { OpenCode } from "./opencode.ts";
import { checkout } from "./prepare.ts";
import { endProcessesUnder, processesUnder } from "./processes.ts";
import { systemProgram } from "./programs.ts";
import { type Files, Project } from "./project.ts";
import { type RunOptions, run } from "./run.ts";
import { Tmux } from "./tmux.ts";

export interface WorldOptions {
  /** The only harnesses on the world's `PATH`. Alone, `opencode1` is there as `opencode` too. */
  harnesses?: HarnessName[];
  env?: Record<string, string>;
}

export interface ProjectOptions {
  files?: Files;
  folder?: string;
  branch?: string;
  /** Written to `.vx/config.yaml`. vx honours it only with `init`. */
  config?: object;
  /** Runs `vx init --yes` for these commanders (`true`: OpenCode), and commits what it wrote. */
  init?: boolean | string[];
}

/** Programs that are often installed outside the system's folders. */
const TOOLS = ["git", "git-lfs", "git-crypt", "tmux", "rg", "gh", "npm", "npx", "zsh", "fish"];
/** A world must not find the machine's own copies of these. */
const HIDDEN = /^(vx|node|opencode.*|claude|codex|pi|herdr|xdg-open|open|notify-send|osascript)$/;

const open = new Set<World>();
process.on("exit", () => {
  for (const world of open) world.remove();
});

/** A person's machine, made from nothing: home, programs, repositories and a scripted model. */
export class World {
  // Not the system's own temporary folder: on macOS that leaves no room in a socket's path.
  readonly root = realpathSync(mkdtempSync(join(process.env.VX_TEST_FOLDER ?? "/tmp", "vxw-")));
  readonly home = join(this.root, "home");
  readonly bin = join(this.root, "bin");
  readonly vxHome = join(this.root, "state");
  readonly model = new ScriptedModel();
  readonly tmux = new Tmux(this);
  readonly opencode = new OpenCode(this);
  readonly env: Record<string, string> = {
    HOME: this.home,
    PATH: this.bin,
    VX_HOME: this.vxHome,
    TMPDIR: join(this.root, "tmp"),
    TMUX_TMPDIR: join(this.root, "tmp"),
    USER: "tester",
    SHELL: "/bin/bash",
    TERM: "xterm-256color",
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
    DO_NOT_TRACK: "1",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  #harnesses: HarnessName[] = [];
  #projects = 0;

  static async create({ harnesses = [], env = {} }: WorldOptions = {}) {
    const world = new World();
    open.add(world);
    await world.model.start();
    world.#furnish();
    for (const name of harnesses) await world.addHarness(name);
    if (harnesses.includes("opencode1") && !harnesses.includes("opencode")) {
      world.link("opencode", join(world.bin, "opencode1"));
    }
    Object.assign(world.env, env);
    return world;
  }

  /** A git repository with one commit. */
  async project(options: ProjectOptions = {}) {
    const { files = { "README.md": "# Example\n" }, folder = `project-${++this.#projects}`, branch = "main" } = options;
    const project = this.folder(folder);
    await project.git("init", "-q", "-b", branch);
    if (options.config) project.write({ ".vx/config.yaml": stringify(options.config) });
    await project.commit(files, "Start");
    this.#trust(project.path);
    if (options.init) {
      const commanders = options.init === true ? ["opencode"] : options.init;
      await project.json("init", "--yes", ...commanders.flatMap((name) => ["--commander", name]));
      await project.commit({}, "Set up vx");
    }
    return project;
  }

  /** Any folder, by its name in the world or by its full path (a camp's, say). It is made if absent. */
  folder(name: string) {
    const path = name.startsWith("/") ? name : join(this.root, name);
    mkdirSync(path, { recursive: true });
    return new Project(this, path);
  }

  run(program: string, args: string[] = [], options: RunOptions = {}) {
    return run(program, args, { cwd: this.root, ...options, env: { ...this.env, ...options.env } });
  }

  /** vx outside any repository. */
  vx(...words: (string | RunOptions)[]) {
    return new Project(this, this.root).vx(...words);
  }

  /** Puts a program on the `PATH`. Without a `#!` line it is a shell script. */
  install(name: string, script: string) {
    this.uninstall(name);
    writeFileSync(join(this.bin, name), script.startsWith("#!") ? script : `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  link(name: string, target: string) {
    this.uninstall(name);
    symlinkSync(target, join(this.bin, name));
  }

  uninstall(name: string) {
    rmSync(join(this.bin, name), { force: true });
  }

  async addHarness(name: HarnessName) {
    const { program, files, env } = await harnessSetups[name](this.model.url);
    if ("link" in program) this.link(name, program.link);
    else this.install(name, program.script);
    this.folder(this.home).write(files);
    Object.assign(this.env, env);
    this.#harnesses.push(name);
  }

  /** Every live process that the world started, daemons included. */
  processes() {
    return processesUnder(this.root);
  }

  close() {
    this.remove();
    this.model.stop();
  }

  /** Ends the world's processes and, unless `VX_TEST_KEEP` is set, removes its files. */
  remove() {
    open.delete(this);
    endProcessesUnder(this.root);
    if (process.env.VX_TEST_KEEP) console.error(`Kept ${this.root}`);
    else rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  #furnish() {
    for (const name of ["bin", "tmp"]) this.folder(name);
    const programs = new Map<string, string | undefined>([
      ...["/bin", "/usr/bin"].flatMap((folder) =>
        readdirSync(folder).map((name) => [name, join(folder, name)] as const),
      ),
      ...TOOLS.map((name) => [name, systemProgram(name)] as const),
    ]);
    for (const [name, target] of programs) {
      if (target && !HIDDEN.test(name)) symlinkSync(target, join(this.bin, name));
    }
    this.link("node", process.execPath);
    this.link("vx", join(checkout, "bin/vx"));
    this.folder(this.home).write({
      ".gitconfig":
        "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n",
      // A login shell, as in tmux and Codex, takes the system's PATH.
      ".profile": `export PATH="${this.bin}"\n`,
    });
  }

  /** Spares the terminal UIs their dialog about a new folder. */
  #trust(path: string) {
    const home = this.folder(this.home);
    if (this.#harnesses.includes("claude")) {
      const settings = JSON.parse(home.read(".claude.json"));
      settings.projects = { ...settings.projects, [path]: { hasTrustDialogAccepted: true } };
      home.write({ ".claude.json": JSON.stringify(settings) });
    }
    if (this.#harnesses.includes("codex")) {
      appendFileSync(
        join(this.home, ".codex/config.toml"),
        `\n[projects.${JSON.stringify(path)}]\ntrust_level = "trusted"\n`,
      );
    }
  }
}

/** For a program outside vitest: Ctrl-C then cleans up as a normal exit does. */
export function exitOnSignals() {
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => process.exit(130));
}
