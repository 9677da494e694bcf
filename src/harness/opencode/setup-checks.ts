import { once } from "node:events";
import { get } from "node:http";
import { json } from "node:stream/consumers";
import type { Environment } from "../../base/environment.ts";
import { errorMessage } from "../../base/error.ts";
import { findPrograms, probe, probeVersion } from "../../process/probe.ts";
import { findProgram } from "../../process/which.ts";
import { type Check, ok, type SetupCheckInput, warn } from "../setup.ts";
import { readAddress, stateFile } from "./discovery.ts";

const API = "OpenCode wake API";
const UPDATE = "Install 2.x: npm install -g @opencode/cli";
const REPLY_TIMEOUT = 5000;
/** herdr calls older plugins current, although OpenCode 2.x cannot load them. */
const OLDEST_HERDR_PLUGIN = 12;

export async function checkOpenCode(input: SetupCheckInput): Promise<Check[]> {
  const [api, herdr] = await Promise.all([wakeApi(input), herdrIntegration(input)]);
  return [api, skills(input.env), ...herdr];
}

async function wakeApi({ env, program, version, commander }: SetupCheckInput): Promise<Check> {
  const [installed, service] = await Promise.all([version, askService(commander ?? env)]);
  if (!installed) return warn(API, "OpenCode's version is unknown, so wakes may have to be typed.", UPDATE);
  if (installed.startsWith("1.")) {
    const detail = `OpenCode ${installed} has none, so wakes are typed into its herdr or tmux pane.`;
    const others = findPrograms("opencode", env).filter((other) => other !== program);
    const versions = await Promise.all(others.map((other) => probeVersion(other, env)));
    const newer = others.find((_, index) => Number.parseInt(versions[index] ?? "", 10) >= 2);
    return warn(API, detail, newer ? `${program} hides the 2.x at ${newer}: remove it, or reorder PATH.` : UPDATE);
  }
  if (!service) {
    return commander
      ? warn(API, "The service is stopped while a commander is open.", "Run `opencode service start`.")
      : ok(API, "The service is stopped; OpenCode starts it when needed.");
  }
  const restart = "Run `opencode service stop`, then `opencode service start`.";
  if ("failure" in service) return warn(API, `The service does not answer: ${service.failure}.`, restart);
  return service.version === installed
    ? ok(API, `The service answers, version ${installed}.`)
    : warn(API, `The service is version ${service.version}, but the program is ${installed}.`, restart);
}

/** Undefined if no service runs. `opencode api` would start one. */
async function askService(env: Environment): Promise<{ version: string } | { failure: string } | undefined> {
  const address = readAddress(stateFile(env));
  if (!address) return undefined;
  try {
    // One request is not worth loading undici for.
    const request = get(new URL("/api/info", address.url), {
      auth: `opencode:${address.password}`,
      agent: false,
      signal: AbortSignal.timeout(REPLY_TIMEOUT),
    });
    const [response] = await once(request, "response");
    if (response.statusCode === 200) return { version: String(Object(await json(response)).version) };
    response.destroy();
    return { failure: `status ${response.statusCode}` };
  } catch (error) {
    return { failure: errorMessage(error).replace(/\.$/, "") };
  }
}

function skills(env: Environment): Check {
  const name = "OpenCode reads .claude/skills";
  const variable = ["OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"].find((key) =>
    /^(1|true)$/i.test(env[key] ?? ""),
  );
  return variable
    ? warn(name, `${variable} is set, so it does not see vx's skills.`, `Unset ${variable}.`)
    : ok(name, "No variable turns that off.");
}

async function herdrIntegration({ env, version }: SetupCheckInput): Promise<Check[]> {
  const name = "herdr integration for OpenCode";
  const herdr = findProgram("herdr", env);
  if (!herdr) return [];
  const [status, installed] = await Promise.all([probe(herdr, ["integration", "status"], env), version]);
  const [, state, plugin] = /^opencode: ([a-z ]*[a-z])(?: \(v(\d+))?/m.exec(status ?? "") ?? [];
  const install = "`herdr integration install opencode`";
  if (plugin && Number(plugin) < OLDEST_HERDR_PLUGIN && !installed?.startsWith("1.")) {
    const detail = `It is v${plugin}, and OpenCode 2.x loads only v${OLDEST_HERDR_PLUGIN} or later.`;
    return [warn(name, detail, `Update herdr, then run ${install}.`)];
  }
  return state === "current"
    ? [ok(name, `v${plugin}`)]
    : [warn(name, `Its state is "${state ?? "unknown"}", so herdr cannot name a pane's session.`, `Run ${install}.`)];
}
