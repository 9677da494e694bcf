import { z } from "zod";
import type { Conversation } from "../detached/conversation.ts";
import type { Reply } from "../detached/dialect.ts";
import { judge } from "../guard/judge.ts";
import { sandboxOf } from "./confinement.ts";
import type { ServerRequest } from "./wire.ts";

type CodexConversation = Conversation<{ patches: Record<string, string[]> }>;

/** What it takes to respond to a request. */
export const replyTargetSchema = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  questions: z.array(z.string()),
  permissions: z.record(z.string(), z.unknown()).optional(),
});

/** Handles a request from Codex. The guard has already run, so this is a question or a request to leave the sandbox. */
export function handleRequest(conversation: CodexConversation, { id, method, params }: ServerRequest): void {
  const permissions = Object.fromEntries(
    Object.entries(params.permissions ?? {}).filter(([, requested]) => requested !== null),
  );
  const replyTarget = { id, method, permissions, questions: params.questions.map((question) => question.id) };
  const { policy, camp, readable } = conversation.spec;
  const ask = (text: string): void => {
    if (sandboxOf(policy) === "read-only") respond(conversation, replyTarget, { granted: false, reason: "" });
    else conversation.askPermission(String(id), [text, params.reason].filter(Boolean).join("\n"), replyTarget);
  };
  switch (method) {
    case "item/tool/requestUserInput": {
      const asks = params.questions.map(({ question, options }) => ({
        text: question,
        options: options?.map(({ label }) => label) ?? [],
      }));
      if (asks.length > 0) conversation.askQuestions(String(id), asks, replyTarget);
      else respond(conversation, replyTarget, { granted: true, answers: [] });
      break;
    }
    case "item/fileChange/requestApproval": {
      const paths = conversation.notes.patches[params.itemId ?? ""] ?? [];
      const { decision } = judge({ policy, camp: camp.path, readable }, { kind: "edit", paths });
      const granted = paths.length > 0 && decision !== "deny";
      respond(conversation, replyTarget, granted ? { granted, answers: [] } : { granted, reason: "" });
      break;
    }
    case "item/commandExecution/requestApproval":
      ask(`Run, outside Codex's sandbox: ${params.command ?? "a command"}`);
      break;
    case "item/permissions/requestApproval":
      ask(`Widen Codex's sandbox for this turn: ${JSON.stringify(permissions)}`);
      break;
    case "mcpServer/elicitation/request":
      ask(params.message ?? "Use an MCP server");
      break;
    default:
      conversation.send({ id, error: { code: -32601, message: "Not supported" } });
  }
}

export function respond(
  conversation: CodexConversation,
  { id, method, questions, permissions }: z.infer<typeof replyTargetSchema>,
  reply: Reply,
): void {
  const decision = reply.granted ? "accept" : "decline";
  if (method === "item/tool/requestUserInput") {
    const answer = (index: number): string | undefined => (reply.granted ? reply.answers[index] : reply.reason);
    const answers = questions.map((question, index) => [question, { answers: [answer(index)] }]);
    conversation.send({ id, result: { answers: Object.fromEntries(answers) } });
  } else if (method === "item/permissions/requestApproval") {
    conversation.send({ id, result: { permissions: reply.granted ? permissions : {}, scope: "turn" } });
  } else if (method === "mcpServer/elicitation/request") {
    conversation.send({ id, result: { action: decision, content: reply.granted ? {} : null } });
  } else {
    conversation.send({ id, result: { decision } });
  }
}
