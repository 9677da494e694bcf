import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { HarnessName } from "../support/harnesses.ts";
import type { Project } from "../support/project.ts";
import { commit, hold, say } from "../support/steps.ts";
import { benchmark, summarize } from "./bench.ts";

/** Time for the next spare camp, and for the harness's own start-up work to die down. */
const SETTLE = 400;

/** A harness driven with nothing in between, in the mode that vx uses. */
interface Bare {
  harness: string;
  argv: string[];
  first(text: string, cwd: string): object[];
  /** Given the session that a reply names. */
  second?(text: string, session: string): object;
  end: RegExp;
}

const BARE: Partial<Record<HarnessName, Bare>> = {
  claude: {
    harness: "claude",
    argv: "claude -p --input-format stream-json --output-format stream-json --verbose --allowedTools Bash".split(" "),
    first: (content) => [{ type: "user", message: { role: "user", content } }],
    end: /"type":"result"/,
  },
  codex: {
    harness: "codex",
    argv: ["codex", "app-server"],
    first: () => [
      { id: 1, method: "initialize", params: { clientInfo: { name: "bench", version: "0" } } },
      { method: "initialized" },
      { id: 2, method: "thread/start", params: { sandbox: "workspace-write", approvalPolicy: "never" } },
    ],
    second: (text, threadId) => ({
      id: 3,
      method: "turn/start",
      params: { threadId, input: [{ type: "text", text }] },
    }),
    end: /"turn\/completed"/,
  },
  pi: {
    harness: "pi",
    argv: ["pi", "--mode", "rpc"],
    first: (message) => [{ type: "prompt", message }],
    end: /"agent_settled"/,
  },
  opencode1: {
    harness: "legacy",
    argv: ["opencode1", "acp"],
    first: (_, cwd) => [
      { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: 1 } },
      { jsonrpc: "2.0", id: 2, method: "session/new", params: { cwd, mcpServers: [] } },
    ],
    second: (text, sessionId) => ({
      jsonrpc: "2.0",
      id: 3,
      method: "session/prompt",
      params: { sessionId, prompt: [{ type: "text", text }] },
    }),
    end: /"stopReason"/,
  },
};

/** Times a mission from its start to the model's first request, and from the model's last answer to its end. */
async function mission({ world }: Project, begin: (text: string) => { ended: Promise<number> }) {
  const gate = hold();
  const script = world.model.script([commit({ [`${performance.now()}.txt`]: "Note\n" }), gate, say("Added the note.")]);
  await sleep(SETTLE);
  const started = performance.now();
  const { ended } = begin(script.marker);
  await gate.reached;
  await sleep(SETTLE);
  const released = gate.release();
  return { start: (await script.request()).at - started, end: (await ended) - released };
}

async function runBare({ world, path }: Project, { argv: [program, ...args], first, second, end }: Bare, text: string) {
  const child = spawn(program, args, { cwd: path, env: world.env, stdio: ["pipe", "pipe", "ignore"] });
  const send = (line: object) => child.stdin.write(`${JSON.stringify(line)}\n`);
  first(text, path).forEach(send);
  for await (const line of createInterface(child.stdout)) {
    if (end.test(line)) break;
    const { id, result } = JSON.parse(line);
    if (id === 2 && second) send(second(text, result.sessionId ?? result.thread.id));
  }
  const at = performance.now();
  child.stdin.end();
  await once(child, "exit");
  return at;
}

/** The wake counts as sent when the commander's waiting hook prints it. */
async function runThroughVx(project: Project, harness: string, text: string) {
  const env = { CODEX_THREAD_ID: "0199b7c2-0000-7000-8000-000000000001" };
  const { id } = await project.json("dispatch", text, "--harness", harness, { env });
  const waiter = project.vx("sentinel", "await", { env });
  await once(waiter.child.stderr, "data");
  const at = performance.now();
  await waiter;
  await project.json("strike", id, "--discard");
  return at;
}

for (const [installed, bare] of Object.entries(BARE)) {
  benchmark(`a soldier on ${installed}`, async (bench) => {
    const world = await bench.world({ harnesses: [installed as HarnessName] });
    const config = { harness: bare.harness, acp: { legacy: { command: ["opencode1", "acp"] } } };
    world.folder(world.home).write({ ".config/vx/config.yaml": JSON.stringify(config) });
    const [project, plain] = [await world.project(), await world.project()];
    const rounds = [];
    // The first round starts the sentinel, and fills its caches and the harness's.
    for (let round = 0; round <= bench.size(7, 2); round++) {
      rounds.push({
        vx: await mission(project, (text) => ({ ended: runThroughVx(project, bare.harness, text) })),
        bare: await mission(plain, (text) => ({ ended: runBare(plain, bare, text) })),
      });
    }
    for (const [moment, measure, max] of [
      ["start", "added from `vx dispatch` to the first model request", 100],
      ["end", "added from the turn's end to the wake", 30],
    ] as const) {
      const [vx, floor] = (["vx", "bare"] as const).map(
        (side) => summarize(rounds.slice(1).map((round) => round[side][moment])).median,
      );
      bench.report({
        measure,
        value: vx - floor,
        unit: "ms",
        max,
        baseline: { name: "the harness alone", value: floor },
      });
    }
  });
}
