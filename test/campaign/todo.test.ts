import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Campaign } from "../../src/campaign/campaign.ts";
import { readPlanFile, TodoWriter } from "../../src/campaign/plan-files.ts";
import { wavesOf } from "../../src/campaign/todo/graph.ts";
import { outline } from "../../src/campaign/todo/outline.ts";
import { parseTodo } from "../../src/campaign/todo/parse.ts";
import { tick } from "../../src/campaign/todo/tick.ts";

const CHECKS = ["npm test -- names", "ls *.txt && test $((2 * 3)) = 6", 'grep -q "a\\.b_c_" <x >/dev/null', "[ -f a ]"];

function read(text: string) {
  const { items, faults } = parseTodo(text);
  expect(faults).toEqual([]);
  return items.map(({ line, ...item }) => item);
}

const faultsOf = (text: string) => parseTodo(text).faults.map(({ line, text }) => `${(line ?? -1) + 1}: ${text}`);
const one = (...lines: string[]) => read(["- [ ] TASK-001: One", ...lines].join("\n"))[0];

const specs = fc
  .array(
    fc.record({ check: fc.constantFrom(...CHECKS), critical: fc.boolean(), quick: fc.boolean(), after: fc.nat(15) }),
    {
      minLength: 1,
      maxLength: 5,
    },
  )
  .map((rolls) =>
    rolls.map(({ check, critical, quick, after }, index) => ({
      id: `TASK-00${index + 1}`,
      title: `Reject *empty* names: part ${index}`,
      details: "",
      after: [1, 2, 3, 4]
        .filter((other) => other <= index && after & (1 << (other - 1)))
        .map((other) => `TASK-00${other}`),
      check,
      critical,
      profile: quick ? "quick" : null,
      claimed: false,
    })),
  );

const styles = fc.record({
  bullet: fc.constantFrom("- ", "* ", "+ ", "1. ", "12) ", "-   ", "-\t", "-", "• ", "", "### "),
  subBullet: fc.constantFrom("- ", "* ", "+ ", "1. ", "◦ ", ""),
  margin: fc.constantFrom("", " ", "    "),
  indent: fc.constantFrom("", " ", "  ", "   ", "    ", "        ", "\t", "\u00a0\u00a0"),
  box: fc.constantFrom("[ ] ", "[] ", "[ ]"),
  id: fc.constantFrom("%: ", "**%**: ", "**%:** ", "`%`: ", "% - ", "% — ", "% : ", "% "),
  label: fc.constantFrom("%: ", "%:", "**%:** ", "**%**: ", "% : ", "`%`: ", "_%:_ "),
  code: fc.constantFrom("%", "`%`", "`` % ``"),
  separator: fc.constantFrom(", ", ",", " ", " and ", "; "),
  recase: fc.constantFrom<"toString" | "toLowerCase" | "toUpperCase">("toString", "toLowerCase", "toUpperCase"),
  newline: fc.constantFrom("\n", "\r\n", "\r", "  \n", "\n\n"),
  preface: fc.constantFrom("", "# Todo", "Some words first.", "## Wave 1: the start"),
  hasEvidence: fc.boolean(),
});

const todos = fc.tuple(specs, styles).map(([items, style]) => {
  const dress = (form: string, text: string) => form.replace("%", () => text);
  const field = (name: string, value: string) =>
    style.margin + style.indent + style.subBullet + dress(style.label, name[style.recase]()) + value;
  const short = (value: string) => dress(style.code, value[style.recase]());
  const lines = items.flatMap(({ id, title, after, check, critical, profile }) => [
    style.margin + style.bullet + style.box + dress(style.id, id[style.recase]()) + title,
    ...(after.length > 0 ? [field("After", after.map(short).join(style.separator))] : []),
    field("Check", dress(style.code, check)),
    field("Critical", short(critical ? "Yes" : "No")),
    ...(profile ? [field("Profile", short(profile))] : []),
    ...(style.hasEvidence ? [field("Evidence", "")] : []),
  ]);
  return { items, text: [style.preface, ...lines].join(style.newline) };
});

