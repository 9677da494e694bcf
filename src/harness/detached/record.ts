import { z } from "zod";
import { failureSchema, NO_USAGE, usageSchema } from "../events.ts";

const outcomeSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("finished"), text: z.string() }),
  z.object({ kind: z.literal("truncated"), text: z.string(), continuations: z.number() }),
  z.object({ kind: z.literal("failed"), failure: failureSchema }),
  z.object({ kind: z.literal("interrupted") }),
]);

/** One request of the harness. A form has several asks, which are put one at a time. */
const requestSchema = z.object({
  id: z.string(),
  /** The guard asks through files; the harness itself through its stream. */
  from: z.enum(["guard", "harness"]),
  kind: z.enum(["question", "permission"]),
  asks: z.array(z.object({ text: z.string(), options: z.array(z.string()) })),
  answers: z.array(z.string()),
  /** Whatever the dialect needs for its reply. */
  data: z.unknown(),
});
export type Request = z.infer<typeof requestSchema>;

/** State that is valid only while one process of the harness lives. `keeper` identifies its supervisor shell. */
const runSchema = z.object({
  keeper: z.object({ pid: z.number(), started: z.string() }),
  /** How much of the output this record takes into account. */
  offset: z.number(),
  /** The latest input and where it belongs. It is stored first and sent afterwards. */
  outbox: z.object({ position: z.number(), text: z.string() }),
  /** Whether the harness takes prompts yet. */
  ready: z.boolean(),
  busy: z.boolean(),
  background: z.boolean(),
  tools: z.array(z.string()),
  requests: z.array(requestSchema),
  /** How the latest turn ended, while something else may still follow it. */
  outcome: outcomeSchema.nullable(),
  /** The dialect's own state. */
  notes: z.unknown(),
});
export type Run = z.infer<typeof runSchema>;

/** The stored state of a detached soldier. Replaying the output after `run.offset` gives the current state. */
export const soldierRecordSchema = z.object({
  session: z.string().nullable(),
  /** Whether the harness has stored the session. Until then, a new process starts a new one. */
  resumable: z.boolean(),
  model: z.string().nullable(),
  usage: usageSchema,
  /** The ids of all messages, oldest first. */
  accepted: z.array(z.string()),
  /** The messages that would be lost with the process, and that the next one is then given. */
  unsaved: z.array(
    z.object({
      id: z.string(),
      text: z.string(),
      attachments: z.array(z.string()),
      /** `held`: the harness has it in a queue of its own. `heard`: it is part of the conversation. */
      stage: z.enum(["queued", "sent", "held", "heard"]),
    }),
  ),
  launches: z.number(),
  turns: z.number(),
  /** How the soldier's last turn ended. Null while it works. */
  rest: z
    .union([outcomeSchema, z.object({ kind: z.literal("vanished"), reason: z.string(), resumable: z.boolean() })])
    .nullable(),
  /** The size of the log that goes with this record. */
  logSize: z.number(),
  run: runSchema.nullable(),
});
export type SoldierRecord = z.infer<typeof soldierRecordSchema>;

export function newRecord(): SoldierRecord {
  return {
    session: null,
    resumable: false,
    model: null,
    usage: NO_USAGE,
    accepted: [],
    unsaved: [],
    launches: 0,
    turns: 0,
    rest: null,
    logSize: 0,
    run: null,
  };
}

export function newRun(supervisor: Run["keeper"], notes: unknown): Run {
  return {
    keeper: supervisor,
    offset: 0,
    outbox: { position: 0, text: "" },
    ready: false,
    busy: false,
    background: false,
    tools: [],
    requests: [],
    outcome: null,
    notes,
  };
}
