import fc from "fast-check";
import { expect, test } from "vitest";
import { HOOK_MARK as MARK } from "../../src/harness/claude/commander-hook.ts";
import { addEntry, type Empties, findEntry, removeEntry } from "../../src/scaffold/settings.ts";

const EVENTS = ["SessionStart", "Stop"];
const OURS = { hooks: [{ command: "vx sentinel await", timeout: 5 }] };
const THEIRS = { hooks: [{ command: "make fmt" }] };

const add = (text: string | undefined, empties: Empties) =>
  EVENTS.reduce((now, event) => addEntry(now, ["hooks", event], OURS, empties), text) as string;
const remove = (text: string, empties: Empties) =>
  EVENTS.reduce<string | undefined>((now, event) => removeEntry(now ?? "", ["hooks", event], MARK, empties), text);

const entries = fc.array(fc.constant(THEIRS), { maxLength: 2 });
const optional = { requiredKeys: [] };
const settings = fc.record(
  {
    env: fc.dictionary(fc.string(), fc.string({ unit: "grapheme" }), { maxKeys: 2 }),
    hooks: fc.record({ Stop: entries, PreToolUse: entries, SessionStart: entries }, optional),
    model: fc.jsonValue({ maxDepth: 1 }),
  },
  optional,
);
const saved = fc
  .record({
    value: settings,
    indent: fc.constantFrom(0, 2, 4, "\t"),
    eol: fc.constantFrom("\n", "\r\n"),
    start: fc.constantFrom("", "\ufeff", "\n"),
    end: fc.constantFrom("", "\n", "\n\n"),
    empty: fc.constantFrom("", " ", "\n"),
  })
  .map(({ value, indent, eol, start, end, empty }) => {
    const text = JSON.stringify(value, null, indent).replace(
      /(^|": ?)([[{])([\]}])(?=[,\n}]|$)(?!.*\\)/g,
      (all, a, b, c, at, whole) =>
        /^$|"(hooks|Stop|SessionStart)$/.test(whole.slice(0, at)) ? a + b + empty + c : all,
    );
    return (start + text + end).replaceAll("\n", eol);
  });

test("for any settings file, entries are added beside the person's, and removing them restores every byte", () => {
  const property = fc.property(saved, (text) => {
    const empties = {};
    const before = JSON.parse(text.trim());
    const added = add(text, empties);
    const ours = Object.fromEntries(EVENTS.map((event) => [event, [...(before.hooks?.[event] ?? []), OURS]]));

    expect(JSON.parse(added.trim())).toEqual({ ...before, hooks: { ...before.hooks, ...ours } });
    expect(findEntry(added, ["hooks", "Stop"], MARK)).toEqual(OURS);
    if (text.includes("\r\n")) expect(added).not.toMatch(/(?<!\r)\n/);
    expect(remove(added, empties)).toBe(text);
  });
  fc.assert(property, { seed: 2, numRuns: 1500 });
});

test.each([undefined, "", "\n", "\ufeff"])("a file that is %j comes back as it was", (text) => {
  const empties = {};
  expect(remove(add(text, empties), empties)).toBe(text);
});

test.each([2, 4, "\t"])("entries are indented as the file is (%j)", (indent) => {
  const format = (value: object) => `${JSON.stringify(value, null, indent)}\n`;
  expect(add(format({ hooks: { Stop: [THEIRS] }, model: "opus" }), {})).toBe(
    format({ hooks: { Stop: [THEIRS, OURS], SessionStart: [OURS] }, model: "opus" }),
  );
});

test("what the person added later stays", () => {
  const later = JSON.parse(add(undefined, {}));
  later.hooks.Stop.push(THEIRS);
  later.model = "opus";
  expect(remove(JSON.stringify(later, null, 2), {})).toBe(
    JSON.stringify({ hooks: { Stop: [THEIRS] }, model: "opus" }, null, 2),
  );
});

test("of two equal keys, the one that counts gets the entry", () => {
  expect(JSON.parse(add('{"hooks": {}, "hooks": {"Stop": []}}', {})).hooks.Stop).toEqual([OURS]);
});

test.each([
  ['{\n  "a": 1\n  "b": 2\n}', "line 3, column 3: this is not valid JSON (comma expected)"],
  ['{\r\n  "a": 1,\r\n}', "line 3, column 1: this is not valid JSON (property name expected)"],
  ["{ // mine\n}", "line 1, column 3: this is not valid JSON (invalid comment token)"],
  ["[]", "line 1, column 1: the file should be an object"],
  ['{"hooks": []}', 'line 1, column 11: "hooks" should be an object'],
  ['{"hooks": {"Stop": null}}', 'line 1, column 20: "hooks.Stop" should be a list'],
])("the fault in %j is named by its place", (text, message) => {
  expect(() => add(text, {})).toThrow(message);
});

test("another tool's hook with the same subcommand is not taken for vx's", () => {
  const theirs = JSON.stringify({ hooks: { Stop: [{ hooks: [{ command: "vexillum sentinel await" }] }] } });
  expect(findEntry(theirs, ["hooks", "Stop"], MARK)).toBeUndefined();
});