test("a todo reads the same with other bullets, indents, letter case, code quotes and line ends", () => {
  fc.assert(
    fc.property(todos, ({ items, text }) => void expect(read(text)).toEqual(items)),
    { seed: 7, numRuns: 1000 },
  );
});

test("ticking changes only the boxes and the evidence", () => {
  const rest = (text: string) => text.split(/\r\n?|\n/).filter((line) => !/evidence|task-001\W* Reject/i.test(line));
  fc.assert(
    fc.property(todos, ({ items, text }) => {
      const evidence = new Map(items.map(({ id }, index) => [id, index === 0 ? "`$& true` passed" : null]));
      const ticked = tick(text, outline(text).entries, evidence);

      expect(read(ticked)).toEqual(items.map((item, index) => ({ ...item, claimed: index === 0 })));
      expect(outline(ticked).entries[0]?.fields.at(-1)?.values).toEqual(["`$& true` passed"]);
      expect(rest(ticked)).toEqual(rest(text));
      expect(tick(ticked, outline(ticked).entries, evidence)).toBe(ticked);
    }),
    { seed: 7, numRuns: 500 },
  );
});

describe("as people write lists", () => {
  test("steps and notes below an item are its details, and the prose around it is not", () => {
    const text = `# Todo
<!-- - [ ] TASK-009: Put off
  - Check: false -->
\`\`\`md
- [ ] TASK-008: An example
\`\`\`
- [ ] TASK-001: Add the parser,
  in one file
  - [ ] handle tabs
  - Files: src/parse.ts
  - Check: npm test

## Notes
- TASK-001: is risky
- UTF-8: everywhere`;

    expect(read(text)).toMatchObject([
      { id: "TASK-001", details: "in one file\n- [ ] handle tabs\n- Files: src/parse.ts" },
    ]);
  });

  test.each([
    [["  - Check: npm test --", "    names"], "npm test -- names"],
    [["  - Check:", "    ```sh", "    cd app", "    npm test", "    ```"], "cd app\nnpm test"],
    [["  - Check:", "    - `npm test`"], "npm test"],
    [["  - Check: run `npm test`."], "npm test"],
    [["  - Check: `npm test` passes"], "npm test"],
    [["  - `Check: npm test`"], "npm test"],
    [["  - Check: “npm test”"], "npm test"],
    [["  - Check: $ npm test"], "npm test"],
    [['  - Check: test "`cat a`" = b'], 'test "`cat a`" = b'],
    [['  - Check: "./my script.sh"'], '"./my script.sh"'],
    [["  - Check: false"], "false"],
  ])("the check in %j", (lines, check) => {
    expect(one(...lines)?.check).toBe(check);
  });

  test("ids are matched loosely, in any order, and give the waves", () => {
    const items = read(`1. Task 3: Last
   - Depends on:
     - task_02 (the schema)
     - TASK-1
   - Check: c
2. TASK-002: Second
   - After: Task 1.
   - Check: b
3. TASK-001: First
   - After: none
   - Check: a`);

    expect(items.map(({ after }) => after)).toEqual([["TASK-002", "TASK-001"], ["TASK-001"], []]);
    expect([...wavesOf(items)]).toEqual([
      ["TASK-001", 1],
      ["TASK-002", 2],
      ["TASK-3", 3],
    ]);
  });
});

