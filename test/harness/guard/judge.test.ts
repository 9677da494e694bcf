import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { toAction as claudeAction } from "../../../src/harness/claude/tools.ts";
import { toAction as codexAction } from "../../../src/harness/codex/confinement.ts";
import { judge } from "../../../src/harness/guard/judge.ts";

const root = mkdtempSync(join(tmpdir(), "vx-guard-"));
afterAll(() => rmSync(root, { recursive: true }));
const camp = join(root, "camp");
for (const folder of ["camp/plans", "camp/src", "camp-2", "skill"]) mkdirSync(join(root, folder), { recursive: true });
symlinkSync("../../camp-2", join(camp, "plans/out"));
symlinkSync("../src/new.js", join(camp, "plans/dangling"));
symlinkSync("loop", join(camp, "loop"));

const rules = (written) => Object.entries(written).map(([pattern, decision]) => ({ pattern, decision }));
const policy = {
  read: rules({ "*": "allow", "*.env": "ask" }),
  edit: rules({ "*": "deny", "plans/*": "allow" }),
  shell: rules({ "*": "deny" }),
  web: "ask",
  delegate: "deny",
  search: true,
};
const bounds = { policy, camp, readable: [join(root, "skill")] };

test.each([
  ["Write", { file_path: "plans/a/b.md" }, "allow"],
  ["Write", { file_path: join(camp, "plans/..plan.md") }, "allow"],
  ["Write", { file_path: "plans/../src/a.js" }, "deny"],
  ["Write", { file_path: "plans/out/a.md" }, "deny"],
  ["Write", { file_path: "plans/dangling" }, "deny"],
  ["Write", { file_path: join(root, "skill/a.md") }, "deny"],
  ["Write", { file_path: "loop/a" }, "deny"],
  ["Write", { file_path: 7 }, "deny"],
  ["Read", { file_path: join(root, "skill/a.md") }, "allow"],
  ["Read", { file_path: join(root, "camp-2/a.md") }, "deny"],
  ["Read", { file_path: "~/notes" }, "deny"],
  ["Read", { file_path: "src/.env" }, "ask"],
  ["Read", { file_path: "loop" }, "allow"],
  ["Grep", { pattern: "x" }, "allow"],
  ["Grep", { pattern: "x", path: ".." }, "deny"],
  ["Glob", { pattern: "src/**/*.js" }, "allow"],
  ["Glob", { pattern: "../*" }, "deny"],
  ["Glob", { pattern: "/etc/*" }, "deny"],
  ["WebFetch", { url: "https://example.com" }, "ask"],
  ["Agent", {}, "deny"],
  ["mcp__files__write", {}, "deny"],
])("an architect's %s of %j gets %s", (tool, input, decision) => {
  expect(judge(bounds, claudeAction(camp, tool, input)).decision).toBe(decision);
});

test("no role's file tools rewrite the camp's link to its repository", () => {
  const free = { ...bounds, policy: { ...policy, edit: rules({ "*": "allow" }) } };
  expect([".git", ".gitignore"].map((path) => judge(free, { kind: "edit", paths: [path] }).decision)).toEqual([
    "deny",
    "allow",
  ]);
});

test.each([
  ["rg -n 'a|b' src | head -20", "allow"],
  ["sed -n '1,80p' src/a.js 2>/dev/null", "allow"],
  ["ls ../camp-2", "deny"],
  ["npm test", "deny"],
  ["apply_patch <<'E'\n*** Begin Patch\nE\nnpm test\nE", "deny"],
])("Codex's read-only shell: %j gets %s", (command, decision) => {
  const action = codexAction(bounds, "Bash", { command });
  expect(action ? judge(bounds, action).decision : "allow").toBe(decision);
});
