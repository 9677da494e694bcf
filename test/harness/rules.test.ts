import fc from "fast-check";
import { expect, test } from "vitest";
import { decide, holdToLimits, matches, orderRules, overlayRules, strictest } from "../../src/harness/rules.ts";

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
