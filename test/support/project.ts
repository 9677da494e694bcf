import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type RunOptions, succeeded } from "./run.ts";
import type { World } from "./world.ts";

export type Files = Record<string, string | Buffer>;

/** A folder of a world: a repository, a camp or any other. */
export class Project {
  constructor(
    readonly world: World,
    readonly path: string,
  ) {}

  /** `vx("status", "--json")`, or with options last: `vx("dispatch", "-", { input })`. */
  vx(...words: (string | RunOptions)[]) {
    const args = words.filter((word) => typeof word === "string");
    return this.run(
      "vx",
      args,
      words.find((word) => typeof word === "object"),
    );
  }

  /** Runs vx with `--json`, expects exit code 0 and returns the value. */
  async json(...words: (string | RunOptions)[]) {
    return succeeded(await this.vx(...words, "--json"), `vx ${words[0]}`).json;
  }

  run(program: string, args: string[] = [], options: RunOptions = {}) {
    return this.world.run(program, args, { cwd: this.path, ...options });
  }

  /** Expects success, and returns the output without its last newline. */
  async git(...args: string[]) {
    return succeeded(await this.run("git", args), `git ${args.join(" ")}`).stdout.trimEnd();
  }

  write(files: Files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.path, name)), { recursive: true });
      writeFileSync(join(this.path, name), content);
    }
  }

  read(name: string) {
    return readFileSync(join(this.path, name), "utf8");
  }

  has(name: string) {
    return existsSync(join(this.path, name));
  }

  /** Writes these files, commits all changes and returns the commit's id. */
  async commit(files: Files = {}, message = "Change files") {
    this.write(files);
    await this.git("add", "-A");
    await this.git("commit", "-q", "--allow-empty", "-m", message);
    return this.git("rev-parse", "HEAD");
  }
}
