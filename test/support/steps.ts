import type { ModelRequest } from "./model.ts";

export interface Usage {
  input: number;
  output: number;
}

/** One answer of the scripted model. */
export type Answer =
  | { type: "text"; text: string; truncated?: boolean; usage?: Usage }
  | { type: "tool"; name: string; input: object; usage?: Usage }
  | { type: "error"; status: number; message: string; code?: string; retryAfter?: number; times: number };

/** A function decides when the request arrives. */
export type Step = Answer | Hold | ((request: ModelRequest) => Step | Promise<Step>);

/** Ends the turn with this text. */
export const say = (text: string, usage?: Usage): Answer => ({ type: "text", text, usage });

/** Text that is cut off by the limit on output tokens. */
export const truncated = (text = "And then"): Answer => ({ type: "text", text, truncated: true });

/** Any tool, by its name in the harness. */
export const tool = (name: string, input: object, usage?: Usage): Answer => ({ type: "tool", name, input, usage });

/** An HTTP error, for the next `times` requests (`Infinity`: all). `retryAfter` is in seconds. */
export function httpError(
  status: number,
  options: { message?: string; code?: string; retryAfter?: number; times?: number } = {},
): Answer {
  return { type: "error", status, message: `Scripted error ${status}`, times: 1, ...options };
}

/** Runs a command with the harness's own shell tool. Only OpenCode 2 and Claude Code have `background`. */
export function shell(command: string, options: { background?: boolean; usage?: Usage } = {}): Step {
  const { background, usage } = options;
  return ({ dialect }) =>
    ({
      opencode: tool("shell", { command, background }, usage),
      opencode1: tool("bash", { command, description: "Run a command" }, usage),
      claude: tool("Bash", { command, run_in_background: background }, usage),
      codex: tool("exec_command", { cmd: command, yield_time_ms: 30_000 }, usage),
      pi: tool("bash", { command }, usage),
    })[dialect];
}

/** Writes a file with the harness's own file tool, even if it is not on offer. Codex has only its shell. */
export function write(path: string, content: string): Step {
  return ({ dialect }) =>
    ({
      opencode: tool("write", { path, content }),
      opencode1: tool("write", { filePath: path, content }),
      claude: tool("Write", { file_path: path, content }),
      codex: shell(writeCommand(path, content)),
      pi: tool("write", { path, content }),
    })[dialect];
}

export function read(path: string): Step {
  return ({ dialect }) =>
    ({
      opencode: tool("read", { path }),
      opencode1: tool("read", { filePath: path }),
      claude: tool("Read", { file_path: path }),
      codex: shell(`cat ${quote(path)}`),
      pi: tool("read", { path }),
    })[dialect];
}

/** Writes these files and commits them, in one shell command. */
export function commit(files: Record<string, string>, message = `Add ${Object.keys(files).join(", ")}`): Step {
  const writes = Object.entries(files).map(([path, content]) => writeCommand(path, content));
  return shell([...writes, "git add -A", `git commit -qm ${quote(message)}`].join(" && "));
}

/** Leaves the request open until `release()`; the next step then answers it. */
export const hold = () => new Hold();

export class Hold {
  #arrive!: (request: ModelRequest) => void;
  #release!: () => void;
  /** The first request that was held. */
  readonly reached = new Promise<ModelRequest>((resolve) => {
    this.#arrive = resolve;
  });
  readonly #released = new Promise<void>((resolve) => {
    this.#release = resolve;
  });

  /** Returns the time, on the clock of `ModelRequest.at`. */
  release() {
    this.#release();
    return performance.now();
  }

  keep(request: ModelRequest) {
    this.#arrive(request);
    return this.#released;
  }
}

export const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

function writeCommand(path: string, content: string) {
  const folder = path.includes("/") ? `mkdir -p ${quote(path.replace(/\/[^/]*$/, ""))} && ` : "";
  return `${folder}printf %s ${quote(content)} > ${quote(path)}`;
}
