import { randomUUID } from "node:crypto";
import { z } from "zod";
import { isImage, unpack } from "../detached/attachments.ts";
import type { Conversation } from "../detached/conversation.ts";
import type { Dialect, Reply } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import type { Failure, Outcome } from "../events.ts";
import { summarizeInput } from "../guard/input.ts";
import { judge } from "../guard/judge.ts";
import { toAction } from "./tools.ts";
import { count, handleUsage, meterSchema, pollUsage, startMeter } from "./usage.ts";
import { type Line, lineSchema, questionsSchema } from "./wire.ts";

const notesSchema = z.object({
  /** Message ids by the UUIDs under which they were sent, until they enter the conversation. */
  messages: z.record(z.string(), z.string()).default(() => ({})),
  /** The text of the answer that is streaming, and of those before it that were cut off. */
  text: z.string().default(""),
  cutOff: z.array(z.string()).default(() => []),
  error: z.string().nullable().default(null),
  resetAt: z.number().nullable().default(null),
  /** Set when the result arrives, but another turn may follow before Claude Code is idle. */
  result: z.custom<Outcome | null>().default(null),
  meter: meterSchema.prefault({}),
});
type Notes = z.infer<typeof notesSchema>;
type ClaudeConversation = Conversation<Notes>;

/** Claude Code would continue a truncated answer a third time, and has no setting for that. */
const MAX_CONTINUATIONS = 2;

const CAUSES: Record<string, Failure["cause"]> = {
  authentication_failed: "auth",
  billing_error: "quota",
  rate_limit: "rate_limit",
  overloaded: "outage",
  server_error: "outage",
  model_not_found: "model",
};

export const dialect: Dialect<Notes> = {
  notes: notesSchema,

  initialize(conversation) {
    startMeter(conversation);
    conversation.ready();
  },

  prompt(conversation, message) {
    const { text, files } = unpack(message, (type) => isImage(type) || type === "application/pdf");
    const blocks = files.map((file) => ({
      type: isImage(file.mimeType) ? "image" : "document",
      source: { type: "base64", media_type: file.mimeType, data: file.base64() },
    }));
    const uuid = randomUUID();
    conversation.notes.messages[uuid] = message.id;
    const content = [{ type: "text", text }, ...blocks];
    // Without `client_composed`, Claude Code would read each `@path` in the text without asking the guard.
    conversation.send({ type: "user", uuid, client_composed: true, message: { role: "user", content } });
  },

  handleLine(conversation, raw) {
    const line = lineSchema.safeParse(raw).data;
    const { notes } = conversation;
    switch (line?.type) {
      case "system":
        handleSystem(conversation, line);
        return;
      case "command_lifecycle":
        if (line.state === "queued") return;
        if (line.state === "cancelled") conversation.markHeld(notes.messages[line.command_uuid]);
        else conversation.markHeard(notes.messages[line.command_uuid]);
        delete notes.messages[line.command_uuid];
        return;
      case "assistant":
        handleAssistant(conversation, line);
        return;
      case "user":
        for (const { tool_use_id } of line.message.content) if (tool_use_id) conversation.toolEnded(tool_use_id);
        return;
      case "stream_event": {
        const reason = line.event.delta?.stop_reason;
        if (!reason || line.parent_tool_use_id || isOutOfContinuations(notes)) return;
        if (reason === "max_tokens") notes.cutOff.push(notes.text);
        if (isOutOfContinuations(notes)) dialect.interrupt(conversation);
        notes.text = "";
        if (reason !== "tool_use") return;
        notes.cutOff = [];
        pollUsage(conversation);
        return;
      }
      case "rate_limit_event": {
        const { status, resetsAt } = line.rate_limit_info;
        notes.resetAt = status === "rejected" && resetsAt ? resetsAt * 1000 : null;
        return;
      }
      case "result":
        if (line.errors.some((error) => error.startsWith("No conversation found"))) conversation.sessionLost();
        if (line.modelUsage) count(conversation, line.modelUsage);
        Object.assign(notes, { result: outcomeOf(notes, line), text: "", cutOff: [], error: null });
        conversation.markSaved();
        return;
      case "control_request":
        handleRequest(conversation, line);
        return;
      case "control_cancel_request":
        conversation.closeRequest(line.request_id);
        return;
      case "control_response":
        handleUsage(conversation, line.response);
        return;
    }
  },

  reply(conversation, { id, kind, asks, data }, reply) {
    const answers = reply.granted && kind === "question" && asks.map(({ text }, index) => [text, reply.answers[index]]);
    respond(conversation, id, reply, answers ? { ...Object(data), answers: Object.fromEntries(answers) } : undefined);
  },

  interrupt(conversation) {
    conversation.send({ type: "control_request", request_id: "interrupt", request: { subtype: "interrupt" } });
  },
};

