import { z } from "zod";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import { paneSchema } from "../terminal/panes.ts";

export const commanderSchema = z.object({
  id: z.string(),
  harness: z.enum(BUILT_IN_HARNESSES),
  session: z.string().nullable(),
  pathVariables: z.record(z.string(), z.string()),
  program: z.string().nullable(),
  model: z.string().nullable(),
  /** Its commands come from a service that serves many UIs, so only its pane can say where it is shown. */
  isShared: z.boolean(),
  /** Why the harness's inbox cannot reach it, or null if it can. */
  noInbox: z.string().nullable(),
  /** A file that exists only while its session is open. */
  openMark: z.string().nullable(),
  /** The UI process in which it was seen. */
  ui: z.object({ pid: z.number(), started: z.string() }).nullable(),
  pane: paneSchema.nullable(),
  /** True once it has been seen in `pane`. Until then `pane` comes only from its variables, which may have leaked. */
  inPane: z.boolean(),
  projects: z.array(z.string()),
  seenAt: z.number(),
  /** Why it is gone, or null while it is live. */
  gone: z.string().nullable(),
  /** By project id, the commander that succeeded this one after it had gone. */
  heirs: z.record(z.string(), z.string()),
});
export type CommanderRecord = z.infer<typeof commanderSchema>;

/** What can be learned about a commander from one command. */
export type DetectedCommander = Omit<CommanderRecord, "projects" | "seenAt" | "gone" | "heirs">;
