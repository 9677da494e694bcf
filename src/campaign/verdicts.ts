import { clip, oneLine } from "../base/text.ts";

const VERDICT = /^[\s#*_`{-]*"?(?:final |audit )?verdict[\s*_`"]*[:=][\s*_`"]*([a-z]+)[*_`"]*(.*)$/i;
const LESSONS = /^[ \t#*_-]*lessons?(?: learned| learnt)?[*_]*(?::[*_]*|[ \t]*$)/im;
const MAX_LESSON = 600;

/**
 * The word of an answer's `VERDICT:` line, if it is `good` or `bad`. Doubt never counts as `good`: not two verdicts
 * that differ, a reservation after the word, or a commit other than the one that was to be judged.
 */
export function readVerdict<Good extends string, Bad extends string>(
  answer: string,
  [good, bad]: readonly [Good, Bad],
  commit = "",
): Good | Bad | undefined {
  // Test runners print a bare PASS too, so without the label only an answer of that one word counts.
  const lines = /^[\s*_`#]*[a-z]+[\s*_`.!]*$/i.test(answer) ? [`verdict: ${answer.trim()}`] : answer.split(/\r\n?|\n/);
  const verdicts = lines.flatMap((line): (Good | Bad | undefined)[] => {
    const [, word, rest = ""] = VERDICT.exec(oneLine(line.replace(/\s+/g, " "), 500)) ?? [];
    if (word === undefined) return [];
    if (word.toUpperCase() === bad) return [bad];
    const [, named] = /^[\s*_`.!(]*([\da-f]{7,64})?[\s*_`.!)]*(?:}|,\s*(?:".*)?)?$/i.exec(rest) ?? [null, null];
    const isClear = named !== null && commit.startsWith(named?.toLowerCase() ?? "");
    return [word.toUpperCase() === good && isClear ? good : undefined];
  });
  return new Set(verdicts).size === 1 ? verdicts[0] : undefined;
}

/** What an engineer passes on: its `Lessons:`, or without those its summary. */
export function readLesson(answer: string): string {
  const heading = LESSONS.exec(answer);
  const lesson = (heading ? answer.slice(heading.index + heading[0].length) : answer).trim();
  return /^[-*\s]*(none|done|n\/a)?\.?$/i.test(lesson) ? "" : clip(lesson, MAX_LESSON);
}
