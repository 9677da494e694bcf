import { z } from "zod";
import { isImage, unpack } from "../detached/attachments.ts";
import type { Conversation } from "../detached/conversation.ts";
import type { Dialect } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import { addUsage, type Outcome } from "../events.ts";
import { summarizeInput } from "../guard/input.ts";
import { type Line, lineSchema, type PiUsage } from "./wire.ts";

const notesSchema = z.object({
  /** What the model's latest answer would mean if the run settled now. */
  latest: z.custom<Outcome>().default({ kind: "finished", text: "" }),
});
type PiConversation = Conversation<z.infer<typeof notesSchema>>;

export const dialect: Dialect<z.infer<typeof notesSchema>> = {
  notes: notesSchema,

  initialize(conversation) {
    conversation.send({ type: "get_state" });
    if (!conversation.record.resumable) conversation.ready();
  },

  prompt(conversation, message) {
    const { text, files } = unpack(message, isImage);
    const images = files.map((file) => ({ type: "image", data: file.base64(), mimeType: file.mimeType }));
    conversation.send({ type: "prompt", id: message.id, message: text, images, streamingBehavior: "steer" });
  },

  handleLine(conversation, raw) {
    const line = lineSchema.safeParse(raw).data;
    switch (line?.type) {
      case "response":
        handleResponse(conversation, line);
        break;
      case "agent_start":
        conversation.beginTurn();
        break;
      case "agent_settled":
        conversation.finishTurn(line.aborted ? { kind: "interrupted" } : conversation.notes.latest);
        break;
      case "message_end":
        handleMessage(conversation, line.message);
        break;
      case "tool_execution_start":
        conversation.toolStarted(line.toolCallId, `${line.toolName} ${summarizeInput(line.args)}`);
        break;
      case "tool_execution_end":
        conversation.toolEnded(line.toolCallId);
        break;
      case "compaction_end":
        count(conversation, line.result.usage);
        break;
      case "auto_retry_start":
        conversation.retrying(providerFailure(line.errorMessage), line.attempt, line.delayMs);
        break;
      case "extension_ui_request": {
        // Pi closes such a dialog by itself and does not say so, which would leave a working task blocked.
        if (line.timeout) break;
        const text = [line.title, line.message].filter(Boolean).join("\n");
        if (line.method === "confirm") conversation.askPermission(line.id, text, null);
        else conversation.askQuestions(line.id, [{ text, options: line.options }], null);
      }
    }
  },

  reply(conversation, { id, kind }, reply) {
    // An extension would take the reason for a refusal as the text that it asked for.
    const answer = reply.granted ? { value: reply.answers[0] } : { cancelled: true };
    conversation.send({
      type: "extension_ui_response",
      id,
      ...(kind === "question" ? answer : { confirmed: reply.granted }),
    });
  },

  interrupt(conversation) {
    // An abort alone would go on with the messages that wait.
    conversation.send({ type: "clear_queue" });
    conversation.send({ type: "abort" });
  },
};

function handleResponse(conversation: PiConversation, { id, command, error, data }: Line<"response">): void {
  if (data?.sessionId)
    conversation.identify(data.sessionId, data.model ? `${data.model.provider}/${data.model.id}` : undefined);
  if (command === "get_state" && !conversation.run.ready) {
    // Asked for a session that it does not have, Pi makes an empty one.
    if (data?.messageCount === 0) conversation.sessionLost();
    else conversation.ready();
  }
  if (command !== "prompt") return;
  if (data?.disposition === "handled") conversation.markHeard(id);
  else conversation.markHeld(id);
  if (error !== undefined) conversation.refuse(providerFailure(error));
  else if (data?.disposition === "started") conversation.beginTurn();
  // An extension took the prompt for one of its commands.
  else if (data?.disposition === "handled" && !conversation.run.busy)
    conversation.finishTurn({ kind: "finished", text: "" });
}

function handleMessage(
  conversation: PiConversation,
  { role, content, usage, stopReason, errorMessage }: Line<"message_end">["message"],
): void {
  if (usage) count(conversation, usage);
  if (role === "user") conversation.markHeard(conversation.record.unsaved.find(({ stage }) => stage === "held")?.id);
  if (role !== "assistant") return;
  // Pi writes the session's file once it has an answer to put in it.
  conversation.markSaved();
  const text = content.map((part) => (part.type === "text" && part.text) || "").join("");
  conversation.log("text", text);
  if (stopReason === "error")
    conversation.notes.latest = { kind: "failed", failure: providerFailure(errorMessage ?? "The request failed.") };
  else if (stopReason === "length") conversation.notes.latest = { kind: "truncated", text, continuations: 0 };
  else conversation.notes.latest = { kind: "finished", text };
}

function count(conversation: PiConversation, { cost, ...tokens }: PiUsage): void {
  // Pi gives a model with no price a price of zero.
  conversation.usage(addUsage(conversation.record.usage, { ...tokens, cost: cost.total || null }));
}
