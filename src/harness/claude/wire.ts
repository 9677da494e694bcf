import { z } from "zod";

export const HEADLESS = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

const modelUsage = z.record(
  z.string(),
  z.object({
    inputTokens: z.number(),
    outputTokens: z.number(),
    cacheReadInputTokens: z.number().default(0),
    cacheCreationInputTokens: z.number().default(0),
    costUSD: z.number().default(0),
    costBasis: z.string().optional(),
  }),
);
export type ModelUsage = z.infer<typeof modelUsage>;

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
});

/** Set on the lines of a subagent. */
const parent_tool_use_id = z.string().nullish();

const system = z.discriminatedUnion("subtype", [
  z.object({ type: z.literal("system"), subtype: z.literal("init"), session_id: z.string(), model: z.string() }),
  z.object({ type: z.literal("system"), subtype: z.literal("session_state_changed"), state: z.string() }),
  z.object({
    type: z.literal("system"),
    subtype: z.literal("background_tasks_changed"),
    tasks: z.array(z.object({ ambient: z.boolean().optional() })),
  }),
  z.object({
    type: z.literal("system"),
    subtype: z.literal("api_retry"),
    attempt: z.number(),
    retry_delay_ms: z.number(),
    error_status: z.number().nullish(),
    error: z.string().optional(),
  }),
]);

/** The lines of `claude -p --output-format stream-json` that vx acts on. */
export const lineSchema = z.discriminatedUnion("type", [
  system,
  z.object({ type: z.literal("command_lifecycle"), command_uuid: z.string(), state: z.string() }),
  z.object({
    type: z.literal("assistant"),
    message: z.object({ content: z.array(block) }),
    error: z.string().optional(),
    parent_tool_use_id,
  }),
  z.object({ type: z.literal("user"), message: z.object({ content: z.array(block) }) }),
  z.object({
    type: z.literal("stream_event"),
    event: z.object({ type: z.string(), delta: z.object({ stop_reason: z.string().nullish() }).optional() }),
    parent_tool_use_id,
  }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().optional() }),
  }),
  z.object({
    type: z.literal("result"),
    is_error: z.boolean(),
    terminal_reason: z.string().nullish(),
    api_error_status: z.number().nullish(),
    result: z.string().nullish(),
    errors: z.array(z.string()).catch([]),
    modelUsage: modelUsage.optional().catch(undefined),
  }),
  z.object({
    type: z.literal("control_request"),
    request_id: z.string(),
    request: z.object({
      subtype: z.string(),
      tool_name: z.string().default(""),
      input: z.record(z.string(), z.unknown()).default({}),
      decision_reason_type: z.string().optional(),
    }),
  }),
  z.object({ type: z.literal("control_cancel_request"), request_id: z.string() }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({
      request_id: z.string(),
      response: z
        .object({ session: z.object({ model_usage: modelUsage }), rate_limits_available: z.boolean().optional() })
        .optional()
        .catch(undefined),
    }),
  }),
]);
export type Line<Type> = Extract<z.infer<typeof lineSchema>, { type: Type }>;

export const questionsSchema = z.object({
  questions: z.array(z.object({ question: z.string(), options: z.array(z.object({ label: z.string() })) })).min(1),
});

const listedModel = z.object({
  value: z.string(),
  resolvedModel: z.string().optional(),
  supportedEffortLevels: z.array(z.string()).default([]),
});

const listing = z.object({
  models: z.array(listedModel).optional(),
  applied: z.object({ model: z.string().nullish(), apiProvider: z.string().nullish() }).optional(),
  effective: z.object({ env: z.object({ ANTHROPIC_BASE_URL: z.string().optional() }).catch({}) }).optional(),
});
export type Listing = z.infer<typeof listing>;

/** The replies to `initialize` and `get_settings`. An error reply parses as an empty listing. */
export const listingSchema = z.object({
  type: z.literal("control_response"),
  response: z.object({ request_id: z.string(), response: listing.catch({}) }),
});
