import { z } from "zod";
import { build } from "../../base/installation.ts";
import { isImage, unpack } from "../detached/attachments.ts";
import type { Conversation } from "../detached/conversation.ts";
import type { Dialect } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import { addUsage, type Failure, NO_USAGE, type Outcome, type Usage, usageSchema } from "../events.ts";
import { usageSince } from "../usage.ts";
import { handleRequest, replyTargetSchema, respond } from "./approvals.ts";
import { sandboxOf } from "./confinement.ts";
import { campTrust, campTrustSchema, NO_TRUST, TRUST_REQUEST } from "./trust.ts";
import {
  type Item,
  type Notification,
  notificationSchema,
  type Response,
  requestSchema,
  responseSchema,
  type Tokens,
  type TurnError,
} from "./wire.ts";

const notesSchema = z.object({
  /** The running turn of each thread: the soldier's own, and its subagents'. */
  turns: z.record(z.string(), z.string()).default(() => ({})),
  lastTurn: z.string().default(""),
  /** Commands that have not ended. One may outlast its turn. */
  commands: z.array(z.string()).default(() => []),
  patches: z.record(z.string(), z.array(z.string())).default(() => ({})),
  totals: z.record(z.string(), usageSchema).default(() => ({})),
  text: z.string().default(""),
  /** Questions that the model asked without waiting for an answer. Cleared when it next uses a tool. */
  questions: z.string().default(""),
  retries: z.number().default(0),
  resetAt: z.number().nullable().default(null),
  trust: campTrustSchema.default(NO_TRUST),
});
type Notes = z.infer<typeof notesSchema>;
type CodexConversation = Conversation<Notes>;

const PROMPT = "prompt:";
const TOOL_ITEMS = /^(commandExecution|fileChange|\w+ToolCall|webSearch|imageView|imageGeneration|sleep)$/;
const CAUSES: [Failure["cause"], RegExp][] = [
  ["quota", /usageLimitExceeded|SpendLimitExceeded/],
  ["rate_limit", /rateLimitExceeded/],
  ["auth", /unauthorized/],
  ["model", /modelNotFound/],
  ["outage", /serverOverloaded|internalServerError|Unavailable|"httpStatusCode":null/],
];

export const HANDSHAKE = [
  { id: "initialize", method: "initialize", params: { clientInfo: { name: "vx", version: build.version } } },
  { method: "initialized" },
];

export const dialect: Dialect<Notes> = {
  notes: notesSchema,

  initialize(conversation) {
    for (const line of [...HANDSHAKE, TRUST_REQUEST]) conversation.send(line);
  },

  prompt(conversation, message) {
    const { text, files } = unpack(message, isImage);
    const input = [{ type: "text", text }, ...files.map(({ path }) => ({ type: "localImage", path }))];
    // If a turn is running, `turn/start` adds the message to it.
    const params = {
      threadId: conversation.record.session,
      clientUserMessageId: message.id,
      input,
      effort: conversation.spec.effort,
    };
    conversation.send({ id: PROMPT + message.id, method: "turn/start", params });
  },

  handleLine(conversation, line) {
    const { id, method } = Object(line);
    if (method === undefined && id === TRUST_REQUEST.id) {
      conversation.notes.trust = campTrust(line, conversation.spec);
      conversation.send({ id: "hooks", method: "hooks/list", params: { cwds: [conversation.spec.camp.path] } });
    } else if (method === undefined) {
      const response = responseSchema.safeParse(line).data;
      if (response) handleResponse(conversation, response);
    } else if (id !== undefined) {
      handleRequest(conversation, requestSchema.safeParse(line).data ?? { id, method: "", params: { questions: [] } });
    } else {
      const notification = notificationSchema.safeParse(line).data;
      if (notification) handleNotification(conversation, notification);
    }
    const { commands, turns } = conversation.notes;
    conversation.background(
      commands.length > 0 || Object.keys(turns).some((thread) => thread !== conversation.record.session),
    );
  },

  reply(conversation, request, reply) {
    if (!reply.granted && request.kind === "permission") {
      // A refusal cannot carry a reason, so the reason is sent as a separate message.
      const params = { threadId: conversation.record.session, expectedTurnId: ownTurn(conversation) };
      conversation.send({
        id: "reason",
        method: "turn/steer",
        params: { ...params, input: [{ type: "text", text: reply.reason }] },
      });
    }
    respond(conversation, replyTargetSchema.parse(request.data), reply);
  },

  interrupt(conversation) {
    const params = { threadId: conversation.record.session, turnId: ownTurn(conversation) };
    conversation.send({ id: "interrupt", method: "turn/interrupt", params });
  },
};

