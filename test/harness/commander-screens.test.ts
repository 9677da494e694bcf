import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readScreen as readClaude } from "../../src/harness/claude/commander.ts";
import { readScreen as readOpenCode } from "../../src/harness/opencode/commander-screen.ts";

const EDGE = `  ╹${"▀".repeat(60)}`;
const FOOTER = "  /repo:main        2.2K (1%)  ctrl+p commands";

function openCode({
  above = ["     ok then"],
  editor = [""],
  mode = "Build · m1 mock",
  footer = FOOTER,
  side = "",
  edge = EDGE,
}) {
  const box = ["", ...editor, "", mode].map((line) => `  ┃  ${line}`.padEnd(EDGE.length + 2) + side);
  return [...above, "", ...box, edge, footer, ""];
}

describe("OpenCode's screen", () => {
  test.each([
    ["an empty editor", {}, { kind: "idle", editor: "" }],
    ["a sidebar beside an empty editor", { side: "3% used" }, { kind: "idle", editor: "" }],
    ["a shell beside it", { side: "me@host:~$" }, { kind: "dialog" }],
    ["a transparent theme", { edge: "" }, { kind: "idle", editor: "" }],
    ["a draft in a transparent theme", { edge: "", editor: ["one"] }, { kind: "idle", editor: "one" }],
    ["a narrow pane", { footer: "  /repo:main" }, { kind: "idle", editor: "" }],
    ["a draft", { editor: ["one", "", "two"] }, { kind: "idle", editor: "one\n\ntwo" }],
    ["a collapsed paste", { editor: ["[Pasted ~4 lines] "] }, { kind: "idle", editor: "[pasted 4]" }],
    ["a turn", { footer: "   ■■■■■■⬝⬝ esc interrupt   ctrl+p commands" }, { kind: "working", editor: "" }],
    ["a turn that was told to stop", { footer: "  esc again to interrupt" }, { kind: "working", editor: "" }],
    [
      "a conversation that speaks of keys",
      { above: ["     esc interrupt, Permission required"] },
      { kind: "idle", editor: "" },
    ],
    ["shell mode", { mode: "Shell", footer: "  /repo:main     esc exit shell mode" }, { kind: "dialog" }],
    ["the command palette", { above: ["  ┃  (no output)     Commands                esc"] }, { kind: "dialog" }],
  ])("%s", (_, screen, state) => {
    expect(readOpenCode({ lines: openCode(screen) })).toEqual(state);
  });

  test("a permission ask, a shell and a cursor outside the editor are not typed into", () => {
    const ask = ["  ┃", "  ┃  △ Permission required", "  ┃   Allow once   Always allow   Reject", "  ┃"];
    expect(readOpenCode({ lines: ask })).toEqual({ kind: "dialog" });
    expect(readOpenCode({ lines: [...openCode({}), ...ask] })).toEqual({ kind: "dialog" });
    expect(readOpenCode({ lines: ["$ "] })).toEqual({ kind: "dialog" });
    expect(readOpenCode({ lines: openCode({}), cursorLine: 0 })).toEqual({ kind: "dialog" });
  });

  test("no draft reads as an empty editor, whatever the conversation above it shows", () => {
    const line = fc
      .array(fc.constantFrom("┃", "╹▀▀", " ", "  ", "a", "·", "esc", "語"), { maxLength: 8 })
      .map((parts) => parts.join(""));
    const draft = fc.array(line, { minLength: 1, maxLength: 4 }).filter((lines) => lines.join("").trim() !== "");
    fc.assert(
      fc.property(fc.array(line), draft, (above, editor) => {
        expect(readOpenCode({ lines: openCode({ above, editor }) })).not.toMatchObject({ editor: "" });
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("Claude Code's screen", () => {
  const rule = "─".repeat(40);
  test.each([
    [["❯ "], "? for shortcuts", { kind: "idle", editor: "" }],
    [["❯ one", "  two"], "", { kind: "idle", editor: "one\n  two" }],
    [["❯ [Pasted text #1 +3 lines]"], "", { kind: "idle", editor: "[pasted 4]" }],
    [["❯ "], "esc to interrupt", { kind: "working", editor: "" }],
    [["! "], "! for shell mode", { kind: "dialog" }],
    [["❯ 1. Yes", "  2. No"], "Esc to cancel", { kind: "dialog" }],
  ])("%j above %j", (box, footer, state) => {
    expect(readClaude({ lines: ["❯ an earlier prompt", rule, ...box, rule, footer] })).toEqual(state);
  });
});
