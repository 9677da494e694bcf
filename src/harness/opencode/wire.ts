// The parts of OpenCode's wire format that vx reads. Parsing drops every other field, keys among them.
import { z } from "zod";

export const errorSchema = z.object({
  type: z.string(),
  message: z.string(),
  status: z.number().optional(),
  retryAfterMs: z.number().optional(),
});
export type WireError = z.infer<typeof errorSchema>;

const spendingSchema = z.object({
  cost: z.number(),
  tokens: z.object({
    input: z.number(),
    output: z.number(),
    reasoning: z.number(),
    cache: z.object({ read: z.number(), write: z.number() }),
  }),
});
export type Spending = z.infer<typeof spendingSchema>;

const modelRefSchema = z.object({ providerID: z.string(), id: z.string(), variant: z.string().optional() });
export type ModelRef = z.infer<typeof modelRefSchema>;

export const sessionSchema = spendingSchema.extend({
  id: z.string(),
  parentID: z.string().optional(),
  model: modelRefSchema.optional(),
  /** `busy` is set once it has begun a turn. */
  time: z.object({ busy: z.number().optional() }),
});
export type Session = z.infer<typeof sessionSchema>;

export const permissionSchema = z.object({
  id: z.string(),
  sessionID: z.string(),
  action: z.string(),
  resources: z.array(z.string()),
});
export type Permission = z.infer<typeof permissionSchema>;

const fieldSchema = z.object({
  key: z.string(),
  type: z.string(),
  title: z.string().optional(),
  description: z.string().optional(),
  hidden: z.boolean().optional(),
  options: z.array(z.object({ value: z.string(), label: z.string() })).default([]),
});
export type Field = z.infer<typeof fieldSchema>;

export const formSchema = z.object({
  id: z.string(),
  sessionID: z.string(),
  title: z.string(),
  fields: z.array(fieldSchema),
});
export type Form = z.infer<typeof formSchema>;

export const shellSchema = z.object({ id: z.string(), metadata: z.object({ sessionID: z.string().optional() }) });

/** One shape for all kinds of message, so that a kind added later still parses. */
export const messageSchema = z.object({
  id: z.string(),
  type: z.string(),
  time: z.object({ created: z.number() }),
  text: z.string().optional(),
  description: z.string().optional(),
  model: modelRefSchema.optional(),
  content: z
    .array(
      z.object({
        type: z.string(),
        text: z.string().optional(),
        name: z.string().optional(),
        state: z.object({ input: z.unknown().optional(), error: errorSchema.optional() }).optional(),
      }),
    )
    .default([]),
  finish: z.string().optional(),
  outcome: z.string().optional(),
  error: errorSchema.optional(),
});
export type WireMessage = z.infer<typeof messageSchema>;

const inSession = z.object({ sessionID: z.string() });
const inInbox = inSession.extend({ inboxID: z.string() });
const inTool = inSession.extend({ id: z.string() });

/** The stream is filtered to these. */
const EVENTS = {
  "session.created": inSession.extend({ parentID: z.string().optional() }),
  "session.deleted": inSession,
  "session.execution.started": inSession,
  "session.execution.succeeded": inSession,
  "session.execution.failed": inSession.extend({ error: errorSchema }),
  "session.execution.interrupted": inSession.extend({ reason: z.string().optional() }),
  "session.inbox.enqueued": inInbox.extend({
    item: z.object({ type: z.string(), payload: z.object({ text: z.string().optional() }).catch({}) }),
  }),
  "session.inbox.delivered": inInbox,
  "session.inbox.cancelled": inInbox,
  "session.step.started": inSession.extend({ model: modelRefSchema }),
  "session.step.streamed": inSession,
  "session.step.ended": inSession.extend({ finish: z.string().optional() }),
  "session.text.delta": inSession,
  "session.reasoning.delta": inSession,
  "session.text.ended": inSession.extend({ text: z.string() }),
  "session.tool.input.started": inTool.extend({ name: z.string() }),
  "session.tool.called": inTool.extend({ input: z.unknown() }),
  "session.tool.failed": inTool.extend({ error: errorSchema }),
  "session.retry.scheduled": inSession.extend({ attempt: z.number(), at: z.number(), error: errorSchema }),
  "session.usage.updated": inSession.extend(spendingSchema.shape),
  "permission.asked": permissionSchema,
  "permission.replied": inSession.extend({ requestID: z.string() }),
  "form.created": z.object({ form: formSchema }),
  "form.replied": inSession.extend({ id: z.string() }),
  "form.cancelled": inSession.extend({ id: z.string() }),
  "shell.created": z.object({ info: shellSchema }),
  "shell.exited": z.object({ id: z.string() }),
  "shell.deleted": z.object({ id: z.string() }),
};
type Events = typeof EVENTS;

export const EVENT_TYPES = Object.keys(EVENTS);

export type ServiceEvent = {
  [Type in keyof Events]: { id: string; type: Type; data: z.infer<Events[Type]> };
}[keyof Events];

const frameSchema = z.object({ id: z.string(), type: z.string(), data: z.unknown() });

/** Undefined for an event of no interest: OpenCode before 2.2 does not filter the stream. */
export function parseEvent(text: string): ServiceEvent | undefined {
  const { id, type, data } = frameSchema.parse(JSON.parse(text));
  if (!Object.hasOwn(EVENTS, type)) return undefined;
  return { id, type, data: EVENTS[type as keyof Events].parse(data) } as ServiceEvent;
}

/** The query that makes a route act on one directory. */
export function inDirectory(directory: string): string {
  return `?location[directory]=${encodeURIComponent(directory)}`;
}
