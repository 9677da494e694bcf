// A hook loads this file for each tool call, so it must not import zod.
import { shellActions } from "./shell.ts";

export type Decision = "allow" | "ask" | "deny";

interface Rule {
  pattern: string;
  decision: Decision;
}

/**
 * Ordered from general to specific, starting with `*`: the last rule that matches wins. `*` matches any text, `/` too,
 * and a final ` *` also matches nothing.
 */
export type Rules = Rule[];

const STRICTNESS: Record<Decision, number> = { allow: 0, ask: 1, deny: 2 };

export function strictest(decisions: Decision[]): Decision {
  return decisions.reduce((a, b) => (STRICTNESS[b] > STRICTNESS[a] ? b : a), "allow");
}

/** Whether the rules refuse everything, so that the tool can be taken away. */
export function deniesAll(rules: Rules): boolean {
  return rules.every((rule) => rule.decision === "deny");
}

export function decide(rules: Rules, subject: string): Decision {
  return rules.findLast((rule) => matches(rule.pattern, subject))?.decision ?? "deny";
}

/** The strictest decision over each simple command in a command line. A line that does not parse is denied. */
export function decideShell(rules: Rules, commandLine: string): Decision {
  if (rules.every((rule) => rule.decision === "allow") && decide(rules, "") === "allow") return "allow";
  const actions = shellActions(commandLine);
  if (!actions) return "deny";
  if (actions.length === 0) return decide(rules, "");
  // An alias is no command of its own, so only a rule that names it counts, and only to tighten.
  const named = rules.filter((rule) => rule.pattern !== "*");
  const onAlias = (alias: string): Decision =>
    named.findLast((rule) => matches(rule.pattern, alias))?.decision ?? "allow";
  return strictest(actions.flatMap(({ text, aliases }) => [decide(rules, text), ...aliases.map(onAlias)]));
}

/** `*` matches any text, and a final ` *` also matches nothing: `rm *` covers a bare `rm`, but not `rmdir`. */
export function matches(pattern: string, subject: string): boolean {
  return spellings(pattern).some((spelling) => matchesWildcards(spelling, subject));
}

/** From general to specific: by how much text a pattern spells out. Between equals, the stricter comes last and wins. */
export function orderRules(rules: Rules): Rules {
  return rules.toSorted((a, b) => compareRules(a, b) || (a.pattern < b.pattern ? -1 : 1));
}

/** Makes each rule as strict as the rules in `limits` that it could win over. */
export function holdToLimits(rules: Rules, limits: Rules): Rules {
  return rules.map((rule) => {
    const broken = limits.filter((limit) => loosens(rule, limit));
    return { ...rule, decision: strictest([rule, ...broken].map(({ decision }) => decision)) };
  });
}

/** Lays `top` over `base`, so that nothing is freer than `top` says, however specific a rule in `base` is. */
export function overlayRules(base: Rules, top: Rules): Rules {
  const kept = base.filter((rule) => !top.some((limit) => limit.pattern === rule.pattern || loosens(rule, limit)));
  return orderRules([...kept, ...top]);
}

function loosens(rule: Rule, limit: Rule): boolean {
  if (STRICTNESS[rule.decision] >= STRICTNESS[limit.decision]) return false;
  return rule.pattern === limit.pattern || (compareRules(rule, limit) > 0 && overlap(rule.pattern, limit.pattern));
}

function compareRules(a: Rule, b: Rule): number {
  const other = rank(b);
  return rank(a).reduce((order, value, index) => order || value - (other[index] ?? 0), 0);
}

function rank({ pattern, decision }: Rule): number[] {
  const stars = pattern.split("*").length - 1;
  const optionalTail = pattern.endsWith(" *") ? 1 : 0;
  return [pattern.length - stars - optionalTail, -stars, optionalTail, STRICTNESS[decision]];
}

function spellings(pattern: string): string[] {
  return pattern.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern];
}

/** Whether some text matches both patterns. */
function overlap(a: string, b: string): boolean {
  return spellings(a).some((first) =>
    spellings(b).some((second) => {
      if (!first.includes("*")) return matchesWildcards(second, first);
      if (!second.includes("*")) return matchesWildcards(first, second);
      const [x, y] = [split(first), split(second)];
      return (
        (x.head.startsWith(y.head) || y.head.startsWith(x.head)) && (x.tail.endsWith(y.tail) || y.tail.endsWith(x.tail))
      );
    }),
  );
}

/** Not a regular expression, which would backtrack for minutes on a long command and a pattern with many stars. */
function matchesWildcards(pattern: string, subject: string): boolean {
  if (!pattern.includes("*")) return pattern === subject;
  const { head, middle, tail } = split(pattern);
  if (!subject.startsWith(head) || !subject.endsWith(tail)) return false;
  let position = head.length;
  for (const piece of middle) {
    const found = subject.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return position <= subject.length - tail.length;
}

function split(pattern: string): { head: string; middle: string[]; tail: string } {
  const pieces = pattern.split("*");
  return { head: pieces[0] ?? "", middle: pieces.slice(1, -1), tail: pieces.at(-1) ?? "" };
}
