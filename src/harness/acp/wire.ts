import { z } from "zod";
import { usageSchema } from "../events.ts";

/** Commands from the sentinel to the bridge. */
export const commandSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("open"),
    session: z.string().nullable(),
    model: z.string().nullable(),
    effort: z.string().nullable(),
    instructions: z.string(),
  }),
  z.object({ type: z.literal("prompt"), id: z.string(), text: z.string(), attachments: z.array(z.string()) }),
  z.object({ type: z.literal("cancel") }),
  z.object({ type: z.literal("list_models") }),
]);
export type BridgeCommand<Type = string> = z.infer<typeof commandSchema> & { type: Type };

/** Events that OpenCode 1.x does not send over ACP. The guard inside it sends them to the bridge instead. */
export const guardEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("guarding") }),
  z.object({ type: z.literal("step"), session: z.string(), usage: usageSchema, truncated: z.boolean() }),
  z.object({ type: z.literal("retry"), message: z.string(), attempt: z.number(), at: z.number() }),
  z.object({ type: z.literal("error"), session: z.string(), status: z.number().optional() }),
]);
export type GuardEvent = z.infer<typeof guardEventSchema>;

/** Events from the bridge to the sentinel. */
export const bridgeEventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("opened"), session: z.string(), model: z.string().optional(), resumes: z.boolean() }),
  z.object({ type: z.literal("refused"), message: z.string(), status: z.number().optional() }),
  z.object({ type: z.literal("started"), id: z.string() }),
  z.object({ type: z.literal("streaming") }),
  z.object({ type: z.literal("text"), text: z.string() }),
  z.object({ type: z.literal("tool"), id: z.string(), description: z.string() }),
  z.object({ type: z.literal("tool_ended"), id: z.string() }),
  z.object({ type: z.literal("used"), usage: usageSchema }),
  z.object({ type: z.literal("retry"), message: z.string(), attempt: z.number(), at: z.number() }),
  z.object({ type: z.literal("stopped"), reason: z.string(), text: z.string() }),
  z.object({ type: z.literal("failed"), message: z.string(), status: z.number().optional() }),
  z.object({
    type: z.literal("models"),
    names: z.array(z.string()),
    current: z.string().optional(),
    efforts: z.array(z.string()),
  }),
]);
export type BridgeEvent = z.infer<typeof bridgeEventSchema>;
