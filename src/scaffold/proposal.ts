import { stringify } from "yaml";
import { z } from "zod";
import { renderTemplate } from "../base/template.ts";

/** The set-up of a camp and the checks that suit a project. */
export interface Proposal {
  setup: string[];
  setupInputs: string[];
  checks: Record<string, string>;
}

/** The files at a project's root that a camp will have too, by name. */
export type RootFiles = ReadonlyMap<string, string>;

const LOCKFILES = {
  pnpm: ["pnpm-lock.yaml"],
  yarn: ["yarn.lock"],
  bun: ["bun.lock", "bun.lockb"],
  npm: ["package-lock.json", "npm-shrinkwrap.json"],
};
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

/** A proposal depends on the contents of `READ_FILES`, and only on the existence of `NOTED_FILES`. */
export const READ_FILES = ["package.json", "pyproject.toml", ...MAKEFILES];
export const NOTED_FILES = [
  ...Object.values(LOCKFILES).flat(),
  ...[".yarnrc.yml", "uv.lock", "Cargo.toml", "Cargo.lock", "go.mod", "go.sum"],
];

const names = z.record(z.string(), z.unknown()).catch({});
const packageSchema = z.object({
  packageManager: z.string().catch(""),
  scripts: z.record(z.string(), z.string()).catch({}),
  dependencies: names,
  devDependencies: names,
  workspaces: z.unknown().optional(),
});

export function propose(files: RootFiles): Proposal {
  const proposal: Proposal = { setup: [], setupInputs: [], checks: {} };
  for (const [tool, detect] of Object.entries({ node, uv, cargo, go })) {
    const { setup = [], setupInputs = [], checks = {} } = detect(files) ?? {};
    proposal.setup.push(...setup);
    if (setup.length > 0) proposal.setupInputs.push(...setupInputs.filter((name) => files.has(name)));
    for (const [name, command] of Object.entries(checks)) {
      proposal.checks[name in proposal.checks ? `${name}-${tool}` : name] = command;
    }
  }
  // A Makefile's targets wrap a language's own commands, with the flags that the project wants.
  Object.assign(proposal.checks, makeChecks(files));
  return proposal;
}

export function renderConfig(commanders: string[], { setup, setupInputs, checks }: Proposal): string {
  const yaml = (value: unknown) => stringify(value, { lineWidth: 0 }).trim();
  const view = {
    commanders: commanders.join(", "),
    setup: setup.length > 0 && yaml(setup.join(" && ")),
    setupInputs: setupInputs.join(", "),
    checks: Object.keys(checks).length > 0 && yaml({ checks }),
  };
  return `${renderTemplate("scaffold/config", view)}\n`;
}

function node(files: RootFiles): Proposal | undefined {
  const manifest = parsePackage(files.get("package.json"));
  if (!manifest) return undefined;
  const managers = Object.keys(LOCKFILES) as (keyof typeof LOCKFILES)[];
  const manager =
    managers.find((name) => manifest.packageManager.startsWith(`${name}@`)) ??
    managers.find((name) => LOCKFILES[name].some((file) => files.has(file))) ??
    "npm";
  const isBerry = files.has(".yarnrc.yml") || /^yarn@(?!1\.)/.test(manifest.packageManager);
  // Set-up must leave the camp clean, so it neither changes a lockfile nor makes one.
  const [locked, unlocked] = {
    npm: ["npm ci", "npm install --no-package-lock"],
    pnpm: ["pnpm install --frozen-lockfile", "pnpm install --no-lockfile"],
    yarn: isBerry ? ["yarn install --immutable"] : ["yarn install --frozen-lockfile", "yarn install --no-lockfile"],
    bun: ["bun install --frozen-lockfile", "bun install --no-save"],
  }[manager];
  const hasDependencies =
    manifest.workspaces || Object.keys({ ...manifest.dependencies, ...manifest.devDependencies })[0];
  const setup = LOCKFILES[manager].some((file) => files.has(file)) ? locked : hasDependencies ? unlocked : undefined;
  const checks = ["lint", "typecheck", "type-check", "test"]
    .filter((name) => isCheck(manifest.scripts[name]))
    .map((name) => [name, manager === "npm" && name === "test" ? "npm test" : `${manager} run ${name}`]);
  return {
    setup: setup ? [setup] : [],
    setupInputs: [...LOCKFILES[manager], "package.json"],
    checks: Object.fromEntries(checks),
  };
}

function parsePackage(text: string | undefined): z.infer<typeof packageSchema> | undefined {
  try {
    return packageSchema.parse(JSON.parse(text?.trim() ?? ""));
  } catch {
    // Without a readable package.json there is nothing to propose.
    return undefined;
  }
}

/** A check must end by itself, be able to pass, and change no file. */
function isCheck(script: string | undefined): boolean {
  return Boolean(script) && !/no test specified|--(watch(All)?|fix|write)(?![\w=-])/.test(script ?? "");
}

function uv(files: RootFiles): Proposal | undefined {
  if (!files.has("uv.lock")) return undefined;
  const project = files.get("pyproject.toml") ?? "";
  const needs = (tool: string) => new RegExp(`["']${tool}\\s*["'<>=~[;]`).test(project);
  return {
    setup: ["uv sync --locked"],
    setupInputs: ["uv.lock", "pyproject.toml"],
    checks: {
      ...(needs("ruff") && { lint: "uv run ruff check" }),
      ...(needs("pytest") && { test: "uv run pytest" }),
    },
  };
}

function cargo(files: RootFiles): Proposal | undefined {
  if (!files.has("Cargo.toml")) return undefined;
  const setup = files.has("Cargo.lock") ? ["cargo fetch --locked"] : [];
  return { setup, setupInputs: ["Cargo.lock"], checks: { test: "cargo test" } };
}

function go(files: RootFiles): Proposal | undefined {
  if (!files.has("go.mod")) return undefined;
  const checks = { lint: "go vet ./...", test: "go test ./..." };
  return { setup: ["go mod download"], setupInputs: ["go.mod", "go.sum"], checks };
}

function makeChecks(files: RootFiles): Record<string, string> {
  const makefile = MAKEFILES.map((name) => files.get(name)).find(Boolean) ?? "";
  const has = (target: string) =>
    new RegExp(`^\ufeff?(?:[\\w.-]+ +)*${target}(?: +[\\w.-]+)* *::?(?![:=])`, "m").test(makefile);
  const test = ["test", "check"].find(has);
  return { ...(has("lint") && { lint: "make lint" }), ...(test && { test: `make ${test}` }) };
}
