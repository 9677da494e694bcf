import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { findCheckout } from "../../git/repository.ts";
import { unlessMissing } from "../../store/files.ts";
import { type Check, type HarnessSetup, hookFile, ok, type ProjectFiles, warn } from "../setup.ts";
import { CODEX_RULES } from "./commander-rules.ts";

const RULES_LIMIT = 32 * 1024;
const TRUST = "Start `codex` here and trust the folder";

export const codexSetup: HarnessSetup = {
  title: "Codex",
  install: "npm install -g @openai/codex",
  oldestVersion: "0.177.0",
  skills: ".agents/skills",
  rulesFile: (project) => (project.has("AGENTS.override.md") ? "AGENTS.override.md" : "AGENTS.md"),
  parts: () => [hookFile(CODEX_RULES)],
  advice: `${TRUST}. Only then does it load ${CODEX_RULES.path}, which lets vx out of its sandbox.`,

  async checks({ env, project }) {
    const file = join(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"), "config.toml");
    const config = unlessMissing(() => readFileSync(file, "utf8")) ?? "";
    return [trust(config, project), ...length(config, project)];
  },
};

function trust(config: string, { root }: ProjectFiles): Check {
  const name = "Codex trusts the folder";
  // Trust is recorded for the main repository, also when the checkout is a worktree of it.
  const isTrusted = [root, dirname(findCheckout(root)?.commonDir ?? root)]
    .flatMap((folder) => [JSON.stringify(folder), `'${folder}'`])
    .some((key) => /^[^[]*?trust_level\s*=\s*["']trusted/.test(config.split(key)[1] ?? ""));
  return isTrusted
    ? ok(name, `It loads ${CODEX_RULES.path}.`)
    : warn(name, `It does not, so it ignores ${CODEX_RULES.path} and its sandbox blocks vx.`, `${TRUST}.`);
}

function length(config: string, project: ProjectFiles): Check[] {
  const path = codexSetup.rulesFile(project);
  const size = Buffer.byteLength(project.read(path)?.match(/^[\s\S]*END VX/)?.[0] ?? "");
  const limit = Number(
    /^\s*project_doc_max_bytes\s*=\s*([\d_]+)/m.exec(config)?.[1]?.replaceAll("_", "") ?? RULES_LIMIT,
  );
  if (size <= limit) return [];
  const detail = `It reads only the first ${limit} bytes of ${path}, and the vx block ends after them.`;
  return [warn("Codex reads far enough", detail, "Move the block up, or raise project_doc_max_bytes in Codex.")];
}
