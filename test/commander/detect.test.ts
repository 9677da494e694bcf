import { expect, test } from "vitest";
import { chooseHarness } from "../../src/commander/detect.ts";
import { markersIn } from "../../src/harness/commander-registry.ts";
import { ancestors, parsePs } from "../../src/process/ancestry.ts";

const CLAUDE = { CLAUDE_CODE_SESSION_ID: "c1" };
const OPENCODE = { OPENCODE_SESSION_ID: "ses_1" };
const PANE = 1000;

/** Ancestors are named nearest first; `pane` is the shell of the caller's pane. */
function choose(env: Record<string, string>, programs: string[], agent?: object) {
  const chain = programs.map((program, index) => ({ program, pid: program === "pane" ? PANE : index + 2 }));
  const panes = env.PANE ? [{ pid: PANE, agent }] : [];
  const marker = chooseHarness(markersIn(env), chain as never, panes as never)?.marker;
  return marker ? `${marker.harness} ${marker.session}` : "nobody";
}

test.each([
  ["OpenCode inside Claude Code", { ...CLAUDE, ...OPENCODE }, ["sh", "opencode", "zsh", "claude"], "opencode ses_1"],
  ["Claude Code inside OpenCode", { ...CLAUDE, ...OPENCODE }, ["zsh", "claude", "sh", "opencode"], "claude c1"],
  [
    "Claude Code under another name",
    { ...CLAUDE, ...OPENCODE, CLAUDE_PID: "3" },
    ["sh", "2.1.358", "opencode"],
    "claude c1",
  ],
  ["OpenCode 1.x inside Codex", { CODEX_THREAD_ID: "t", OPENCODE_PID: "2" }, ["opencode", "codex"], "opencode null"],
  ["Pi inside Codex", { CODEX_THREAD_ID: "t", PI_SESSION_ID: "p" }, ["pi", "bash", "codex"], "pi p"],
  ["a subagent of Codex", { CODEX_THREAD_ID: "child", CODEX_SESSION_ID: "t" }, ["codex"], "codex t"],
  ["a detached script", OPENCODE, ["sh"], "opencode ses_1"],
  ["a shell in a tmux that a harness started", { ...CLAUDE, PANE: "1" }, ["pane", "tmux", "claude"], "nobody"],
  ["the variables of a Claude Code that has ended", { ...CLAUDE, CLAUDE_PID: "99999999" }, ["sh"], "nobody"],
  ["a plain terminal", {}, ["sh"], "nobody"],
])("%s", (_, env, programs, expected) => {
  expect(choose(env, programs)).toBe(expected);
});

test("herdr's word counts only for a caller in that pane", () => {
  const agent = { harness: "opencode", session: "ses_2" };
  expect(choose({ PANE: "1" }, ["sh", "pane"], agent)).toBe("opencode ses_2");
  expect(choose({ PANE: "1" }, ["sh", "tmux"], agent)).toBe("nobody");
  expect(choose({ PANE: "1" }, ["sh", "pane"], { harness: "amp" })).toBe("nobody");
});

test("a process's ancestors start with its parent", async () => {
  expect((await ancestors(process.pid))[0]).toMatchObject({
    pid: process.ppid,
    program: expect.stringContaining("node"),
  });
});

test("macOS's process list is read with spaces in paths", () => {
  const path = "/Users/Jo Smith/.opencode/bin/opencode";
  expect(parsePs(`  12     1    12    -1 ${path}\n`, `  12 ${path} serve --service\n`)).toMatchObject([
    { pid: 12, parent: 1, group: 12, foreground: -1, program: "opencode", commandLine: `${path} serve --service` },
  ]);
});
