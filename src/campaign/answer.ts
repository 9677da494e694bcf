import { VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { pickOption } from "../task/answer.ts";
import type { Question } from "./status.ts";

export type CampaignAnswer =
  | { action: "proceed" | "cancel" | "skip" | "abort" }
  | { action: "modify" | "retry"; words: string }
  /** `limit` is a new budget that the person named. */
  | { action: "continue"; limit?: number };

const ACTIONS: [RegExp, CampaignAnswer["action"][]][] = [
  [/^(proceed|yes|y|ok|go|approve|continue|resume)$/, ["proceed", "continue"]],
  [/^(cancel|abort|stop)$/, ["cancel", "abort"]],
  [/^(modify|change|revise)$/, ["modify"]],
  [/^retry$/, ["retry"]],
  [/^skip$/, ["skip"]],
];

/** What `vx decide` means for one of the campaign's own questions. Only `modify` and `retry` take more words. */
export function interpretAnswer(id: string, { kind, options }: Question, reply: string | null): CampaignAnswer {
  // Dismissing declines what was offered, as it denies a permission.
  const text =
    reply === null ? (options.includes("skip") ? "skip" : (options.at(-1) ?? "")) : pickOption(options, reply.trim());
  const amount = kind === "budget" ? /^(?:continue\s+)?\$?(\d+(?:\.\d+)?)$/i.exec(text)?.[1] : undefined;
  if (amount !== undefined) return { action: "continue", limit: Number(amount) };
  const [, word = "", words = ""] = /^([a-z]*)[:,.!]?\s*(.*)$/is.exec(text) ?? [];
  const action = ACTIONS.find(([pattern]) => pattern.test(word.toLowerCase()))?.[1].find((each) =>
    options.includes(each),
  );
  if (action === "modify" || action === "retry") return { action, words: words.trim() };
  if (action && words === "") return { action };
  const answers = options.map((option) => (option === "modify" ? '"modify: <what to change>"' : option));
  throw new VxError("unclear_answer", `"${oneLine(reply ?? "", 60)}" does not answer the campaign's question.`, {
    hint: `Run ${answers.map((answer) => `\`vx decide ${id} ${answer}\``).join(" or ")}.`,
  });
}
