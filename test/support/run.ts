import { spawn } from "node:child_process";

export interface RunOptions {
  cwd?: string;
  /** Added to the world's environment; `undefined` takes a variable away. */
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
}

export interface Result {
  /** -1 if a signal ended it. */
  code: number;
  stdout: string;
  stderr: string;
  /** Both streams. */
  text: string;
  /** Standard output, parsed. Reading it throws, with the output, if that is not JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: tests look into any command's output
  readonly json: any;
  /** `error.code` of a command that was run with `--json`. */
  readonly errorCode: string | undefined;
}

/** Never rejects for an exit code. Not awaiting it leaves the program running, as `child`. */
export function run(program: string, args: string[], { cwd, env, input }: RunOptions) {
  const child = spawn(program, args, { cwd, env, stdio: "pipe" });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const result = new Promise<Result>((resolve, reject) => {
    child.on("error", reject).on("close", (code) => resolve(toResult(code ?? -1, output.stdout, output.stderr)));
  });
  return Object.assign(result, { child });
}

/** For set-up, where a failure should stop the test with the program's own words. */
export function succeeded(result: Result, command: string) {
  if (result.code !== 0) throw new Error(`${command} exited ${result.code}:\n${result.text}`);
  return result;
}

function toResult(code: number, stdout: string, stderr: string): Result {
  const parse = () => {
    try {
      return JSON.parse(stdout);
    } catch {
      throw new Error(`Expected JSON, but got exit code ${code} and:\n${stdout}${stderr}`);
    }
  };
  return Object.defineProperties({ code, stdout, stderr, text: stdout + stderr } as Result, {
    json: { get: parse },
    errorCode: { get: () => parse().error?.code },
  });
}
