import { plain } from "../../base/text.ts";
import type { FileChange } from "../../scaffold/draft.ts";
import { MANIFEST } from "../../scaffold/manifest.ts";
import type { Finding, PartKind } from "../../scaffold/part.ts";
import { paint, type Style, table } from "../output.ts";

/** What `init`, `upgrade` and `uninstall` show, and print under `--json`. */
export interface SetupReport {
  root: string;
  commanders: string[];
  changes: FileChange[];
  /** The state of each part before the command. */
  parts: Finding[];
  /** The commands that vx may run once the checkout is trusted, by configuration key. */
  commands?: Record<string, string>;
  /** The tasks that an uninstall strikes. They hold no work. */
  strikes?: string[];
  notes: string[];
  applied: boolean;
}

const SHOWN_LINES = 20;
const COLOURS: Record<FileChange["action"], Style> = {
  create: "green",
  link: "green",
  update: "yellow",
  remove: "red",
};
const PURPOSES: Record<PartKind, string> = {
  block: "the vx block",
  skill: "skill",
  command: "/campaign",
  hook: "for wakes",
  config: "",
};

export function renderPlan({ changes, parts, commands = {}, strikes = [] }: SetupReport): string {
  const rows = changes
    .toSorted((a, b) => Number(a.action === "create") - Number(b.action === "create") || a.path.localeCompare(b.path))
    .map((change) => [
      paint(COLOURS[change.action], change.action),
      plain(change.path),
      paint("dim", purpose(change, parts)),
    ]);
  const runs = Object.entries(commands).map(([key, command]) => [
    plain(key),
    plain(command).replaceAll("\n", "\n    "),
  ]);
  return paragraphs([
    indent(table([...rows, ...strikes.map((id) => [paint("red", "strike"), id, paint("dim", "holds no work")])])),
    runs.length > 0 && `Trusting this checkout lets vx run:\n${indent(table(runs))}`,
    ...parts.filter(({ state }) => state === "edited").map(renderEdit),
    ...faults(parts).map((fault) => `${paint("red", "Left alone:")} ${plain(fault)}`),
  ]);
}

export function faults(parts: Finding[]): string[] {
  return parts.filter(({ state }) => state === "malformed").map(({ path, detail }) => `${path}: ${detail}`);
}

export function paragraphs(texts: (string | false)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

function purpose(change: FileChange, parts: Finding[]): string {
  if (change.action === "link") return `to ${change.target}, so that one file serves all harnesses`;
  if (change.path === MANIFEST) return "what vx wrote, for upgrade and uninstall";
  return PURPOSES[parts.find(({ path }) => path === change.path)?.kind ?? "config"];
}

function renderEdit({ path, kind, detail }: Finding): string {
  const what = `${kind === "block" ? "the vx block in " : ""}${plain(path)}`;
  if (!detail) return `Kept ${what}, which you have edited.`;
  const lines = plain(detail).split("\n");
  const shown = lines.slice(0, SHOWN_LINES).map((line) => paint(line.startsWith("-") ? "red" : "green", line));
  if (lines.length > SHOWN_LINES) shown.push(`… and ${lines.length - SHOWN_LINES} more lines`);
  return `Kept ${what}, which differs from vx's own. If you do not want yours, delete it.\n${indent(shown.join("\n"))}`;
}

function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}