function ownTurn({ notes, record }: CodexConversation): string | undefined {
  return notes.turns[record.session ?? ""];
}

function handleResponse(conversation: CodexConversation, { id, error, result }: Response): void {
  if (id === "reason" || id === "interrupt") return;
  // A rejected prompt counts as heard, since sending it again would fail in the same way.
  if (id.startsWith(PROMPT)) conversation[error ? "markHeard" : "markHeld"](id.slice(PROMPT.length));
  if (id === "thread" && error?.message.includes("no rollout found")) {
    conversation.sessionLost();
  } else if (error) {
    conversation.refuse(providerFailure(error.message));
  } else if (id === "hooks") {
    openThread(
      conversation,
      result?.data?.[0]?.hooks.find(({ source }) => source === "sessionFlags"),
    );
  } else if (result?.thread) {
    conversation.identify(result.thread.id, result.model);
    conversation.ready();
  } else if (result?.turn && result.turn.id !== conversation.notes.lastTurn) {
    conversation.notes.turns[conversation.record.session ?? ""] = result.turn.id;
    conversation.beginTurn();
  }
}

function openThread(conversation: CodexConversation, guard: { key: string; currentHash: string } | undefined): void {
  const { spec, record } = conversation;
  const { projects, hooks } = conversation.notes.trust;
  if (!guard) {
    conversation.refuse({
      cause: "other",
      message: "Codex is set to run no hooks, so vx cannot hold a soldier to its role.",
    });
    return;
  }
  // No `cwd`: given one, Codex would mark the repository as trusted in the person's own configuration.
  const params = {
    model: spec.model,
    sandbox: sandboxOf(spec.policy),
    approvalPolicy: "on-request",
    approvalsReviewer: "user",
    developerInstructions: spec.instructions,
    // Codex runs only the hooks that it has been told to trust, and vx adds none but its own.
    config: { projects, "hooks.state": { ...hooks, [guard.key]: { trusted_hash: guard.currentHash } } },
  };
  const resumed = { ...params, threadId: record.session, excludeTurns: true };
  conversation.send({
    id: "thread",
    ...(record.resumable ? { method: "thread/resume", params: resumed } : { method: "thread/start", params }),
  });
}

function handleNotification(conversation: CodexConversation, { method, params }: Notification): void {
  const { notes } = conversation;
  const own = "threadId" in params && params.threadId === conversation.record.session;
  switch (method) {
    case "turn/started":
      notes.turns[params.threadId] = params.turn.id;
      if (!own) break;
      Object.assign(notes, { text: "", questions: "", retries: 0 });
      conversation.beginTurn();
      break;
    case "turn/completed":
      delete notes.turns[params.threadId];
      if (!own) break;
      notes.lastTurn = params.turn.id;
      conversation.markSaved();
      conversation.finishTurn(outcomeOf(notes, params.turn.status, params.turn.error));
      break;
    case "item/started":
      startItem(conversation, params.item);
      break;
    case "item/completed":
      endItem(conversation, params.item, own);
      break;
    case "hook/completed":
      if (params.run.status === "blocked")
        conversation.log("error", params.run.entries.map(({ text }) => text).join("\n"));
      break;
    case "thread/tokenUsage/updated": {
      const total = toUsage(params.tokenUsage.total);
      const earlier = notes.totals[params.threadId];
      // A thread's total includes usage from before a resume or a fork, so the first one seen is only a baseline.
      const isCurrentTurn = params.turnId === notes.turns[params.threadId];
      const added = earlier ? usageSince(earlier, total) : isCurrentTurn ? toUsage(params.tokenUsage.last) : NO_USAGE;
      notes.totals[params.threadId] = total;
      conversation.usage(addUsage(conversation.record.usage, added));
      break;
    }
    case "error":
      // Codex does not say how long it will wait. Its pauses start at 200 ms and double.
      if (own && params.willRetry)
        conversation.retrying(
          failureOf(notes, params.error),
          ++notes.retries,
          Math.min(100 * 2 ** notes.retries, 60_000),
        );
      break;
    case "serverRequest/resolved":
      conversation.closeRequest(String(params.requestId));
      break;
    case "account/rateLimits/updated": {
      const spent = [params.rateLimits.primary, params.rateLimits.secondary].filter(
        (one) => one && one.usedPercent >= 100,
      );
      notes.resetAt = Math.max(0, ...spent.map((one) => (one?.resetsAt ?? 0) * 1000)) || null;
    }
  }
}

