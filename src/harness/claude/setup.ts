import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { campaignCommand, type HarnessSetup, ok, type ProjectFiles, readSettings, warn } from "../setup.ts";
import { HOOK_ENTRY, HOOK_EVENTS, HOOK_MARK } from "./commander-hook.ts";

const SETTINGS = ".claude/settings.json";
const IMPORTS_AGENTS = /^\s*@(\.\.?\/)?AGENTS\.md\s*$/m;

export const claudeSetup: HarnessSetup = {
  title: "Claude Code",
  install: "npm install -g @anthropic-ai/claude-code",
  oldestVersion: "2.1.358",
  skills: ".claude/skills",

  rulesFile(project) {
    const own = ["CLAUDE.md", ".claude/CLAUDE.md"].find((path) => project.has(path));
    if (own) return project.has("AGENTS.md") && IMPORTS_AGENTS.test(project.read(own) ?? "") ? "AGENTS.md" : own;
    return skipsAgentsFile(project) ? "CLAUDE.md" : "AGENTS.md";
  },

  parts: () => [
    ...HOOK_EVENTS.map(
      (event) =>
        ({ kind: "hook", path: SETTINGS, keys: ["hooks", event], value: HOOK_ENTRY, mark: HOOK_MARK }) as const,
    ),
    campaignCommand(".claude/commands"),
  ],

  async checks({ env, project }) {
    const name = "Claude Code runs hooks";
    const decider = [
      join(project.root, ".claude/settings.local.json"),
      join(project.root, SETTINGS),
      join(env.CLAUDE_CONFIG_DIR || join(env.HOME ?? homedir(), ".claude"), "settings.json"),
    ].find((path) => "disableAllHooks" in readSettings(path));
    return decider && readSettings(decider).disableAllHooks === true
      ? [warn(name, `${decider} turns all hooks off, so no wake arrives.`, "Remove disableAllHooks from that file.")]
      : [ok(name, "They are not turned off.")];
  },
};

/** Claude Code passes over AGENTS.md if it finds a file of its own in the checkout or in any folder above. */
function skipsAgentsFile({ root }: ProjectFiles): boolean {
  for (let folder = root; folder !== dirname(folder); folder = dirname(folder)) {
    // The one in the person's home is their global file, which is read as well as AGENTS.md.
    const names = ["CLAUDE.md", "CLAUDE.local.md", ...(folder === homedir() ? [] : [".claude/CLAUDE.md"])];
    if (names.some((name) => existsSync(join(folder, name)))) return true;
  }
  return false;
}
