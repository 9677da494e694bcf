import { z } from "zod";
import { isImage, unpack } from "../detached/attachments.ts";
import type { Conversation } from "../detached/conversation.ts";
import type { Dialect } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import { addUsage, type Outcome } from "../events.ts";
import { gist } from "../guard/input.ts";
import { type Line, lineSchema, type PiUsage } from "./wire.ts";

const notesSchema = z.object({
  /** What the model's latest answer would mean if the run settled now. */
  latest: z.custom<Outcome>().default({ kind: "finished", text: "" }),
});
type Talk = Conversation<z.infer<typeof notesSchema>>;

export const dialect: Dialect<z.infer<typeof notesSchema>> = {
  notes: notesSchema,

  greet(talk) {
    talk.send({ type: "get_state" });
    if (!talk.memory.resumable) talk.ready();
  },

  prompt(talk, message) {
    const { text, files } = unpack(message, isImage);
    const images = files.map((file) => ({ type: "image", data: file.base64(), mimeType: file.mimeType }));
    talk.send({ type: "prompt", id: message.id, message: text, images, streamingBehavior: "steer" });
  },

  hear(talk, raw) {
    const line = lineSchema.safeParse(raw).data;
    switch (line?.type) {
      case "response":
        hearResponse(talk, line);
        break;
      case "agent_start":
        talk.begin();
        break;
      case "agent_settled":
        talk.finish(line.aborted ? { kind: "interrupted" } : talk.notes.latest);
        break;
      case "message_end":
        hearMessage(talk, line.message);
        break;
      case "tool_execution_start":
        talk.toolStarted(line.toolCallId, `${line.toolName} ${gist(line.args)}`);
        break;
      case "tool_execution_end":
        talk.toolEnded(line.toolCallId);
        break;
      case "compaction_end":
        count(talk, line.result.usage);
        break;
      case "auto_retry_start":
        talk.retrying(providerFailure(line.errorMessage), line.attempt, line.delayMs);
        break;
      case "extension_ui_request": {
        // Pi closes such a dialog by itself and does not say so, which would leave a working task blocked.
        if (line.timeout) break;
        const text = [line.title, line.message].filter(Boolean).join("\n");
        if (line.method === "confirm") talk.askPermission(line.id, text, null);
        else talk.askQuestions(line.id, [{ text, options: line.options }], null);
      }
    }
  },

  reply(talk, { id, kind }, reply) {
    // An extension would take the reason for a refusal as the text that it asked for.
    const answer = reply.granted ? { value: reply.answers[0] } : { cancelled: true };
    talk.send({ type: "extension_ui_response", id, ...(kind === "question" ? answer : { confirmed: reply.granted }) });
  },

  interrupt(talk) {
    // An abort alone would go on with the messages that wait.
    talk.send({ type: "clear_queue" });
    talk.send({ type: "abort" });
  },
};

function hearResponse(talk: Talk, { id, command, error, data }: Line<"response">): void {
  if (data?.sessionId)
    talk.identify(data.sessionId, data.model ? `${data.model.provider}/${data.model.id}` : undefined);
  if (command === "get_state" && !talk.run.ready) {
    // Asked for a session that it does not have, Pi makes an empty one.
    if (data?.messageCount === 0) talk.lost();
    else talk.ready();
  }
  if (command !== "prompt") return;
  if (data?.disposition === "handled") talk.heard(id);
  else talk.held(id);
  if (error !== undefined) talk.refuse(providerFailure(error));
  else if (data?.disposition === "started") talk.begin();
  // An extension took the prompt for one of its commands.
  else if (data?.disposition === "handled" && !talk.run.busy) talk.finish({ kind: "finished", text: "" });
}

function hearMessage(
  talk: Talk,
  { role, content, usage, stopReason, errorMessage }: Line<"message_end">["message"],
): void {
  if (usage) count(talk, usage);
  if (role === "user") talk.heard(talk.memory.unsaved.find(({ stage }) => stage === "held")?.id);
  if (role !== "assistant") return;
  // Pi writes the session's file once it has an answer to put in it.
  talk.saved();
  const text = content.map((part) => (part.type === "text" && part.text) || "").join("");
  talk.log("text", text);
  if (stopReason === "error")
    talk.notes.latest = { kind: "failed", failure: providerFailure(errorMessage ?? "The request failed.") };
  else if (stopReason === "length") talk.notes.latest = { kind: "truncated", text, continuations: 0 };
  else talk.notes.latest = { kind: "finished", text };
}

function count(talk: Talk, { cost, ...tokens }: PiUsage): void {
  // Pi gives a model with no price a price of zero.
  talk.usage(addUsage(talk.memory.usage, { ...tokens, cost: cost.total || null }));
}