function startItem(conversation: CodexConversation, item: Item): void {
  const { notes } = conversation;
  if (item.type !== "userMessage") {
    notes.retries = 0;
    conversation.markSaved();
  }
  // Count the subagent as running now: its turn is announced a moment later, when the soldier's may have ended.
  if (item.kind === "started" && item.agentThreadId) notes.turns[item.agentThreadId] ??= "";
  if (!TOOL_ITEMS.test(item.type)) return;
  notes.questions = "";
  const paths = item.changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
  if (item.type === "commandExecution") notes.commands.push(item.id);
  if (item.type === "fileChange") notes.patches[item.id] = paths;
  const command = item.commandActions.length === 1 ? item.commandActions[0]?.command : item.command;
  const name =
    item.type === "commandExecution" ? "shell" : item.type === "fileChange" ? "edit" : (item.tool ?? item.type);
  conversation.toolStarted(item.id, `${name} ${command ?? item.query ?? paths.join(" ")}`);
}

function endItem(conversation: CodexConversation, item: Item, own: boolean): void {
  const { notes } = conversation;
  notes.commands = notes.commands.filter((id) => id !== item.id);
  delete notes.patches[item.id];
  conversation.toolEnded(item.id);
  if (item.clientId) conversation.markHeard(item.clientId);
  if (item.kind !== "started" && notes.turns[item.agentThreadId ?? ""] === "")
    delete notes.turns[item.agentThreadId ?? ""];
  if (!own || item.type !== "agentMessage" || !item.text) return;
  if (item.questions.length > 0) notes.questions = item.text;
  else notes.text = item.text;
  conversation.log("text", item.text);
}

function outcomeOf(notes: Notes, status: string, error: TurnError | null | undefined): Outcome {
  if (status === "completed") {
    const waits = notes.questions && !notes.text.includes("needs-decision:");
    return { kind: "finished", text: waits ? `${notes.text}\n\nneeds-decision: ${notes.questions}` : notes.text };
  }
  if (status === "interrupted") return { kind: "interrupted" };
  if (error?.message.includes("max_output_tokens")) return { kind: "truncated", text: notes.text, continuations: 0 };
  return { kind: "failed", failure: failureOf(notes, error ?? { message: "The turn failed." }) };
}

function failureOf({ resetAt }: Notes, { message, codexErrorInfo, additionalDetails }: TurnError): Failure {
  const info = JSON.stringify(codexErrorInfo ?? null);
  const status = /"httpStatusCode":(\d+)/.exec(info)?.[1];
  const failure = providerFailure(
    [message, additionalDetails].filter(Boolean).join(": "),
    status ? Number(status) : null,
  );
  const cause = CAUSES.find(([, names]) => names.test(info))?.[0] ?? failure.cause;
  return { ...failure, cause, ...(resetAt && cause === "quota" && { resetAt }) };
}

function toUsage({ inputTokens, cachedInputTokens, cacheWriteInputTokens, outputTokens }: Tokens): Usage {
  return {
    input: Math.max(0, inputTokens - cachedInputTokens - cacheWriteInputTokens),
    output: outputTokens,
    cacheRead: cachedInputTokens,
    cacheWrite: cacheWriteInputTokens,
    cost: null,
  };
}
