import { expect, test } from "vitest";
import { parseLayer } from "../../src/config/layer.ts";
import { propose, renderConfig } from "../../src/scaffold/proposal.ts";

const pack = (more: object = {}) =>
  JSON.stringify({ scripts: { test: "vitest run" }, dependencies: { a: "1" }, ...more });

/** What vx reads from the configuration that it proposes. */
function proposed(files: Record<string, string>) {
  const text = renderConfig(["opencode"], propose(new Map(Object.entries(files))));
  const { camp, checks } = parseLayer("project", "config.yaml", text).settings;
  return [camp?.setup, camp?.setupInputs?.join(" "), checks];
}

test.each([
  ["no tool", {}, [undefined, undefined, undefined]],
  [
    "npm",
    { "package.json": pack(), "package-lock.json": "" },
    ["npm ci", "package-lock.json package.json", { test: "npm test" }],
  ],
  [
    "npm and no lockfile",
    { "package.json": pack() },
    ["npm install --no-package-lock", "package.json", { test: "npm test" }],
  ],
  [
    "npm and nothing to install",
    { "package.json": `\ufeff${pack({ dependencies: {} })}` },
    [undefined, undefined, { test: "npm test" }],
  ],
  ["a broken package.json", { "package.json": "{" }, [undefined, undefined, undefined]],
  [
    "pnpm",
    { "package.json": pack(), "pnpm-lock.yaml": "" },
    ["pnpm install --frozen-lockfile", "pnpm-lock.yaml package.json", { test: "pnpm run test" }],
  ],
  [
    "yarn 1",
    { "package.json": pack(), "yarn.lock": "" },
    ["yarn install --frozen-lockfile", "yarn.lock package.json", { test: "yarn run test" }],
  ],
  [
    "yarn 4 and a stray npm lockfile",
    { "package.json": pack({ packageManager: "yarn@4.1.0" }), "yarn.lock": "", "package-lock.json": "" },
    ["yarn install --immutable", "yarn.lock package.json", { test: "yarn run test" }],
  ],
  [
    "bun",
    { "package.json": pack(), "bun.lock": "" },
    ["bun install --frozen-lockfile", "bun.lock package.json", { test: "bun run test" }],
  ],
  [
    "uv",
    { "uv.lock": "", "pyproject.toml": '[dependency-groups]\r\ndev = ["pytest>=8", "ruff"]' },
    ["uv sync --locked", "uv.lock pyproject.toml", { lint: "uv run ruff check", test: "uv run pytest" }],
  ],
  ["cargo", { "Cargo.toml": "", "Cargo.lock": "" }, ["cargo fetch --locked", "Cargo.lock", { test: "cargo test" }]],
  ["go", { "go.mod": "" }, ["go mod download", "go.mod", { lint: "go vet ./...", test: "go test ./..." }]],
  [
    "make",
    { Makefile: "test := 1\r\n.PHONY: test\r\nall check: a\r\n\t./t\r\n" },
    [undefined, undefined, { test: "make check" }],
  ],
  [
    "go and make",
    { "go.mod": "", Makefile: "test:\n\tgo test -race ./...\n" },
    ["go mod download", "go.mod", { lint: "go vet ./...", test: "make test" }],
  ],
  [
    "two languages",
    { "package.json": pack(), "package-lock.json": "", "Cargo.toml": "", "Cargo.lock": "" },
    [
      "npm ci && cargo fetch --locked",
      "package-lock.json package.json Cargo.lock",
      { test: "npm test", "test-cargo": "cargo test" },
    ],
  ],
])("a project with %s", (_name, files, expected) => {
  expect(proposed(files as Record<string, string>)).toEqual(expected);
});

test.each([
  ['echo "Error: no test specified" && exit 1', false],
  ["jest --watchAll", false],
  ["eslint --fix .", false],
  ["jest --watchAll=false", true],
])("the script %j is a check: %s", (script, isCheck) => {
  const files = new Map([["package.json", pack({ scripts: { test: script } })]]);
  expect("test" in propose(files).checks).toBe(isCheck);
});
