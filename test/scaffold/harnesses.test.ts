import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/base/installation.ts";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode", "opencode1", "claude", "codex", "pi"] });
const skills = readdirSync(packagePath("skills"));

const HEADLESS: [commander: string, program: string, args: string[], listed: (skill: string) => RegExp][] = [
  ["opencode", "opencode", ["run"], (skill) => new RegExp(`<(name|id)>${skill}</`)],
  ["opencode", "opencode1", ["run"], (skill) => new RegExp(`<name>${skill}</name>`)],
  // With newer models the list is in a kind of message that the scripted model does not keep.
  ["claude", "claude", ["--model", "claude-sonnet-4-5", "-p"], (skill) => new RegExp(`\n- ${skill}: `)],
  ["codex", "codex", ["exec"], (skill) => new RegExp(`\n- ${skill}: .*/${skill}/SKILL.md`)],
  ["pi", "pi", ["--approve", "-p"], (skill) => new RegExp(`<name>${skill}</name>`)],
];

describe.each(HEADLESS)("a %s commander, run as %s,", (commander, program, args, listed) => {
  // Where there are both files, each harness keeps the rules that it had.
  const own = commander === "claude" ? "Rules in CLAUDE" : "Rules in AGENTS";
  const layouts: [string, Record<string, string>, string | undefined][] = [
    ["CLAUDE.md only", { "CLAUDE.md": "Rules in CLAUDE\r\n" }, "Rules in CLAUDE"],
    ["AGENTS.md only", { "AGENTS.md": "Rules in AGENTS" }, "Rules in AGENTS"],
    ["both", { "AGENTS.md": "Rules in AGENTS\n", "CLAUDE.md": "Rules in CLAUDE\n" }, own],
    ["neither", {}, undefined],
  ];

  // OpenCode 1.x takes seconds to start, and only the first layout could hide rules from it.
  test.each(program === "opencode1" ? layouts.slice(0, 1) : layouts)(
    "sends the model the block, the skills and the person's rules: %s",
    async (_name, files, rules) => {
      const project = await world.project({ files, init: [commander] });
      const script = world.model.script();

      await project.run(program, [...args, `Hello ${script.marker}`], { input: "" });

      const { system, users } = await script.request();
      const sent = [system, ...users].join("\n");
      expect(sent.split("you are the **commander**")).toHaveLength(2);
      for (const skill of skills) expect(sent).toMatch(listed(skill));
      if (rules) expect(sent).toContain(rules);
    },
  );
});

test.each([
  ["claude", ["-p"]],
  ["pi", ["--approve", "-p"]],
])("/campaign in %s passes the goal on", async (program, args) => {
  const project = await world.project({ init: [program] });
  const script = world.model.script();
  await project.run(program, [...args, `/campaign add search ${script.marker}`], { input: "" });
  expect((await script.request()).latest).toContain(`What they typed: add search ${script.marker}`);
});

test("/campaign in OpenCode passes the goal on", async () => {
  const project = await world.project({ init: ["opencode"] });
  const script = world.model.script();
  const session = await world.opencode.session(project.path);
  await world.opencode.api("POST", `/session/${session.id}/command`, { name: "campaign", text: script.marker });
  expect((await script.request()).latest).toContain(`What they typed: ${script.marker}`);
});
