import { VxError } from "../base/error.ts";
import { renderTemplate } from "../base/template.ts";
import { oneLine } from "../base/text.ts";
import type { Answer } from "../harness/events.ts";
import type { Question } from "./task.ts";

export type InterpretedAnswer =
  | { action: "answer"; askId: string; answer: Answer }
  | { action: "prompt"; text: string }
  /** `limit` is a new cap that the person named. */
  | { action: "resume"; limit?: number }
  | { action: "stop" };

const YES = /^(allow|allow once|once|yes|y|ok|approve|accept|continue|resume|proceed|retry|raise)[.!]?$/i;
const NO = /^(?:deny|no|n|reject|refuse|stop|cancel|abort)\b[\s.:,!-]*(.*)$/is;
const AMOUNT = /^(?:(?:continue|raise)(?: to)?\s+)?\$?(\d[\d_]*(?:\.\d+)?)$/i;

/** What `vx decide` means for this question. `reply` is an option's number, an option, or free text; null dismisses. */
export function interpretAnswer(taskId: string, question: Question, reply: string | null): InterpretedAnswer {
  const text = reply === null ? null : pickOption(question.options, reply.trim());
  switch (question.kind) {
    case "question": {
      const answer: Answer = text === null ? { kind: "deny", reason: dismissed() } : { kind: "text", text };
      return { action: "answer", askId: question.askId, answer };
    }
    case "decision":
      return { action: "prompt", text: text ?? dismissed() };
    case "permission": {
      if (text !== null && YES.test(text))
        return { action: "answer", askId: question.askId, answer: { kind: "allow" } };
      const refusal = text === null ? "" : text.match(NO)?.[1];
      if (refusal === undefined) break;
      const reason = `Permission denied. ${refusal || "Go on without it."}`;
      return { action: "answer", askId: question.askId, answer: { kind: "deny", reason } };
    }
    default: {
      if (text === null || NO.test(text)) return { action: "stop" };
      if (YES.test(text)) return { action: "resume" };
      const amount = question.kind === "budget" ? text.match(AMOUNT)?.[1] : undefined;
      if (amount !== undefined) return { action: "resume", limit: Number(amount.replaceAll("_", "")) };
    }
  }
  throw new VxError("unclear_answer", `"${oneLine(reply ?? "", 60)}" does not answer this ${question.kind} question.`, {
    hint: `Run ${question.options.map((option) => `\`vx decide ${taskId} ${option}\``).join(" or ")}.`,
  });
}

/** An option that is itself a number, such as a port, wins over the option at that place in the list. */
export function pickOption(options: string[], reply: string): string {
  const named = options.find((option) => option.toLowerCase() === reply.toLowerCase());
  return named ?? (/^\d+$/.test(reply) ? options[Number(reply) - 1] : undefined) ?? reply;
}

function dismissed(): string {
  return renderTemplate("soldier/dismissed");
}
