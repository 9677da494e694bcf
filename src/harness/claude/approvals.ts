// Claude Code has no flag or setting for two of the person's approvals: trust in a folder, and imports in `CLAUDE.md`
// from outside it. They count only in `.claude.json`, so this is the one place where vx writes a harness's own file.
import { mkdirSync, readFileSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { readSettings } from "../setup.ts";
import type { ClaudeProject } from "./project.ts";

const stateSchema = z.looseObject({ projects: z.record(z.string(), z.looseObject({})) });

/**
 * Records the checkout's approvals for the camp, if this session needs them, and takes back those that the checkout no
 * longer has. Most soldiers need none, and then nothing is written.
 */
export function shareApprovals(project: ClaudeProject, { isInteractive }: { isInteractive: boolean }): void {
  const { stateFile, checkout, camp } = project;
  // Without its UI, Claude Code lacks trust only for `allow` rules, which go by `--settings`, and for a `headersHelper`.
  const needsTrust = isInteractive || camp.hasTrustDialogAccepted || hasHeadersHelper(project);
  const isTrusted = checkout.hasTrustDialogAccepted && needsTrust;
  const mayImport = checkout.hasClaudeMdExternalIncludesApproved;
  if (isTrusted === camp.hasTrustDialogAccepted && mayImport === camp.hasClaudeMdExternalIncludesApproved) return;
  try {
    updateEntry(stateFile, camp.path, {
      hasTrustDialogAccepted: isTrusted,
      hasClaudeMdExternalIncludesApproved: mayImport,
    });
  } catch {
    // The file is locked or read-only. The session starts without the change, and the next one tries again.
  }
}

function hasHeadersHelper({ checkout, camp }: ClaudeProject): boolean {
  return JSON.stringify([checkout.mcpServers, readSettings(join(camp.path, ".mcp.json"))]).includes('"headersHelper"');
}

/** Holds the lock that Claude Code takes for the file, which is a folder beside it. */
function updateEntry(file: string, path: string, changes: object): void {
  const lock = `${file}.lock`;
  mkdirSync(lock);
  try {
    const state = stateSchema.parse(JSON.parse(readFileSync(file, "utf8")));
    state.projects[path] = { ...state.projects[path], ...changes };
    writeFileAtomic.sync(file, JSON.stringify(state, null, 2));
  } finally {
    rmdirSync(lock);
  }
}
