import { execa } from "execa";
import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { maskSecrets } from "../base/secrets.ts";
import { oneLine } from "../base/text.ts";
import { findProgram } from "../process/which.ts";

const TIMEOUT = 60_000;
const MAX_PAGES = 30;
/** GitHub asks for a minute where it names no time. */
const DEFAULT_PAUSE = 60_000;

const errorSchema = z.object({
  message: z.string().optional(),
  errors: z
    .array(z.union([z.string(), z.object({ message: z.string().optional(), type: z.string().optional() })]))
    .optional(),
});

interface Reply {
  status: number;
  headers: Map<string, string>;
  body: string;
}

/** When each host's rate limit resets. The person's own use of GitHub counts against the same limit. */
const limitedUntil = new Map<string, number>();

/** GitHub's API on one host, through the person's own `gh`, so that vx never handles a token. */
export class GitHub {
  readonly #host: string;
  readonly #env: Environment;

  constructor(host: string, env: Environment) {
    this.#host = host;
    this.#env = env;
  }

  /** Why pull requests cannot be opened here, or undefined if they can. */
  async whyUnusable(): Promise<string | undefined> {
    if (!findProgram("gh", this.#env)) return "gh is not installed";
    // gh would offer an enterprise token to any host at all, such as another forge.
    const { GH_ENTERPRISE_TOKEN, GITHUB_ENTERPRISE_TOKEN, ...others } = this.#env;
    const env = this.#env.GH_HOST === this.#host ? this.#env : others;
    const { failed } = await execa("gh", ["auth", "token", "--hostname", this.#host], {
      ...options(env),
      stdout: "ignore",
    });
    return failed ? `gh is not logged in to ${this.#host}` : undefined;
  }

  async request<Value>(method: string, path: string, schema: z.ZodType<Value>, body?: object): Promise<Value> {
    return this.#parse(await this.#send(method, path, body), schema);
  }

  async find<Value>(path: string, schema: z.ZodType<Value>): Promise<Value | "missing" | "forbidden"> {
    const reply = await this.#send("GET", path);
    if (reply.status === 403) return "forbidden";
    return reply.status === 404 ? "missing" : this.#parse(reply, schema);
  }

  async list<Item>(path: string, item: z.ZodType<Item>): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const reply = await this.#send("GET", `${path}?per_page=100&page=${page}`);
      items.push(...this.#parse(reply, z.array(item)));
      if (!reply.headers.get("link")?.includes('rel="next"')) break;
    }
    return items;
  }

  /** The response body, or undefined unless the status is 200. */
  async text(path: string): Promise<string | undefined> {
    const reply = await this.#send("GET", path);
    return reply.status === 200 ? reply.body : undefined;
  }

  /** A part that fails, such as a deleted repository, is null in the data, and does not fail the rest. */
  async query<Data>(query: string, data: z.ZodType<Data>): Promise<Data> {
    return (await this.request("POST", "graphql", z.object({ data }), { query })).data;
  }

  async #send(method: string, path: string, body?: object): Promise<Reply> {
    this.#assertNotRateLimited();
    const words = [
      "api",
      "--hostname",
      this.#host,
      "--include",
      "--method",
      method,
      path,
      ...(body ? ["--input", "-"] : []),
    ];
    const { stdout, stderr, shortMessage } = await execa("gh", words, {
      ...options(this.#env),
      input: body ? JSON.stringify(body) : "",
    });
    const reply = parseReply(stdout ?? "");
    if (!reply) throw this.#failure("github_unreachable", `Could not reach ${this.#host}: ${stderr || shortMessage}`);
    const until = limitEnd(reply);
    if (until !== undefined) limitedUntil.set(this.#host, until);
    if (reply.status >= 400 || reply.body.includes('"RATE_LIMIT')) this.#assertNotRateLimited();
    return reply;
  }

  #assertNotRateLimited(): void {
    const until = limitedUntil.get(this.#host) ?? 0;
    if (until <= Date.now()) return;
    throw new VxError(
      "github_limited",
      `GitHub's rate limit is used up until ${new Date(until).toLocaleString("sv")}.`,
      {
        hint: "Try again after that.",
      },
    );
  }

  #parse<Value>({ status, body }: Reply, schema: z.ZodType<Value>): Value {
    const json = parseJson(body);
    const parsed = schema.safeParse(json);
    if (status < 300 && parsed.success) return parsed.data;
    const { message, errors = [] } = errorSchema.safeParse(json).data ?? {};
    const reason = [message, ...errors.map((error) => (typeof error === "string" ? error : error.message))]
      .filter(Boolean)
      .join(": ");
    throw this.#failure(
      "github_refused",
      `GitHub answered ${status}: ${reason || "a reply that vx does not understand"}`,
    );
  }

  #failure(code: string, message: string): VxError {
    return new VxError(code, oneLine(maskSecrets(message, this.#env), 500), {
      hint: "Check `gh auth status`, fix what GitHub reports, then try again.",
    });
  }
}

function options(env: Environment) {
  const quiet = {
    GH_PROMPT_DISABLED: "1",
    GH_NO_UPDATE_NOTIFIER: "1",
    NO_COLOR: "1",
    GH_FORCE_TTY: "",
    CLICOLOR_FORCE: "0",
    GH_DEBUG: "",
  };
  return { env: { ...env, ...quiet }, extendEnv: false, reject: false, timeout: TIMEOUT } as const;
}

function parseReply(output: string): Reply | undefined {
  const [, status, head = "", body = ""] = output.match(/^HTTP\/[\d.]+ (\d+)(.*?)(?:\r?\n\r?\n(.*))?$/s) ?? [];
  if (status === undefined) return undefined;
  const headers = [...head.matchAll(/^([\w-]+): *(.*?)\r?$/gm)].map(
    ([, name = "", value = ""]) => [name.toLowerCase(), value] as const,
  );
  return { status: Number(status), headers: new Map(headers), body };
}

function limitEnd({ status, headers, body }: Reply): number | undefined {
  const retryAfter = Number(headers.get("retry-after"));
  if (retryAfter > 0) return Date.now() + retryAfter * 1000;
  if (headers.get("x-ratelimit-remaining") === "0") {
    // By GitHub's clock, as this machine's may be wrong.
    const pause = Number(headers.get("x-ratelimit-reset")) * 1000 - Date.parse(headers.get("date") ?? "");
    return Date.now() + (pause > 0 ? pause : DEFAULT_PAUSE);
  }
  return status === 429 || (status === 403 && /rate limit/i.test(body)) ? Date.now() + DEFAULT_PAUSE : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