test.each([
  ["Nothing here.", '0: it has no items, such as "- [ ] TASK-001: <title>"'],
  ["- [ ] Add a thing\n  - Check: a", '1: "Add a thing" has no id, such as TASK-001, before its title'],
  ["- [ ] TASK-1: A\n  - Check: a\n- [ ] task-001: B\n  - Check: b", "3: the id TASK-001 is used twice"],
  ["- [ ] TASK-1: A", '1: TASK-1 has no check; add "- Check: <command>" below it'],
  ["- [ ] TASK-1: A\n  - Check: TBD", '2: TASK-1 has no check; add "- Check: <command>" below it'],
  ["- [ ] TASK-1: A\n  - Check: a\n  - Check: b", "3: TASK-1 has more than one check; join them with &&"],
  ["- [ ] TASK-1: A\n  - Check: a\n  - After: TASK-2", '3: TASK-1 comes after "TASK-2", which is no item\'s id'],
  ["- [ ] TASK-1: A\n  - Check: a\n  - After: TASK-1", "1: the dependencies form a cycle: TASK-1 after TASK-1"],
  ["- [ ] TASK-1: A\n  - Check: `# by hand`", '2: TASK-1 has no check; add "- Check: <command>" below it'],
  ["- [ ] TASK-1: A\n  - Check: a\n  - Critical: maybe", '3: TASK-1 has "Critical: maybe"; write yes or no'],
  ["- [ ] TASK-1: A\n  - Check: a\n  - Critcal: yes", '3: "Critcal: yes" is no field; write "Critical:"'],
  ["- [ ] TASK-1: A\n  - Check: a\n  - After TASK-2", '3: "After TASK-2" is no field; write "After:"'],
  ["- [ ] TASK-1: A\n  - Check: a\n```\n- [ ] TASK-2: B", "3: a code fence or comment is never closed"],
  ["- [ ] TASK-1: A\n  - Check: a\x1b[2Kb", "2: TASK-1 has control characters in its check"],
  [
    "- [ ] TASK-1: A\n  - Check: `grep x log` finds nothing",
    "2: TASK-1 has words beside its quoted check; give only a command that must exit 0",
  ],
  ["- [ ] T1: A\n  - Check: a\n".repeat(1001), "0: it has more than 1000 items"],
])("a fault is named with its line: %#", (text, fault) => {
  expect(faultsOf(text)).toEqual([fault]);
});

describe("the file", () => {
  const proof = { commit: "a".repeat(40), command: "true", result: "passed" };
  const items = [
    { id: "T1", stage: { name: "done", proof, mergedAs: proof.commit } },
    { id: "T2", stage: { name: "pending" } },
  ];
  const campaign = { files: { todo: "todo.md" }, items } as Campaign;

  function folderWith(bytes: Buffer) {
    const root = mkdtempSync(join(tmpdir(), "vx-todo-"));
    onTestFinished(() => rmSync(root, { recursive: true }));
    writeFileSync(join(root, "todo.md"), bytes);
    return { root, path: join(root, "todo.md") };
  }

  test.each(["utf8", "utf16le"] as const)(
    "keeps its %s and the person's later edits, but not a forged tick",
    (encoding) => {
      const text = "\ufeff- [ ] T1: Café\r\n  - Check: true\r\n- [ ] T2: B\r\n  - Check: b\r\n  - Evidence:\r\n";
      const ticked = text
        .replace("[ ]", "[x]")
        .replace("true\r\n", "true\r\n  - Evidence: `true` passed on aaaaaaaaaaaa\r\n");
      const { root, path } = folderWith(Buffer.from(text, encoding));
      const todoWriter = new TodoWriter();

      todoWriter.update(root, campaign);
      expect(readFileSync(path, encoding)).toBe(ticked);

      writeFileSync(
        path,
        `${ticked.replace("[ ] T2", "[x] T2").replace("Evidence:\r", "Evidence: sure\r")}\r\nMy note`,
        encoding,
      );
      todoWriter.update(root, campaign);
      expect(readFileSync(path, encoding)).toBe(`${ticked}\r\nMy note`);
    },
  );

  test.each([
    [Buffer.from("- [ ] T1: Café", "latin1"), "not UTF-8"],
    [Buffer.alloc(300_000, "x"), "larger than 256 KB"],
  ])("is refused where it cannot be read faithfully: %#", (bytes, message) => {
    expect(() => readPlanFile(folderWith(bytes).path)).toThrow(message);
  });
});
