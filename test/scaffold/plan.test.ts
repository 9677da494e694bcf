import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { HOOK_ENTRY } from "../../src/harness/claude/commander-hook.ts";
import { BUILT_IN_HARNESSES, type BuiltInHarness } from "../../src/harness/registry.ts";
import { withBlock } from "../../src/scaffold/block.ts";
import { fingerprint } from "../../src/scaffold/part.ts";
import { Plan } from "../../src/scaffold/plan.ts";
import { tree } from "./tree.ts";

const ALL = [...BUILT_IN_HARNESSES];
const SKILL = ".claude/skills/vx/SKILL.md";
const SETTINGS = ".claude/settings.json";
type Layout = Record<string, string | Buffer | { link: string } | null>;

/** A checkout inside a folder of its own. Null is an empty folder. */
function checkout(layout: Layout = {}) {
  const outer = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "vx-plan-")));
  onTestFinished(() => fs.rmSync(outer, { recursive: true }));
  const root = join(outer, "my app");
  const write = (files: Layout) => {
    for (const [name, content] of Object.entries(files)) {
      const path = join(root, name);
      fs.mkdirSync(content === null ? path : dirname(path), { recursive: true });
      if (typeof content === "string" || Buffer.isBuffer(content)) fs.writeFileSync(path, content);
      else if (content) fs.symlinkSync(content.link, path);
    }
  };
  write({ ".": null, ...layout });
  const done = (plan: Plan) => {
    plan.apply();
    return plan;
  };
  const read = (name: string) => fs.readFileSync(join(root, name), "utf8");
  return {
    root,
    write,
    read,
    tree: () => tree(outer),
    install: (commanders: BuiltInHarness[] = ALL, config = "maxSoldiers: 3\n") =>
      done(new Plan(root).install(commanders, config)),
    uninstall: () => done(new Plan(root).uninstall()),
    /** Makes it look as if an earlier vx had written a file or an entry. */
    noteWritten(name: string, text: string) {
      const manifest = JSON.parse(read(".vx/installed.json"));
      manifest.written[name] = fingerprint(text);
      write({ ".vx/installed.json": JSON.stringify(manifest) });
    },
  };
}

const having = (plan: Plan, state: string) => plan.findings.filter((finding) => finding.state === state);
const blocks = (plan: Plan) => plan.findings.filter(({ kind }) => kind === "block").map(({ path }) => path);

const LAYOUTS: [string, Layout, string[]][] = [
  ["neither rules file", {}, ["AGENTS.md"]],
  ["AGENTS.md only", { "AGENTS.md": "# Mine" }, ["AGENTS.md"]],
  ["CLAUDE.md only", { "CLAUDE.md": "\ufeff# Mine\r\n" }, ["CLAUDE.md"]],
  ["both", { "AGENTS.md": "a\n", "CLAUDE.md": "c\n" }, ["CLAUDE.md", "AGENTS.md"]],
  ["an import", { "AGENTS.md": "a\n", "CLAUDE.md": "@AGENTS.md\r\n" }, ["AGENTS.md"]],
  ["CLAUDE.md as a link", { "AGENTS.md": "a\n", "CLAUDE.md": { link: "AGENTS.md" } }, ["AGENTS.md"]],
  [
    "links to a third file",
    { "docs/r.md": "r\n", "AGENTS.md": { link: "docs/r.md" }, "CLAUDE.md": { link: "AGENTS.md" } },
    ["docs/r.md"],
  ],
  ["a dangling link", { "CLAUDE.md": { link: "AGENTS.md" } }, ["AGENTS.md"]],
  ["rules under .claude", { ".claude/CLAUDE.md": "c\n" }, [".claude/CLAUDE.md", "AGENTS.md"]],
  ["CLAUDE.local.md", { "AGENTS.md": "a\n", "CLAUDE.local.md": "l\n" }, ["AGENTS.md"]],
  ["an override", { "AGENTS.override.md": "o\n" }, ["AGENTS.md", "AGENTS.override.md"]],
  ["settings in UTF-16", { [SETTINGS]: Buffer.from('\ufeff{"model": "opus"}\r\n', "utf16le") }, ["AGENTS.md"]],
  ["Latin-1", { "AGENTS.md": Buffer.from("caf\xe9\n", "latin1") }, ["AGENTS.md"]],
  ["empty files and folders", { "AGENTS.md": "", [SETTINGS]: "{}", ".agents": null }, ["AGENTS.md"]],
  [
    "one skills folder under two names",
    { ".claude/skills/a/SKILL.md": "a", ".agents/skills": { link: "../.claude/skills" } },
    ["AGENTS.md"],
  ],
  [
    "settings and a configuration",
    { [SETTINGS]: '{\r\n\t"hooks": {"Stop": [ ]}\r\n}', ".vx/config.yaml": "# mine\n" },
    ["AGENTS.md"],
  ],
];

