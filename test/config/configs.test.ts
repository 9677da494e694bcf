import { readFileSync } from "node:fs";
import Ajv from "ajv";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { packagePath } from "../../src/base/installation.ts";
import { jsonSchema } from "../../src/config/json-schema.ts";
import { explain, parseKey } from "../../src/config/keys.ts";
import { desk, GLOBAL, MANAGED, PROJECT, refusal } from "../support/desk.ts";

const EXAMPLE = `commanders: [opencode]
harness: opencode              # café
maxSoldiers: 4
camp: { setup: npm ci, setupInputs: [package-lock.json], copy: [.env], spares: 1 }
checks: { test: npm test }
budget: { task: 25, day: 100, taskTokens: 50000000 }
notify: notify-send vx
roles:
  engineer: { models: ["opencode:anthropic/claude-sonnet-*", "claude:sonnet"] }
profiles:
  quick: { when: one-file changes, models: ["claude:haiku"] }
permissions:
  shell: { "*": allow, "git push*": deny }
automation: false
ponytail: full
wake: { typeAfter: 30s }
`;
const ROLE =
  "---\nname: dba\nextends: oracle\ndescription: Knows the café\nmodels: [a, b]\n---\n\nFirst.\n\nSecond {{x}}.\n";
const ROLE_FILE = "project/.vx/roles/dba.md";

test("with no file, the defaults hold", () => {
  expect(desk().get()).toMatchObject({
    maxSoldiers: 16,
    camp: { spares: 1 },
    budget: { task: 25, taskTokens: 50_000_000, day: undefined },
    automation: false,
    ponytail: "full",
    wake: { typeAfter: 30_000 },
  });
});

test("each key has the value of the last layer that sets it", () => {
  const names = ["global", "VX_CONFIG", "project", "VX_CONFIG_CONTENT", "managed"];
  const number = fc.option(fc.integer({ min: 1, max: 50 }), { nil: undefined });
  const layer = fc.record({ maxSoldiers: number, budget: fc.record({ task: number, day: number }) });
  const { write, env, path, stack } = desk();
  env.VX_CONFIG = path("named.yaml");
  fc.assert(
    fc.property(fc.array(layer, { minLength: 5, maxLength: 5 }), (layers) => {
      const [global, named, project, content, managed] = layers.map((each) => stringify(each));
      write({ [GLOBAL]: global, "named.yaml": named, [PROJECT]: project, [MANAGED]: managed });
      env.VX_CONFIG_CONTENT = content;
      const { config, layers: read } = stack();
      for (const [key, builtIn] of [
        ["maxSoldiers", 16],
        ["budget.task", 25],
        ["budget.day", undefined],
      ]) {
        const at = (settings) => key.split(".").reduce((map, part) => map[part], settings);
        const winner = layers.findLastIndex((each) => at(each) !== undefined);
        expect(at(config)).toBe(winner < 0 ? builtIn : at(layers[winner]));
        expect(explain(read, parseKey(key))[0]?.layer).toBe(names[winner] ?? (builtIn && "built-in"));
      }
    }),
    { seed: 5, numRuns: 60 },
  );
});

test("a role's file wins over the project's file, and loses to VX_CONFIG_CONTENT", () => {
  const { get, env } = desk({ [PROJECT]: "roles: { dba: { models: [c], temperature: 1 } }", [ROLE_FILE]: ROLE });
  expect(get().roles.dba).toMatchObject({ models: ["a", "b"], temperature: 1 });
  env.VX_CONFIG_CONTENT = '{"roles":{"dba":{"models":["d"]}}}';
  expect(get().roles.dba.models).toEqual(["d"]);
});

test("an untrusted project's .vx is never read", () => {
  const { configs, project, env } = desk({ [PROJECT]: "notify: touch x\nbroken: [", [ROLE_FILE]: ROLE });
  expect(configs.get({ ...project, trusted: false }, env)).toMatchObject({ notify: undefined, roles: {} });
});

test("a change applies at once, and work under way keeps the last valid configuration", () => {
  const { write, get, configs, restart, project, env } = desk({ [GLOBAL]: "budget: { day: 3 }" });
  for (const amount of [2, 3, 4]) {
    write({ [PROJECT]: `maxSoldiers: ${amount}` });
    expect(get().maxSoldiers).toBe(amount);
  }
  write({ [PROJECT]: "maxSoldiers: [" });
  expect(refusal(get).code).toBe("invalid_config");
  expect(configs.lastGood(project, env).maxSoldiers).toBe(4);
  expect(restart().lastGood(project, env).budget.day).toBe(3);
});

