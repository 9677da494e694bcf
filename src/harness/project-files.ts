import type { BuiltInHarness } from "./registry.ts";

/** The files and folders of a project that each harness reads: rules, settings, skills, hooks and MCP servers. */
const READ_BY: Record<BuiltInHarness, string[]> = {
  claude: ["CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json"],
  opencode: ["AGENTS.md", "opencode.json", "opencode.jsonc", ".opencode", ".agents"],
  codex: ["AGENTS.md", "AGENTS.override.md", ".codex", ".agents"],
  pi: ["AGENTS.md", ".pi", ".agents"],
};

export const HARNESS_FILES = [...new Set(Object.values(READ_BY).flat())];

/** What harnesses and their hooks put in those folders while they run. */
export const HARNESS_STATE = /^\.[^/]+\/(worktrees|sessions|logs?)$|(^|\/)(node_modules|\.git)$|\.(log|lock)$/;

/** Claude Code reads this file from the main checkout, also when it runs in a linked worktree. */
export const MAIN_CHECKOUT_FILE = ".claude/settings.local.json";

/** One person's own settings, which must never be committed, even where no `.gitignore` says so. */
export const PRIVATE_HARNESS_FILES = [".claude/settings.local.json", "CLAUDE.local.md"];
