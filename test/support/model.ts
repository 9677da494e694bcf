import { randomBytes } from "node:crypto";
import { EventEmitter, on } from "node:events";
import {
  type ChatCompletionRequest,
  type ChatMessage,
  createServer,
  type Fixture,
  type FixtureResponse,
  type ServerInstance,
} from "@copilotkit/aimock";
import type { HarnessName } from "./harnesses.ts";
import { type Answer, Hold, type Step, say } from "./steps.ts";
import { TIMEOUT } from "./until.ts";

/** What a harness asked of the model, in one shape for all providers. */
export interface ModelRequest {
  /** `performance.now()` when it arrived. */
  at: number;
  marker: string | undefined;
  dialect: HarnessName;
  model: string;
  system: string;
  /** The text of each user message, oldest first. */
  users: string[];
  /** The text of each tool result, oldest first. */
  results: string[];
  /** All that came after the model's last answer: new user messages and tool results. */
  latest: string;
  tools: string[];
  body: ChatCompletionRequest;
}

/** A number counts from 0; text is looked for in `latest`. */
export type RequestMatch = number | string | RegExp | ((request: ModelRequest) => unknown);

class RequestLog {
  readonly requests: ModelRequest[] = [];
  readonly #arrivals = new EventEmitter().setMaxListeners(0);

  /** The first request that matches, whether it has come already or is yet to come. */
  async request(match: RequestMatch = 0): Promise<ModelRequest> {
    const find = () => this.requests.find((request, index) => matches(match, request, index));
    const known = find();
    if (known) return known;
    try {
      for await (const _ of on(this.#arrivals, "request", { signal: AbortSignal.timeout(TIMEOUT) })) {
        const found = find();
        if (found) return found;
      }
    } catch (error) {
      if ((error as Error).name !== "AbortError") throw error;
    }
    const seen = this.requests.slice(-10).map(({ latest }) => `- ${latest.slice(0, 400)}`);
    throw new Error(`No model request matched ${match}. The last ones were:\n${seen.join("\n")}`);
  }

  record(request: ModelRequest) {
    this.requests.push(request);
    this.#arrivals.emit("request");
  }
}

/** The answers for every conversation that has this marker. Each request takes the next step. */
export class Script extends RequestLog {
  readonly #steps: Step[] = [];
  #otherwise: Step = say("Done.");
  #newest: ModelRequest | undefined;

  constructor(readonly marker: string) {
    super();
  }

  add(...steps: Step[]) {
    this.#steps.push(...steps);
    return this;
  }

  /** Answers every request once the steps have run out. */
  otherwise(step: Step) {
    this.#otherwise = step;
    return this;
  }

  async answer(request: ModelRequest): Promise<Answer> {
    this.#newest = request;
    for (let step = this.#steps[0]; step instanceof Hold; step = this.#steps[0]) {
      await step.keep(request);
      // A harness that asked again has given up on this request, which must not use up a step.
      if (this.#newest !== request) return say("Superseded.");
      this.#steps.shift();
    }
    let step = this.#steps.shift() ?? this.#otherwise;
    while (typeof step === "function" || step instanceof Hold) {
      if (step instanceof Hold) return step.keep(request).then(() => this.answer(request));
      step = await step(request);
    }
    if (step.type === "error" && step.times > 1) this.#steps.unshift({ ...step, times: step.times - 1 });
    return step;
  }
}

/** A model on loopback that speaks the OpenAI and Anthropic protocols and says what a test tells it to. */
export class ScriptedModel extends RequestLog {
  #instance!: ServerInstance;
  readonly #fixtures: Fixture[] = [{ match: { predicate: () => true }, response: (body) => this.#respond(body) }];
  readonly #scripts = new Map<string, Script>();
  /** Answers the conversations that have no marker. */
  readonly unmarked = new Script("");

  get url() {
    return this.#instance.url;
  }

  async start() {
    this.#instance = await createServer(this.#fixtures, {
      port: 0,
      host: "127.0.0.1",
      chunkSize: 4096,
      journalMaxEntries: 20,
    });
    return this;
  }

