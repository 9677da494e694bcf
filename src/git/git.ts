import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { type Environment, inheritable } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { maskSecrets } from "../base/secrets.ts";
import { clip, plain } from "../base/text.ts";
import { lowerPriority } from "../process/run.ts";
import { findProgram } from "../process/which.ts";

export interface GitOptions {
  signal?: AbortSignal;
  /** Yields the processor to work that someone waits for. */
  background?: boolean;
  /** The directory is a bare repository, which git does not find by itself under `safe.bareRepository=explicit`. */
  isBare?: boolean;
}

export interface GitCall {
  input?: string | Buffer;
  /** Files for standard input and output, where they may be too large to hold in memory. */
  inputFile?: string;
  outputFile?: string;
  env?: Environment;
  /** The repository's hooks run only where a person's own command would run them. */
  hooks?: boolean;
}

export interface GitResult {
  code: number;
  stdout: string;
  stderr: string;
}

const MAX_OUTPUT = 256 * 1024 * 1024;
/** Long enough for a checkout that downloads large files; a filter or signer that hangs must not hold a queue for ever. */
const TIMEOUT = 30 * 60_000;

/** Settings of the person's that would start background work, or act on more than was asked for. */
const SETTINGS = ["gc.auto=0", "maintenance.auto=false", "submodule.recurse=false", "log.showSignature=false"];

/** Runs git at the top of one working tree. */
export class Git {
  readonly directory: string;
  readonly #env: Environment;
  readonly #options: GitOptions;

  constructor(directory: string, env: Environment, options: GitOptions = {}) {
    this.directory = directory;
    this.#env = env;
    this.#options = options;
  }

  /** The same caller in another working tree. */
  at(directory: string): Git {
    return new Git(directory, this.#env, this.#options);
  }

  /** The output without its last newline. Throws `git_failed`, with git's own words. */
  async run(args: string[], call?: GitCall): Promise<string> {
    const result = await this.attempt(args, call);
    if (result.code !== 0) throw this.failure(args, result);
    return result.stdout.replace(/\n$/, "");
  }

  /** The fields of output that `-z` separates. */
  async fields(args: string[], call?: GitCall): Promise<string[]> {
    return splitFields(await this.run(args, call));
  }

  /** The lines of the output that are not empty. */
  async lines(args: string[], call?: GitCall): Promise<string[]> {
    return (await this.run(args, call)).split("\n").filter(Boolean);
  }

  /** For commands that answer "no" with exit code 1: undefined then, and otherwise as `run`. */
  async ask(args: string[], call?: GitCall): Promise<string | undefined> {
    const result = await this.attempt(args, call);
    if (result.code > 1) throw this.failure(args, result);
    return result.code === 0 ? result.stdout.replace(/\n$/, "") : undefined;
  }

  /** Resolves whatever the exit code. It is on the way to every wake, where execa's extra milliseconds would show. */
  attempt(args: string[], call: GitCall = {}): Promise<GitResult> {
    const { signal, background, isBare } = this.#options;
    const settings = call.hooks ? SETTINGS : [...SETTINGS, "core.hooksPath=/dev/null"];
    const env = {
      ...inheritable(this.#env),
      LC_ALL: "C",
      // A refresh of the index would take the lock from under a soldier's own commit or rebase.
      GIT_OPTIONAL_LOCKS: "0",
      GIT_TERMINAL_PROMPT: "0",
      // A camp that has lost its `.git` must never resolve to a repository above it.
      GIT_CEILING_DIRECTORIES: dirname(this.directory),
      ...(isBare && { GIT_DIR: this.directory }),
      ...call.env,
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const program = this.#program();
      const stdin = call.inputFile ? openSync(call.inputFile, "r") : "pipe";
      const stdout = call.outputFile ? openSync(call.outputFile, "w", 0o600) : "pipe";
      const child = spawn(program, [...settings.flatMap((setting) => ["-c", setting]), ...args], {
        cwd: this.directory,
        env,
        stdio: [stdin, stdout, "pipe"],
      });
      for (const file of [stdin, stdout]) if (typeof file === "number") closeSync(file);
      // spawn's own `signal` would answer before git has gone and let go of its locks.
      const end = () => child.kill();
      const timeout = setTimeout(end, TIMEOUT);
      signal?.addEventListener("abort", end);
      let size = 0;
      const output = [child.stdout, child.stderr].map((stream) => {
        const chunks: Buffer[] = [];
        stream?.on("data", (chunk: Buffer) => {
          size += chunk.length;
          if (size > MAX_OUTPUT) end();
          else chunks.push(chunk);
        });
        return chunks;
      });
      child.on("error", (error) => reject(this.#notRun(args, error.message)));
      child.on("close", (code, cause) => {
        clearTimeout(timeout);
        signal?.removeEventListener("abort", end);
        const [stdout = "", stderr = ""] = output.map((chunks) => Buffer.concat(chunks).toString());
        if (signal?.aborted) reject(signal.reason);
        else if (size > MAX_OUTPUT) reject(this.#tooLarge());
        else if (code === null) reject(this.#notRun(args, `It was ended by ${cause}. ${stderr}`));
        else resolve({ code, stdout, stderr });
      });
      if (background) lowerPriority(child.pid);
      child.stdin?.on("error", () => {}).end(call.input);
    });
  }

  failure(args: string[], { stdout, stderr }: Pick<GitResult, "stdout" | "stderr">): VxError {
    const command = args.find((word, index) => !word.startsWith("-") && args[index - 1] !== "-c");
    const said = maskSecrets(plain(stderr.trim() || stdout.trim()), this.#env);
    return new VxError("git_failed", `\`git ${command}\` failed in ${this.directory}: ${clip(said, 2000)}`, {
      hint: /git-lfs.*not found/.test(said)
        ? "This repository uses Git LFS. Install git-lfs, then try again."
        : "Fix what git reports, then try again.",
    });
  }

  #program(): string {
    const program = findProgram("git", this.#env);
    if (program) return program;
    throw new VxError("git_missing", "git is not on the PATH.", { hint: "Install git 2.39 or later." });
  }

  #tooLarge(): VxError {
    return new VxError("too_large", "git's output is over 256 MB.", {
      hint: `Look at it with git itself, in ${this.directory}.`,
    });
  }

  #notRun(args: string[], why: string): VxError {
    if (existsSync(this.directory)) return this.failure(args, { stdout: "", stderr: why });
    return new VxError("checkout_missing", `${this.directory} no longer exists.`, {
      hint: "If the project has moved, run `vx status` in its new place.",
    });
  }
}

export function splitFields(output: string): string[] {
  return output.split("\0").filter((field) => field !== "");
}
