import { homedir } from "node:os";
import { join, sep } from "node:path";
import { campaignCommand, type HarnessSetup, hookFile, ok, readSettings, warn } from "../setup.ts";
import { PI_EXTENSION } from "./commander-extension.ts";

const TRUST = "Start `pi` here and trust the folder";

export const piSetup: HarnessSetup = {
  title: "Pi",
  install: "npm install -g @earendil-works/pi-coding-agent@latest",
  oldestVersion: "1.11.0",
  skills: ".agents/skills",
  rulesFile: (project) =>
    ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"].find((path) => project.has(path)) ?? "AGENTS.md",
  parts: () => [hookFile(PI_EXTENSION), campaignCommand(".pi/prompts")],
  advice: `${TRUST}. Only then does it load the skills and ${PI_EXTENSION.path}, which wakes it.`,

  async checks({ env, project }) {
    const name = "Pi trusts the folder";
    const folder = env.PI_CODING_AGENT_DIR || join(env.HOME ?? homedir(), ".pi", "agent");
    const [, nearest] =
      Object.entries(readSettings(join(folder, "trust.json")))
        .filter(([path, decision]) => decision !== null && (project.root + sep).startsWith(join(path, sep)))
        .sort(([a], [b]) => b.length - a.length)[0] ?? [];
    const isTrusted = nearest ?? readSettings(join(folder, "settings.json")).defaultProjectTrust === "always";
    return isTrusted
      ? [ok(name, "It loads the skills and the extension.")]
      : [warn(name, `It does not, so it loads neither the skills nor ${PI_EXTENSION.path}.`, `${TRUST}.`)];
  },
};
