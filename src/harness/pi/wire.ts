import { z } from "zod";

const usageSchema = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  cost: z.object({ total: z.number() }),
});
export type PiUsage = z.infer<typeof usageSchema>;

const modelSchema = z.object({ provider: z.string(), id: z.string(), reasoning: z.boolean().optional() });

/** The lines of `pi --mode rpc` that vx acts on. */
export const lineSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("response"),
    id: z.string().optional(),
    command: z.string(),
    error: z.string().optional(),
    data: z
      .object({
        disposition: z.string().optional(),
        sessionId: z.string().optional(),
        messageCount: z.number().optional(),
        model: modelSchema.nullish(),
        models: z.array(modelSchema).optional(),
      })
      .nullish(),
  }),
  z.object({ type: z.literal("agent_start") }),
  z.object({ type: z.literal("agent_settled"), aborted: z.boolean() }),
  z.object({
    type: z.literal("message_end"),
    message: z.object({
      role: z.string(),
      content: z.array(z.object({ type: z.string(), text: z.string().optional() })).catch([]),
      usage: usageSchema.optional().catch(undefined),
      stopReason: z.string().optional(),
      errorMessage: z.string().optional(),
    }),
  }),
  z.object({
    type: z.literal("tool_execution_start"),
    toolCallId: z.string(),
    toolName: z.string(),
    args: z.unknown(),
  }),
  z.object({ type: z.literal("tool_execution_end"), toolCallId: z.string() }),
  z.object({ type: z.literal("compaction_end"), result: z.object({ usage: usageSchema }) }),
  z.object({ type: z.literal("auto_retry_start"), attempt: z.number(), delayMs: z.number(), errorMessage: z.string() }),
  z.object({
    type: z.literal("extension_ui_request"),
    id: z.string(),
    method: z.enum(["select", "confirm", "input", "editor"]),
    title: z.string(),
    message: z.string().optional(),
    options: z.array(z.string()).default([]),
    timeout: z.number().nullish(),
  }),
]);
export type Line<Type> = Extract<z.infer<typeof lineSchema>, { type: Type }>;