function handleSystem(conversation: ClaudeConversation, line: Line<"system">): void {
  switch (line.subtype) {
    case "init":
      conversation.identify(line.session_id, line.model);
      return;
    case "session_state_changed":
      if (line.state !== "idle") conversation.beginTurn();
      else if (conversation.run.busy)
        conversation.finishTurn(conversation.notes.result ?? { kind: "finished", text: "" });
      return;
    case "background_tasks_changed": {
      const running = line.tasks.some(({ ambient }) => !ambient);
      // When background work ends, Claude Code starts a turn to tell the model.
      if (!running && conversation.run.background && !conversation.record.rest) conversation.beginTurn();
      conversation.background(running);
      return;
    }
    case "api_retry": {
      const message = `API error ${[line.error_status, line.error].filter(Boolean).join(": ")}`;
      const failure = failureOf(conversation.notes, message, line.error_status ?? 503, line.error);
      conversation.retrying(failure, line.attempt, line.retry_delay_ms);
      return;
    }
  }
}

function handleAssistant(
  conversation: ClaudeConversation,
  { message, error, parent_tool_use_id }: Line<"assistant">,
): void {
  conversation.markSaved();
  if (error) {
    if (!parent_tool_use_id) conversation.notes.error = error;
    return;
  }
  for (const { type, text = "", id = "", name, input } of message.content) {
    if (type === "tool_use") conversation.toolStarted(id, `${name} ${summarizeInput(input)}`);
    if (type !== "text" || parent_tool_use_id) continue;
    conversation.notes.text += text;
    conversation.log("text", text);
  }
  if (parent_tool_use_id) pollUsage(conversation);
}

function isOutOfContinuations({ cutOff }: Notes): boolean {
  return cutOff.length > MAX_CONTINUATIONS;
}

/** A failed request still has the subtype `success`. */
function outcomeOf(notes: Notes, line: Line<"result">): Outcome {
  const { cutOff, error } = notes;
  if (isOutOfContinuations(notes) || (line.is_error && error === "max_output_tokens")) {
    return { kind: "truncated", text: cutOff.join(""), continuations: Math.max(0, cutOff.length - 1) };
  }
  if (!line.is_error) return { kind: "finished", text: cutOff.join("") + (line.result ?? "") };
  if (line.terminal_reason?.startsWith("aborted")) return { kind: "interrupted" };
  const message = line.result || line.errors.join("\n") || `Claude Code stopped: ${line.terminal_reason}`;
  return { kind: "failed", failure: failureOf(notes, message, line.api_error_status, error) };
}

function failureOf({ resetAt }: Notes, message: string, status?: number | null, error?: string | null): Failure {
  const failure = providerFailure(message, status);
  // Only a subscription's limit comes with the time of its reset.
  if (resetAt && status === 429) return { ...failure, cause: "quota", resetAt };
  return failure.cause === "other" ? { ...failure, cause: CAUSES[error ?? ""] ?? "other" } : failure;
}

/**
 * The guard has dealt with most calls. These are questions, calls that the person's own settings want confirmed, and
 * every call where an organisation has turned hooks off.
 */
function handleRequest(conversation: ClaudeConversation, { request_id, request }: Line<"control_request">): void {
  const { subtype, tool_name, input } = request;
  if (subtype !== "can_use_tool") {
    conversation.send({ type: "control_response", response: { subtype: "error", request_id, error: "Not supported" } });
    return;
  }
  const questions = tool_name === "AskUserQuestion" && questionsSchema.safeParse(input).data?.questions;
  if (questions) {
    const asks = questions.map(({ question, options }) => ({
      text: question,
      options: options.map(({ label }) => label),
    }));
    conversation.askQuestions(request_id, asks, input);
    return;
  }
  const { policy, camp, readable } = conversation.spec;
  const action = toAction(camp.path, tool_name, input);
  const { decision, request: requested, refusal } = judge({ policy, camp: camp.path, readable }, action);
  const confirm = decision === "ask" || action.kind === "other" || request.decision_reason_type === "rule";
  if (decision === "deny") respond(conversation, request_id, { granted: false, reason: refusal });
  else if (confirm) conversation.askPermission(request_id, requested, null);
  else respond(conversation, request_id, { granted: true, answers: [] });
}

function respond(conversation: ClaudeConversation, request_id: string, reply: Reply, updatedInput?: object): void {
  const response = reply.granted ? { behavior: "allow", updatedInput } : { behavior: "deny", message: reply.reason };
  conversation.send({ type: "control_response", response: { subtype: "success", request_id, response } });
}
