import { z } from "zod";
import { listSome, oneLine } from "../../base/text.ts";

const word = <const Words extends [string, ...string[]]>(words: Words) =>
  z.string().trim().toLowerCase().pipe(z.enum(words));

const findingSchema = z.object({
  file: z.string(),
  line: z.number().nullish(),
  severity: word(["error", "warning", "info"]),
  action: word(["ask-user", "auto-fix", "no-op"]),
  description: z.string(),
  scenario: z.string().nullish(),
  siblings: z.array(z.string()).nullish(),
});
export type Finding = z.infer<typeof findingSchema>;

export const reviewSchema = z.object({
  findings: z.array(findingSchema),
  filesRead: z.array(z.string()),
  risk: word(["low", "medium", "high"]),
  title: z.string().trim().min(1),
  summary: z.string(),
});
export type Review = z.infer<typeof reviewSchema>;

/** The review in a reviewer's answer, or what is wrong with the answer. An answer that cannot be read never passes. */
export function readReview(answer: string, changedPaths: string[]): { review: Review } | { fault: string } {
  const fenced = [...answer.matchAll(/^```json[ \t]*\r?\n([\s\S]*?)^```/gim)].at(-1)?.[1];
  let json: unknown;
  try {
    json = JSON.parse(fenced ?? answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1));
  } catch {
    return { fault: "It holds no valid JSON object." };
  }
  const parsed = reviewSchema.safeParse(json);
  if (!parsed.success) return { fault: oneLine(z.prettifyError(parsed.error), 600) };
  const read = new Set(parsed.data.filesRead.map((path) => path.replace(/^\.\//, "")));
  const unread = changedPaths.filter((path) => !read.has(path));
  return unread.length > 0
    ? { fault: `These changed files are not in filesRead: ${listSome(unread, 50)}.` }
    : { review: parsed.data };
}

export function isBlocking(finding: Finding): boolean {
  return finding.severity !== "info";
}

export function describeFinding({ file, line, severity, description, scenario, siblings }: Finding): string {
  const also = siblings?.length ? ` Also at ${listSome(siblings)}.` : "";
  return oneLine(`${severity} at ${file}${line ? `:${line}` : ""}: ${description} ${scenario ?? ""}${also}`, 1000);
}
