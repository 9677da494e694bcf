// Claude Code keeps a project's private settings under the path of the main checkout. A camp has another path, so it is
// given them on the command line.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { readSettings } from "../setup.ts";
import type { SoldierSpec } from "../soldier.ts";

/** Where an organisation fixes the list of MCP servers. Claude Code then does not start with `--mcp-config`. */
const MANAGED_SERVERS = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"].map((folder) =>
  join(folder, "managed-mcp.json"),
);
/** The longest name that Claude Code gives a project's folder before it adds a hash. */
const MAX_FOLDER_NAME = 200;

const names = z.array(z.string()).catch([]);
const flag = z.boolean().catch(false);

/** One project in `.claude.json`. */
const entrySchema = z.object({
  hasTrustDialogAccepted: flag,
  hasClaudeMdExternalIncludesApproved: flag,
  mcpServers: z.record(z.string(), z.record(z.string(), z.unknown()).catch({})).catch({}),
  disabledMcpServers: names,
  enabledMcpjsonServers: names,
  disabledMcpjsonServers: names,
});
type Entry = z.infer<typeof entrySchema>;

const allowRulesSchema = z.object({ permissions: z.object({ allow: names }) });

export interface ClaudeProject {
  /** The person's `.claude.json`, and their folder of settings and memories. */
  stateFile: string;
  configFolder: string;
  checkout: Entry & { path: string };
  camp: Entry & { path: string };
}

/** A file that is missing, unreadable or broken counts as empty. */
export function readProject({ camp, checkout }: SoldierSpec, env: Environment): ClaudeProject {
  const home = env.HOME ?? homedir();
  const stateFile = join(env.CLAUDE_CONFIG_DIR || home, ".claude.json");
  const projects = z.record(z.string(), z.unknown()).catch({}).parse(readSettings(stateFile).projects);
  const entry = (path: string): Entry & { path: string } => ({
    ...(entrySchema.safeParse(projects[path]).data ?? entrySchema.parse({})),
    path,
  });
  return {
    stateFile,
    configFolder: env.CLAUDE_CONFIG_DIR || join(home, ".claude"),
    checkout: entry(checkout.mainRoot),
    camp: entry(camp.path),
  };
}

/** For `--settings`, whose lists Claude Code adds to those in its files. */
export function projectSettings({ configFolder, checkout, camp }: ClaudeProject): object {
  const shared = readSettings(join(camp.path, ".claude/settings.json"));
  const others = [join(camp.path, ".claude/settings.local.json"), join(configFolder, "settings.json")].map(
    readSettings,
  );
  const hasOwnMemory = [shared, ...others].some((settings) => "autoMemoryDirectory" in settings);
  // A project's `allow` rules count only in a trusted folder. vx itself decides on all but these tools.
  const allowed = checkout.hasTrustDialogAccepted ? allowRulesSchema.safeParse(shared).data?.permissions.allow : [];
  return {
    permissions: { allow: allowed?.filter((rule) => /^(mcp__|Skill\b)/.test(rule)) ?? [] },
    enabledMcpjsonServers: checkout.enabledMcpjsonServers,
    disabledMcpjsonServers: checkout.disabledMcpjsonServers,
    deniedMcpServers: checkout.disabledMcpServers.map((serverName) => ({ serverName })),
    ...(!hasOwnMemory && { autoMemoryDirectory: join(configFolder, "projects", folderName(checkout.path), "memory") }),
  };
}

/** Passes on the servers of `claude mcp add`. They go by a private file, since their variables and headers hold keys. */
export function localServerFlags({ checkout }: ClaudeProject, file: string): string[] {
  const servers = Object.entries(checkout.mcpServers)
    .filter(([name]) => !checkout.disabledMcpServers.includes(name))
    // Claude Code runs a server's `headersHelper` only for a trusted project.
    .map(([name, server]) => [
      name,
      checkout.hasTrustDialogAccepted ? server : { ...server, headersHelper: undefined },
    ]);
  if (servers.length === 0 || MANAGED_SERVERS.some((path) => existsSync(path))) return [];
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, JSON.stringify({ mcpServers: Object.fromEntries(servers) }), { mode: 0o600 });
  return [`--mcp-config=${file}`];
}

/** The name of a project's folder under `projects`, as Claude Code makes it. */
function folderName(path: string): string {
  const name = path.replace(/[^a-zA-Z0-9]/g, "-");
  if (name.length <= MAX_FOLDER_NAME) return name;
  const hash = path.split("").reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) | 0, 0);
  return `${name.slice(0, MAX_FOLDER_NAME)}-${Math.abs(hash).toString(36)}`;
}