  /**
   * Scripts the conversation whose prompt holds `script.marker`. Where a conversation holds several markers, as a
   * commander's does once it is woken, the earliest decides. With `tokensPerSecond` the answers stream slowly.
   */
  script(steps: Step[] = [], options: { marker?: string; tokensPerSecond?: number } = {}) {
    const script = new Script(options.marker ?? `job${randomBytes(4).toString("hex")}`).add(...steps);
    this.#scripts.set(script.marker, script);
    if (options.tokensPerSecond) {
      this.#fixtures.unshift({
        match: { predicate: (body) => this.#scriptFor(body) === script },
        response: (body) => this.#respond(body),
        chunkSize: 4,
        latency: 1000 / options.tokensPerSecond,
      });
    }
    return script;
  }

  /** Frees the memory of a long run. */
  forget(script: Script) {
    this.#scripts.delete(script.marker);
    this.requests.length = 0;
  }

  stop() {
    this.#instance.server.close().closeAllConnections();
  }

  async #respond(body: ChatCompletionRequest): Promise<FixtureResponse> {
    const at = performance.now();
    // Harnesses ask for titles and summaries without tools, quoting the prompt.
    if (!body.tools?.length) return { content: "Scripted" };
    const script = this.#scriptFor(body) ?? this.unmarked;
    const request = describe(body, at, script.marker || undefined);
    this.record(request);
    script.record(request);
    return toResponse(await script.answer(request));
  }

  #scriptFor({ messages }: ChatCompletionRequest) {
    for (const text of texts(messages, "user")) {
      // Claude Code quotes recent commits, which may name other tasks.
      const own = text.replace(/<system-reminder>[\s\S]*?<\/system-reminder>/g, "");
      const [first] = [...this.#scripts.keys()]
        .filter((marker) => own.includes(marker))
        .sort((a, b) => own.indexOf(a) - own.indexOf(b) || b.length - a.length);
      if (first) return this.#scripts.get(first);
    }
    return undefined;
  }
}

function matches(match: RequestMatch, request: ModelRequest, index: number) {
  if (typeof match === "number") return index === match;
  if (typeof match === "string") return request.latest.includes(match);
  return match instanceof RegExp ? match.test(request.latest) : match(request);
}

function texts(messages: ChatMessage[], ...roles: string[]) {
  return messages
    .filter(({ role }) => roles.includes(role))
    .map(({ content }) =>
      Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? ""),
    );
}

function describe(body: ChatCompletionRequest, at: number, marker: string | undefined): ModelRequest {
  const { messages, model } = body;
  const tools = (body.tools ?? []).map((tool) => tool.function.name);
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return {
    at,
    marker,
    dialect: dialectOf(body),
    model,
    system: texts(messages, "system", "developer").join("\n"),
    users: texts(messages, "user"),
    results: texts(messages, "tool"),
    latest: texts(fresh, "user", "tool").join("\n"),
    tools,
    body,
  };
}

/** A role may take most tools away, so several signs are tried for each harness. */
function dialectOf({ tools = [] }: ChatCompletionRequest): HarnessName {
  const names = tools.map((tool) => tool.function.name);
  if (names.includes("exec_command")) return "codex";
  if (names.includes("Read") || names.includes("Bash")) return "claude";
  if (JSON.stringify(tools.find((tool) => tool.function.name === "read") ?? "").includes("filePath"))
    return "opencode1";
  return names.some((name) => ["bash", "find", "ls"].includes(name)) ? "pi" : "opencode";
}

function toResponse(answer: Answer): FixtureResponse {
  if (answer.type === "error") {
    const { status, message, code, retryAfter } = answer;
    return {
      status,
      retryAfter,
      error: { message, code, type: code ?? (status === 429 ? "rate_limit_error" : "api_error") },
    };
  }
  const { input, output } = answer.usage ?? { input: 100, output: 10 };
  const usage = {
    prompt_tokens: input,
    input_tokens: input,
    completion_tokens: output,
    output_tokens: output,
    total_tokens: input + output,
  };
  if (answer.type === "text")
    return { content: answer.text, usage, finishReason: answer.truncated ? "length" : undefined };
  return { toolCalls: [{ name: answer.name, arguments: JSON.stringify(answer.input) }], usage };
}