describe.each(LAYOUTS)("a checkout with %s", (_name, layout, pathVariables) => {
  test("gets the block where it is read, is unchanged by a second run, and is restored byte for byte", () => {
    const project = checkout(layout);
    const before = project.tree();

    const plan = project.install();
    expect(blocks(plan)).toEqual(pathVariables);
    expect(having(plan, "malformed")).toEqual([]);
    for (const place of pathVariables) expect(project.read(place).match(/BEGIN VX/g)).toHaveLength(1);
    expect(project.install().draft.changes()).toEqual([]);

    project.uninstall();
    expect(project.tree()).toEqual(before);
  });

  test("is restored too after commanders were added one by one", () => {
    const project = checkout(layout);
    const before = project.tree();
    for (const name of ALL.toReversed()) project.install([name]);
    project.uninstall();
    expect(project.tree()).toEqual(before);
  });
});

test("a new AGENTS.md does not hide the rules in CLAUDE.md, nor a new CLAUDE.md those in AGENTS.md", () => {
  const first = checkout({ "CLAUDE.md": "Use tabs.\n" });
  first.install(["opencode"]);
  expect(first.read("AGENTS.md")).toMatch(/^Use tabs\.\n\n<!-- BEGIN VX/);

  const second = checkout({ "AGENTS.md": "Use tabs.\n", "../CLAUDE.md": "For all my projects.\n" });
  second.install(["claude"]);
  expect(second.read("CLAUDE.md")).toMatch(/^Use tabs\.\n\n<!-- BEGIN VX/);
});

test("OpenCode gets no hook and no plugin, and only Codex and Pi get .agents/skills", () => {
  const paths = (name: BuiltInHarness) =>
    checkout()
      .install([name])
      .draft.changes()
      .map(({ path }) => path);
  expect(paths("opencode").filter((path) => !path.startsWith(".claude/skills/"))).toEqual([
    ".vx/installed.json",
    "AGENTS.md",
    ".opencode/commands/campaign.md",
    ".vx/.gitignore",
    ".vx/config.yaml",
  ]);
  expect(ALL.filter((name) => paths(name).includes(".agents/skills/vx/SKILL.md"))).toEqual(["codex", "pi"]);
});

test("the person's configuration is never replaced, and stays after an uninstall", () => {
  const project = checkout();
  project.install();
  project.write({ ".vx/config.yaml": "maxSoldiers: 4\n" });
  project.install(ALL, "maxSoldiers: 5\n");
  project.uninstall();
  expect(fs.readdirSync(project.root, { recursive: true })).toEqual([".vx", ".vx/config.yaml"]);
  expect(project.read(".vx/config.yaml")).toBe("maxSoldiers: 4\n");
});

test("what an earlier vx wrote is refreshed, and what it no longer ships is removed", () => {
  const fresh = checkout();
  fresh.install();
  const project = checkout({ "AGENTS.md": withBlock(undefined, "Old.") });
  project.install();
  const oldHook = { hooks: [{ command: "vx sentinel await" }] };
  project.write({
    [SKILL]: "old\n",
    ".claude/skills/vx/gone.md": "gone\n",
    [SETTINGS]: JSON.stringify({ hooks: { Stop: [oldHook] } }, null, 2),
  });
  project.noteWritten(SKILL, "old\n");
  project.noteWritten(".claude/skills/vx/gone.md", "gone\n");
  project.noteWritten(`${SETTINGS}#hooks.Stop`, JSON.stringify(oldHook, null, 1));

  project.install([]);

  for (const path of ["AGENTS.md", SKILL]) expect(project.read(path)).toBe(fresh.read(path));
  expect(JSON.parse(project.read(SETTINGS)).hooks.Stop).toEqual([HOOK_ENTRY]);
  expect(fs.existsSync(join(project.root, ".claude/skills/vx/gone.md"))).toBe(false);
});

