import fc from "fast-check";
import { expect, test } from "vitest";
import { decide, deniesAll } from "../../src/harness/rules.ts";
import { renderInstructions } from "../../src/roster/instructions.ts";
import { buildPolicy, roleLimits } from "../../src/roster/permissions.ts";
import { findRole } from "../../src/roster/roles.ts";
import { findSkills, listSkills } from "../../src/roster/skills.ts";
import { desk, MANAGED, PROJECT, refusal } from "../support/desk.ts";

const READ_ONLY = ["oracle", "librarian", "explorer", "looker", "analyst", "critic", "specialist", "reviewer"];

function policyOf(name: string, stack, { kind, editOnly } = {}) {
  const role = findRole(name, stack);
  return buildPolicy(stack.layers, roleLimits(role, kind ?? role.kind, editOnly), role.search);
}

function instructions(role: string, model: string, stack, more = {}) {
  const assignment = { role, profile: null, policy: policyOf(role, stack), skills: [], choice: { model }, ...more };
  return renderInstructions(assignment, stack);
}

test("no configuration lets a read-only role write, or the architect leave its paths", () => {
  const rules = fc.dictionary(
    fc.constantFrom("*", "src/*", "*.ts", "src/a.ts", "ls*"),
    fc.constantFrom("allow", "ask", "deny"),
  );
  const layer = fc.record({ permissions: fc.record({ edit: rules, shell: rules, delegate: fc.constant("allow") }) });
  const { write, stack } = desk();
  fc.assert(
    fc.property(layer, layer, (project, managed) => {
      write({ [PROJECT]: JSON.stringify(project), [MANAGED]: JSON.stringify(managed) });
      const now = stack();
      for (const policy of [
        ...READ_ONLY.map((name) => policyOf(name, now)),
        policyOf("engineer", now, { kind: "scout" }),
      ]) {
        expect([deniesAll(policy.edit), deniesAll(policy.shell), policy.delegate]).toEqual([true, true, "deny"]);
      }
      expect(decide(policyOf("architect", now).edit, "src/a.ts")).toBe("deny");
      expect(deniesAll(policyOf("auditor", now).edit)).toBe(true);
    }),
    { seed: 5, numRuns: 60 },
  );
});

test("each built-in role may do what it says", () => {
  const stack = desk({ [PROJECT]: 'permissions: { read: { "**/.env": deny }, shell: { "rm *": ask } }' }).stack();
  const [engineer, architect, auditor] = ["engineer", "architect", "auditor"].map((name) => policyOf(name, stack));
  for (const { shell } of [engineer, auditor]) {
    expect(["npm test", "rm x", "git push"].map((command) => decide(shell, command))).toEqual(["allow", "ask", "deny"]);
  }
  const paths = [".vx/plans/a/plan.md", ".vx/todo/a.md", ".vx/config.yaml"];
  expect(paths.map((path) => decide(architect.edit, path))).toEqual(["allow", "allow", "deny"]);
  const held = policyOf("architect", stack, { editOnly: [".vx/todo/a.md"] });
  expect(paths.map((path) => decide(held.edit, path))).toEqual(["deny", "allow", "deny"]);
  expect(READ_ONLY.filter((name) => policyOf(name, stack).web === "allow")).toEqual(["librarian"]);
  expect(READ_ONLY.filter((name) => !policyOf(name, stack).search)).toEqual(["looker"]);
  expect(decide(policyOf("oracle", stack).read, ".env")).toBe("deny");
});

test("neither a more specific rule nor a custom role gets round a managed one", () => {
  const stack = desk({
    [MANAGED]: 'permissions: { shell: { "curl*": deny }, web: ask }',
    [PROJECT]: 'permissions: { shell: { "curl -s*": allow, "* --version": allow }, web: allow }',
    "project/.vx/roles/free.md":
      '---\npermissions: { shell: { "curl*": allow, "git push*": allow }, web: allow }\n---\nGo.',
  }).stack();
  for (const policy of [policyOf("engineer", stack), policyOf("free", stack)]) {
    expect([decide(policy.shell, "curl -s x"), decide(policy.shell, "curl --version"), policy.web]).toEqual([
      "deny",
      "deny",
      "ask",
    ]);
  }
  expect(decide(policyOf("free", stack).shell, "git push")).toBe("allow");
});

test("a custom role starts from the one that it extends", () => {
  const stack = desk({
    [PROJECT]: "roles: { oracle: { models: [mine] } }",
    "home/.config/vx/roles/DBA.md":
      '---\nextends: oracle\npermissions: { shell: { "git log*": allow } }\n---\nMind <b>{{locks}}</b>.',
  }).stack();
  expect(findRole("dba", stack)).toMatchObject({
    kind: "scout",
    custom: true,
    temperature: 0.1,
    own: { models: ["mine"] },
  });
  const { shell } = policyOf("dba", stack);
  expect([decide(shell, "git log -1"), decide(shell, "ls")]).toEqual(["allow", "deny"]);
  expect(instructions("dba", "m", stack)).toMatch(/one recommendation.*Mind <b>\{\{locks\}\}<\/b>\./s);
  expect(refusal(() => findRole("orcle", stack)).hint).toContain('Did you mean "oracle"?');
});

test("the wording follows the model's family", () => {
  const stack = desk().stack();
  const { wording } = findRole("engineer", stack);
  const found = (model) =>
    Object.keys(wording).filter((family) => instructions("engineer", model, stack).includes(wording[family]));
  expect(["sonnet", "openai/gpt-5.2", "google/gemini-3-pro", "mock/m1"].map(found)).toEqual([
    ["claude"],
    ["gpt"],
    ["gemini"],
    [],
  ]);
});

test("each ponytail level has its own text, and off has none", () => {
  const at = (level) => instructions("engineer", "m", desk({ [PROJECT]: `ponytail: ${level}` }).stack());
  expect(at("off")).not.toMatch(/ponytail/i);
  expect(at("lite")).toContain("shorter way");
  expect(at("full")).not.toMatch(/shorter way|request itself/);
  expect(at("ultra")).toMatch(/request itself.*Never trim validation/s);
});

test("a skill's text is loaded, the project's before the person's", () => {
  const { project, env, stack } = desk({
    "project/.claude/skills/sql/SKILL.md": "---\r\nname: sql\r\n---\r\nOurs.",
    "home/.agents/skills/sql/SKILL.md": "Mine.",
    "home/.agents/skills/css/SKILL.md": "Styles.",
  });
  expect(listSkills(project.root, env).map(({ name }) => name)).toEqual(["sql", "css"]);
  const text = instructions("engineer", "m", stack(), { skills: findSkills(["SQL", "sql"], project.root, env) });
  expect(text.match(/Ours\.|Mine\.|name: sql/g)).toEqual(["Ours."]);
  expect(text).not.toContain(project.root);
  expect(refusal(() => findSkills(["sqll"], project.root, env)).hint).toBe('Did you mean "sql"?');
});
