import { z } from "zod";
import type { Conversation } from "../detached/conversation.ts";
import type { Reply } from "../detached/dialect.ts";
import { judge } from "../guard/judge.ts";
import { sandboxOf } from "./confinement.ts";
import type { ServerRequest } from "./wire.ts";

type Talk = Conversation<{ patches: Record<string, string[]> }>;

/** What it takes to respond to a request. */
export const ticketSchema = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  questions: z.array(z.string()),
  permissions: z.record(z.string(), z.unknown()).optional(),
});

/** The guard has had its say by now. What Codex still asks for is leave to step outside its sandbox, or an answer. */
export function hearRequest(talk: Talk, { id, method, params }: ServerRequest): void {
  const permissions = Object.fromEntries(Object.entries(params.permissions ?? {}).filter(([, wish]) => wish !== null));
  const ticket = { id, method, permissions, questions: params.questions.map((question) => question.id) };
  const { policy, camp, readable } = talk.spec;
  const ask = (text: string): void => {
    if (sandboxOf(policy) === "read-only") respond(talk, ticket, { granted: false, reason: "" });
    else talk.askPermission(String(id), [text, params.reason].filter(Boolean).join("\n"), ticket);
  };
  switch (method) {
    case "item/tool/requestUserInput": {
      const asks = params.questions.map(({ question, options }) => ({
        text: question,
        options: options?.map(({ label }) => label) ?? [],
      }));
      if (asks.length > 0) talk.askQuestions(String(id), asks, ticket);
      else respond(talk, ticket, { granted: true, answers: [] });
      break;
    }
    case "item/fileChange/requestApproval": {
      const paths = talk.notes.patches[params.itemId ?? ""] ?? [];
      const { decision } = judge({ policy, camp: camp.path, readable }, { kind: "edit", paths });
      const granted = paths.length > 0 && decision !== "deny";
      respond(talk, ticket, granted ? { granted, answers: [] } : { granted, reason: "" });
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
      talk.send({ id, error: { code: -32601, message: "Not supported" } });
  }
}

export function respond(
  talk: Talk,
  { id, method, questions, permissions }: z.infer<typeof ticketSchema>,
  reply: Reply,
): void {
  const decision = reply.granted ? "accept" : "decline";
  if (method === "item/tool/requestUserInput") {
    const answer = (index: number): string | undefined => (reply.granted ? reply.answers[index] : reply.reason);
    const answers = questions.map((question, index) => [question, { answers: [answer(index)] }]);
    talk.send({ id, result: { answers: Object.fromEntries(answers) } });
  } else if (method === "item/permissions/requestApproval") {
    talk.send({ id, result: { permissions: reply.granted ? permissions : {}, scope: "turn" } });
  } else if (method === "mcpServer/elicitation/request") {
    talk.send({ id, result: { action: decision, content: reply.granted ? {} : null } });
  } else {
    talk.send({ id, result: { decision } });
  }
}