test("edits to a block, a skill and a hook outlast both an upgrade and an uninstall", () => {
  const project = checkout();
  project.install();
  const edits = {
    "AGENTS.md": project.read("AGENTS.md").replace("## vx", "## vx\nBe brief."),
    [SKILL]: `${project.read(SKILL)}Mine.\n`,
    [SETTINGS]: project.read(SETTINGS).replaceAll("vx has news", "Look!"),
  };
  project.write(edits);

  for (const plan of [project.install(), project.uninstall()]) {
    expect(having(plan, "edited").map(({ path }) => path)).toEqual(Object.keys(edits));
    expect(having(plan, "edited")[0]?.detail).toBe("+Be brief.");
  }
  for (const [path, text] of Object.entries(edits)) expect(project.read(path)).toBe(text);
});

test("a clone with CRLF line ends has nothing to upgrade", () => {
  const project = checkout();
  for (const { path } of project.install().draft.changes()) {
    project.write({ [path]: project.read(path).replaceAll("\n", "\r\n") });
  }
  const plan = project.install();
  expect(plan.draft.changes()).toEqual([]);
  expect(having(plan, "edited")).toEqual([]);
});

test.each<[string, Layout, string, RegExp]>([
  ["broken settings", { [SETTINGS]: '{\n"a": 1,,\n}' }, SETTINGS, /^line 2, column 8: /],
  ["UTF-16", { "AGENTS.md": Buffer.from("\ufeff# Mine\n", "utf16le") }, "AGENTS.md", /save it as UTF-8/],
  ["a folder in a file's place", { "AGENTS.md": null }, "AGENTS.md", /not a file/],
  [
    "a link out of the checkout",
    { "../mine.md": "x\n", "AGENTS.md": { link: "../mine.md" } },
    "AGENTS.md",
    /mine\.md, which is not/,
  ],
  [
    "settings shared with other projects",
    { "../s.json": "{}", [SETTINGS]: { link: "../../s.json" } },
    SETTINGS,
    /s\.json, which is not/,
  ],
  ["a loop of links", { "AGENTS.md": { link: "AGENTS.md" } }, "AGENTS.md", /loop/],
  ["a huge file", { "AGENTS.md": "x".repeat(5_000_000) }, "AGENTS.md", /larger than 4 MB/],
])("%s: the file is left alone and the cause named", (_name, layout, path, detail) => {
  const project = checkout(layout);
  const before = project.tree();
  expect(having(project.install(), "malformed")).toMatchObject([{ path, detail: expect.stringMatching(detail) }]);
  expect(project.tree()).toMatchObject(before);
  project.uninstall();
  expect(project.tree()).toEqual(before);
});

test("a file keeps its mode", () => {
  const project = checkout({ [SETTINGS]: "{}\n" });
  fs.chmodSync(join(project.root, SETTINGS), 0o600);
  project.install();
  expect(fs.statSync(join(project.root, SETTINGS)).mode & 0o777).toBe(0o600);
});

test("a file that is edited while vx waits for an answer is not overwritten", () => {
  const project = checkout({ "AGENTS.md": "a\n" });
  const plan = new Plan(project.root).install(ALL);
  project.write({ "AGENTS.md": "a\nb\n" });
  const before = project.tree();
  expect(() => plan.apply()).toThrow("AGENTS.md changed after vx had read it");
  expect(project.tree()).toEqual(before);
});

test("a run that fails half way can still be undone", () => {
  const project = checkout({ "CLAUDE.md": "c\n" });
  const before = project.tree();
  const plan = new Plan(project.root).install(["opencode"]);
  project.write({ ".opencode": { link: "nowhere/at-all" } });
  expect(() => plan.apply()).toThrow("Could not create .opencode/commands/campaign.md");
  fs.rmSync(join(project.root, ".opencode"));
  project.uninstall();
  expect(project.tree()).toEqual(before);
});

test("a manifest cannot make an uninstall remove a file outside the checkout", () => {
  const project = checkout({ "../notes.md": "mine\n" });
  project.install();
  project.noteWritten("../notes.md", "mine\n");
  project.uninstall();
  expect(project.read("../notes.md")).toBe("mine\n");
});