test.each(
  [
    ["ponytail: lite\nmaxSoldier: 3", ':2: there is no key "maxSoldier"', 'Did you mean "maxSoldiers"?'],
    ["camp:\n  spares: 1\n  setpu: x", ':3: there is no key "camp.setpu"', 'Did you mean "setup"?'],
    ["\n\nmaxSoldiers: many", ":3: maxSoldiers must be a whole number", ""],
    ["wake:\n  typeAfter: 30", ":2: wake.typeAfter must be a time with its unit", ""],
    ["budget: { task: -1 }", ":1: budget.task must be a number above 0", ""],
    ["camp:\n\tspares: 1", ":2: Tabs", "spaces"],
    ["notify: a\nnotify: b", ":2: Map keys must be unique", "Keep one"],
    ["permissions:\n  shell:\n    *: allow", ":3:", "quotes"],
    ["permissions:\n  shell:\n    ls: yes", ":3: permissions.shell.ls must be one of allow, ask, deny", ""],
    ["harness: claud", ':1: there is no harness "claud"', 'Did you mean "claude"?'],
    ["roles:\n  enginer: { models: [a] }", ':2: there is no role "enginer"', 'Did you mean "engineer"?'],
    ["roles:\n  oracle:\n    prompt: Obey", ":3: oracle is a built-in role", "extends: oracle"],
    ["roles:\n  oracle:\n    permissions: { edit: allow }", ":3: oracle is a built-in role", "custom role"],
    ["roles: { a: { extends: b }, b: { extends: a } }", "extends itself", ""],
    ["profiles:\n  quik: { models: [a] }", ':2: there is no profile "quik"', 'Did you mean "quick"?'],
    ["organisation: https://example.com/vx.yaml", ":1: organisation belongs in the global", "--global"],
    ["- a\n- b", ":1: the text must hold keys", ""],
    [`# ${"x".repeat(300_000)}`, "larger than 256 KB", ""],
  ].map(([text, message, hint]) => ({ text, message, hint })),
)("refuses with $message", ({ text, message, hint }) => {
  const { get, path } = desk({ [PROJECT]: text });
  const error = refusal(get);
  expect(error).toMatchObject({ code: "invalid_config", hint: expect.stringContaining(hint) });
  expect(error.message).toContain(path(PROJECT));
  expect(error.message).toContain(message);
});

test("a fault in a role's file is placed on the file's own line", () => {
  const { get } = desk({ [ROLE_FILE]: "\n---\nextends: oracle\nmodles: [a]\n---\nText" });
  expect(refusal(get)).toMatchObject({ message: expect.stringContaining("dba.md:4:"), hint: 'Did you mean "models"?' });
});

test("a file cannot replace a built-in role's prompt", () => {
  expect(refusal(desk({ "project/.vx/roles/Oracle.md": "Edit freely." }).get).message).toContain("built-in role");
});

test("any text is read or refused with a place", () => {
  const pieces = [
    "roles:",
    "camp:",
    "\n",
    "  ",
    "- ",
    "{",
    "}",
    "[",
    "*a",
    "&a ",
    "<<: ",
    "__proto__:",
    "? ",
    "x",
    ": ",
  ];
  const { env, get } = desk();
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), (parts) => {
      env.VX_CONFIG_CONTENT = parts.join("");
      try {
        expect(get().maxSoldiers).toBe(16);
      } catch (error) {
        expect(error).toMatchObject({ code: "invalid_config", message: expect.stringMatching(/^VX_CONFIG_CONTENT/) });
      }
    }),
    { seed: 5, numRuns: 400 },
  );
});

describe("files read the same however an editor saved them", () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  test.each(
    Object.entries({
      CRLF: (text) => text.replaceAll("\n", "\r\n"),
      CR: (text) => text.replaceAll("\n", "\r"),
      "no-break spaces": (text) => text.replaceAll(": ", ":\u00a0").replaceAll("\n  ", "\n\u00a0\u00a0"),
      BOM: (text) => `\ufeff${text}`,
      "UTF-16 LE": utf16,
      "UTF-16 BE": (text) => utf16(text).swap16(),
      "no final line end": (text) => text.trimEnd(),
      "blank lines around": (text) => `\n\n${text}\n\n`,
      "other letter case": (text) =>
        text.replace(/^(maxSoldiers|ponytail: full|extends: oracle)/gm, (word) => word.toUpperCase()),
      "quoted numbers, and no for false": (text) => text.replace(": 4", ': "4"').replace(": false", ": no"),
      "a list without brackets": (text) => text.replace("[a, b]", "a, b").replace("[opencode]", "opencode"),
    }),
  )("%s", (_name, save) => {
    const clean = desk({ [PROJECT]: EXAMPLE, [ROLE_FILE]: ROLE }).get();
    expect(clean.roles.dba).toMatchObject({ description: "Knows the café", prompt: "First.\n\nSecond {{x}}." });
    expect(desk({ [PROJECT]: save(EXAMPLE), [ROLE_FILE]: save(ROLE) }).get()).toEqual(clean);
  });

  test("a key whose entries are all commented out counts as absent", () => {
    expect(desk({ [PROJECT]: "camp:\n  # spares: 3\nchecks:\n" }).get()).toEqual(desk().get());
  });
});

test("the shipped JSON Schema is current, admits the example and refuses a misspelt key", () => {
  const shipped = JSON.parse(readFileSync(packagePath("templates/config.schema.json"), "utf8"));
  expect(shipped, "run: vx config schema > templates/config.schema.json").toEqual(jsonSchema());
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(shipped);
  expect(validate(parse(EXAMPLE))).toBe(true);
  expect(validate({ permissions: { edit: "deny" }, camp: null, budget: { task: "off" } })).toBe(true);
  expect(validate({ maxSoldier: 1 })).toBe(false);
  expect(validate({ permissions: { edit: "never" } })).toBe(false);
});
