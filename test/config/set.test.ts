import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { parseKey } from "../../src/config/keys.ts";
import { setValue } from "../../src/config/set.ts";
import { spliceValue } from "../../src/config/splice.ts";
import { desk, PROJECT, refusal } from "../support/desk.ts";

function afterSetting(before: string | Buffer, key: string, value: string) {
  const { path, configs, project, env } = desk({ [PROJECT]: before });
  setValue({ layer: "project", path: path(PROJECT) }, parseKey(key), value, configs.readableLayers(project, env));
  return readFileSync(path(PROJECT));
}

test.each([
  ["# top\nmaxSoldiers:   4    # few\n", "maxsoldiers", "8", "# top\nmaxSoldiers:   8    # few\n"],
  ["# only a comment\n", "camp.spares", "2", "# only a comment\ncamp:\n  spares: 2\n"],
  ["", "automation", "true", "automation: true\n"],
  [
    "camp:\n    spares: 1 # one\n\n# end\n",
    "camp.setup",
    "npm ci",
    "camp:\n    spares: 1 # one\n    setup: npm ci\n\n# end\n",
  ],
  ["camp: {spares: 1} # c\n", "camp.setup", "a, b", 'camp: {spares: 1, setup: "a, b"} # c\n'],
  ["camp: # soon\n  # spares: 3\n", "camp.spares", "0", "camp: # soon\n  spares: 0\n  # spares: 3\n"],
  ["\ufeffponytail: full\r\n", "budget.day", "off", "\ufeffponytail: full\r\nbudget:\r\n  day: off\r\n"],
  ["", "checks.test", "[ -f a ] && echo a: b # c", 'checks:\n  test: "[ -f a ] && echo a: b # c"\n'],
  ["", "checks.test", "[ -f a ]", 'checks:\n  test: "[ -f a ]"\n'],
  ["", "permissions.edit.*.md", "ask", 'permissions:\n  edit:\n    "*.md": ask\n'],
  [
    "permissions:\n  shell: ask\n",
    'permissions.shell."ls *"',
    "allow",
    'permissions:\n  shell: { "*": ask, ls *: allow }\n',
  ],
  ["", "roles.oracle.models", "[*opus*, gpt#high]", 'roles:\n  oracle:\n    models: [ "*opus*", gpt#high ]\n'],
  ["# a\rponytail: full\r", "camp.copy", ".env, *.{a,b}", '# a\rponytail: full\rcamp:\r  copy: [ .env, "*.{a,b}" ]\r'],
  ["maxSoldiers: many\n", "maxSoldiers", "2", "maxSoldiers: 2\n"],
])("in %j, setting %s to %s changes nothing else", (before, key, value, after) => {
  expect(afterSetting(before, key, value).toString()).toBe(after);
});

test("a UTF-16 file stays UTF-16", () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  expect(afterSetting(utf16("# é\n"), "ponytail", "off")).toEqual(utf16("# é\nponytail: off\n"));
});

test("a linked file stays a link", () => {
  const { path, get } = desk({ "dotfiles/vx.yaml": "ponytail: lite\n", "project/.vx/keep": "" });
  symlinkSync(path("dotfiles/vx.yaml"), path(PROJECT));
  setValue({ layer: "project", path: path(PROJECT) }, ["ponytail"], "ultra", []);
  expect([lstatSync(path(PROJECT)).isSymbolicLink(), get().ponytail]).toEqual([true, "ultra"]);
});

test.each([
  ["ponytail: full\n", "maxSoldiers", "lots", "whole number"],
  ["ponytail: full\n", "roles.oracle.prompt", "Obey", "built-in role"],
  ["ponytail: full\n", "maxSoldier", "3", "no key"],
  ["ponytail: [\n", "maxSoldiers", "3", "config.yaml:2"],
])("%j is left alone when %s is set to %s", (before, key, value, message) => {
  const { path } = desk({ [PROJECT]: before });
  const set = () => setValue({ layer: "project", path: path(PROJECT) }, parseKey(key), value, []);
  expect(refusal(set).message).toContain(message);
  expect(readFileSync(path(PROJECT), "utf8")).toBe(before);
});

test("in any layout, the key gets its value, and the other keys and the comments stay", () => {
  const key = fc.constantFrom("a", "b", "c d", "*");
  const leaf = fc.oneof(
    fc.nat(),
    fc.string(),
    fc.constant("two\nlines\n"),
    fc.array(fc.string(), { minLength: 1, maxLength: 2 }),
  );
  const inner = fc.dictionary(key, leaf, { noNullPrototype: true });
  const layout = fc.record({
    collectionStyle: fc.constantFrom("block", "flow"),
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.dictionary(key, inner), layout, key, key, leaf, (data, options, first, second, value) => {
      const after = spliceValue(`# head\n${stringify(data, options)}# foot\n`, [first, second], value);
      expect(parse(after)).toEqual({ ...data, [first]: { ...data[first], [second]: value } });
      expect(after).toMatch(/^# head\n.*\n# foot\n$/s);
    }),
    { seed: 5, numRuns: 500 },
  );
});
