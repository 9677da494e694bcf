import { campaignCommand, type HarnessSetup } from "../setup.ts";

export const opencodeSetup: HarnessSetup = {
  title: "OpenCode",
  install: "npm install -g @opencode/cli",
  oldestVersion: "1.18.29",
  skills: ".claude/skills",
  // 1.x falls back on CLAUDE.md, but 2.x never reads it.
  rulesFile: () => "AGENTS.md",
  parts: () => [campaignCommand(".opencode/commands")],
  checks: async (input) => (await import("./setup-checks.ts")).checkOpenCode(input),
};
