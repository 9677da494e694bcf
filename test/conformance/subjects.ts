import { type HarnessName, type Step, shell, tool, write } from "../support/index.ts";

/** What a harness can express. A case that needs something that it lacks is skipped, and listed in docs/soldiers.md. */
export type Capability = "question" | "truncation" | "background" | "price" | "own process" | "pdf";

export interface Subject {
  /** In the test world, and as `--harness`. */
  installed: HarnessName;
  harness: string;
  config?: object;
  lacks: Capability[];
  /** A model with a price, if the default has none. */
  priced?: string;
  /** The file under `HOME` that declares its models, and the change that lets the default one see. */
  sight?: [path: string, from: string, to: string];
  /** The folder under `HOME` in which it keeps its sessions. */
  sessions?: string;
  /** Matches the command line of the harness's own process. */
  process?: RegExp;
  /** What leaves its UI, if not `/exit`. */
  quit?: string;
  ask?(question: string, options: string[]): Step;
  /** Starts a command and lets the turn go on. */
  background?(command: string): Step;
  /** Writes a file with a file tool, not with a redirection. */
  edit(path: string, content: string): Step;
}

const labelled = (options: string[]) => options.map((label) => ({ label, description: label }));
const form = (question: string, options: string[]) => ({ question, header: "Choice", options: labelled(options) });
const inBackground = (command: string) => shell(command, { background: true });

export const subjects = {
  opencode: {
    installed: "opencode",
    harness: "opencode",
    lacks: ["own process"],
    sight: [
      ".config/opencode/opencode.json",
      '"m1": {',
      '"m1": { "capabilities": { "tools": true, "input": ["text", "image", "pdf"], "output": ["text"] },',
    ],
    priced: "mock/priced",
    ask: (question, options) => tool("question", { questions: [form(question, options)] }),
    background: inBackground,
    edit: write,
  },
  claude: {
    installed: "claude",
    harness: "claude",
    sessions: ".claude/projects",
    lacks: [],
    process: /^\S*claude -p /,
    ask: (question, options) =>
      tool("AskUserQuestion", { questions: [{ ...form(question, options), multiSelect: false }] }),
    background: inBackground,
    edit: write,
  },
  codex: {
    installed: "codex",
    harness: "codex",
    sessions: ".codex/sessions",
    lacks: ["truncation", "price", "pdf"],
    process: /^\S*codex app-server /,
    ask: (question, options) =>
      tool("request_user_input", { questions: [{ ...form(question, options), id: "choice" }] }),
    background: (cmd) => tool("exec_command", { cmd, yield_time_ms: 250 }),
    edit: (path, content) =>
      shell(`apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content.trimEnd()}\n*** End Patch\nEND`),
  },
  pi: {
    installed: "pi",
    harness: "pi",
    sessions: ".pi/agent/sessions",
    lacks: ["background"],
    quit: "/quit",
    priced: "mock/priced",
    sight: [".pi/agent/models.json", '"id": "scripted"', '"id": "scripted", "input": ["text", "image"]'],
    process: /^pi(-rpc)?\b|^\S*node \S*cli\.js --mode rpc/,
    ask: (question, options) => tool("question", { question, options }),
    edit: write,
  },
  acp: {
    installed: "opencode1",
    harness: "legacy",
    sessions: ".opencode1/data",
    config: { acp: { legacy: { command: ["opencode1", "acp"] } } },
    lacks: ["question", "background"],
    priced: "mock/priced",
    sight: [
      ".opencode1/config/opencode/opencode.json",
      '"m1": {}',
      '"m1": { "modalities": { "input": ["text", "image", "pdf"], "output": ["text"] } }',
    ],
    process: /^\S*opencode\.exe acp/,
    edit: write,
  },
} satisfies Record<string, Subject>;
