import fc from "fast-check";
import { expect, test } from "vitest";
import {
  decide,
  decideShell,
  holdToLimits,
  matches,
  orderRules,
  overlayRules,
  strictest,
} from "../../src/harness/rules.ts";

const text = (...letters: string[]) =>
  fc.array(fc.constantFrom(...letters), { maxLength: 5 }).map((all) => all.join(""));
const pattern = text("a", "b", " ", "*").map((written) => written.replace(/\*+/g, "*"));
const subject = text("a", "b", " ");
const decision = fc.constantFrom("allow", "ask", "deny");
const rules = fc.uniqueArray(fc.record({ pattern, decision }), { selector: (rule) => rule.pattern, maxLength: 6 });
const seeded = { seed: 5, numRuns: 3000 };

test("a pattern matches as its regular expression would", () => {
  fc.assert(
    fc.property(pattern, subject, (wanted, given) => {
      const source = wanted.replaceAll("*", ".*").replace(/ \.\*$/, "( .*)?");
      expect(matches(wanted, given)).toBe(new RegExp(`^${source}$`).test(given));
    }),
    seeded,
  );
});

test("the order in which rules are written changes nothing", () => {
  fc.assert(
    fc.property(rules, (written) => {
      expect(orderRules(written.toReversed())).toEqual(orderRules(written));
    }),
    seeded,
  );
});

test("a rule that spells out more of another wins over it", () => {
  fc.assert(
    fc.property(subject, subject, text("a", "b"), decision, decision, (head, tail, more, wide, narrow) => {
      fc.pre(more !== "");
      const ordered = orderRules([
        { pattern: `${head}${more}*${tail}`, decision: narrow },
        { pattern: `${head}*${tail}`, decision: wide },
      ]);
      expect(decide(ordered, head + more + tail)).toBe(narrow);
    }),
    seeded,
  );
});

test("neither a rule below nor a rule held above is ever freer than the limits", () => {
  fc.assert(
    fc.property(rules, rules, rules, subject, (below, limits, above, given) => {
      const limit = orderRules(limits).findLast((rule) => matches(rule.pattern, given))?.decision ?? "allow";
      const decided = decide(overlayRules(overlayRules(below, limits), holdToLimits(above, limits)), given);
      expect(strictest([decided, limit])).toBe(decided);
    }),
    seeded,
  );
});

const written = (table) => orderRules(Object.entries(table).map(([pattern, decision]) => ({ pattern, decision })));

test.each([
  ["npm test && git commit -am 'never git push; ever' 2>&1 | tee log", "allow"],
  ["git commit -m \"$(cat <<'END'\nDon't\ngit push\nEND\n)\"", "allow"],
  ["echo git push # git push", "allow"],
  ["ls && rm a", "ask"],
  ["rmdir a", "allow"],
  ["rm a; git push", "deny"],
  ["git add .\ngit   'push' origin", "deny"],
  ["if true; then (cd a && git push) & fi", "deny"],
  ['echo "$(git push)"', "deny"],
  ["A=`git push`", "deny"],
  ["cat <<END\n$(git push)\nEND", "deny"],
  ["A=1 /usr/bin/git -C . --no-pager push", "deny"],
  ["timeout 30 env A=1 git push", "deny"],
  ["bash -eo pipefail -c 'ls; git push'", "deny"],
  ["nohup sh -c 'git push'", "deny"],
  ["eval git push", "deny"],
  ["echo 'never closed", "deny"],
])("with a deny list, %j is %s", (line, decided) => {
  expect(decideShell(written({ "*": "allow", "git push*": "deny", "rm *": "ask" }), line)).toBe(decided);
});

test.each([
  ["git log -3 2>/dev/null | head -1", "allow"],
  ["/bin/bash -lc 'git log'", "allow"],
  ["./gradlew test > build/out", "allow"],
  ["git log > notes", "deny"],
  ["{ git log; } >> notes", "deny"],
  ["git log $(touch a)", "deny"],
  ["head <(touch a)", "deny"],
  ["PAGER=./a git log", "deny"],
  ["./bash -c 'git log'", "deny"],
  ["./git log", "deny"],
])("with an allow list, %j is %s", (line, decided) => {
  const list = { "*": "deny", "git log *": "allow", "head *": "allow", "./gradlew *": "allow", "> build/*": "allow" };
  expect(decideShell(written(list), line)).toBe(decided);
});
