import { z } from "zod";

const threadId = z.string();
const requestId = z.union([z.string(), z.number()]);

const errorSchema = z.object({
  message: z.string(),
  codexErrorInfo: z.unknown().optional(),
  additionalDetails: z.string().nullish(),
});
export type TurnError = z.infer<typeof errorSchema>;

const tokensSchema = z.object({
  inputTokens: z.number(),
  cachedInputTokens: z.number().default(0),
  cacheWriteInputTokens: z.number().default(0),
  outputTokens: z.number(),
});
export type Tokens = z.infer<typeof tokensSchema>;

const itemSchema = z.object({
  type: z.string(),
  id: z.string(),
  text: z.string().optional(),
  clientId: z.string().nullish(),
  command: z.string().optional(),
  commandActions: z.array(z.object({ command: z.string() })).catch([]),
  changes: z.array(z.object({ path: z.string(), kind: z.object({ move_path: z.string().nullish() }) })).catch([]),
  tool: z.string().optional().catch(undefined),
  query: z.string().optional().catch(undefined),
  kind: z.string().optional().catch(undefined),
  agentThreadId: z.string().optional().catch(undefined),
  /** Set on a message that puts questions without waiting for the answers. */
  questions: z.array(z.unknown()).catch([]),
});
export type Item = z.infer<typeof itemSchema>;

const windowSchema = z.object({ usedPercent: z.number(), resetsAt: z.number().nullish() }).nullish();

function notification<const Method extends string, Params extends z.ZodRawShape>(method: Method, params: Params) {
  return z.object({ method: z.literal(method), params: z.object(params) });
}

/** The notifications of `codex app-server` that vx acts on. */
export const notificationSchema = z.discriminatedUnion("method", [
  notification("turn/started", { threadId, turn: z.object({ id: z.string() }) }),
  notification("turn/completed", {
    threadId,
    turn: z.object({ id: z.string(), status: z.string(), error: errorSchema.nullish() }),
  }),
  notification("item/started", { threadId, item: itemSchema }),
  notification("item/completed", { threadId, item: itemSchema }),
  notification("hook/completed", {
    run: z.object({ status: z.string(), entries: z.array(z.object({ text: z.string() })) }),
  }),
  notification("thread/tokenUsage/updated", {
    threadId,
    turnId: z.string().nullish(),
    tokenUsage: z.object({ total: tokensSchema, last: tokensSchema }),
  }),
  notification("error", { threadId, error: errorSchema, willRetry: z.boolean() }),
  notification("serverRequest/resolved", { requestId }),
  notification("account/rateLimits/updated", {
    rateLimits: z.object({ primary: windowSchema, secondary: windowSchema }),
  }),
]);
export type Notification = z.infer<typeof notificationSchema>;

/** The server's own requests. Their ids may equal those of vx's, so only `method` tells them from responses. */
export const requestSchema = z.object({
  id: requestId,
  method: z.string(),
  params: z.object({
    itemId: z.string().optional(),
    command: z.string().nullish(),
    reason: z.string().nullish(),
    message: z.string().optional(),
    /** The extra permissions that Codex requests. A null value means not requested. */
    permissions: z.record(z.string(), z.unknown()).optional(),
    questions: z
      .array(
        z.object({ id: z.string(), question: z.string(), options: z.array(z.object({ label: z.string() })).nullish() }),
      )
      .default([]),
  }),
});
export type ServerRequest = z.infer<typeof requestSchema>;

const hookSchema = z.object({ key: z.string(), source: z.string(), currentHash: z.string() });

export const hookStateSchema = z.object({
  trusted_hash: z.string().optional().catch(undefined),
  enabled: z.boolean().optional().catch(undefined),
});

export const responseSchema = z.object({
  id: z.string(),
  error: z.object({ message: z.string() }).optional(),
  result: z
    .object({
      data: z.array(z.object({ hooks: z.array(hookSchema) })).optional(),
      thread: z.object({ id: z.string() }).optional(),
      model: z.string().optional(),
      turn: z.object({ id: z.string() }).optional(),
    })
    .optional(),
});
export type Response = z.infer<typeof responseSchema>;

export const modelsSchema = z.object({
  id: z.literal("models"),
  result: z.object({
    data: z.array(
      z.object({
        model: z.string(),
        isDefault: z.boolean(),
        supportedReasoningEfforts: z.array(z.object({ reasoningEffort: z.string() })),
      }),
    ),
  }),
});

export const configSchema = z.object({
  id: z.literal("config"),
  result: z.object({
    config: z.object({
      model: z.string().nullish(),
      model_provider: z.string().nullish(),
      openai_base_url: z.string().nullish(),
    }),
  }),
});

/** The reply to `config/read`, for what the person has trusted. Both maps are keyed by paths. */
export const trustSchema = z.object({
  id: z.literal("trust"),
  result: z.object({
    config: z.object({
      projects: z.record(z.string(), z.object({ trust_level: z.string().nullish() })).catch({}),
      hooks: z.object({ state: z.record(z.string(), hookStateSchema) }).catch({ state: {} }),
    }),
  }),
});
