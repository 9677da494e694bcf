import { z } from "zod";
import { BUILT_IN_HARNESSES } from "../harness/registry.ts";
import { paneSchema } from "../terminal/panes.ts";

export const commanderSchema = z.object({
  id: z.string(),
  harness: z.enum(BUILT_IN_HARNESSES),
  session: z.string().nullable(),
  places: z.record(z.string(), z.string()),
  program: z.string().nullable(),
  model: z.string().nullable(),
  /** Its commands come from a service that serves many UIs, so only its pane can say where it is shown. */
  isShared: z.boolean(),
  /** Why its harness's inbox does not reach it. */
  noInbox: z.string().nullable(),
  /** A file that is there only while its session is open. */
  openMark: z.string().nullable(),
  /** The process in which it was seen. */
  ui: z.object({ pid: z.number(), started: z.string() }).nullable(),
  pane: paneSchema.nullable(),
  /** It has been seen in `pane`. Until then that is only what its variables say, and they leak. */
  inPane: z.boolean(),
  projects: z.array(z.string()),
  seenAt: z.number(),
  /** Why it is gone. */
  gone: z.string().nullable(),
  /** By project, the commander that came after it had gone. */
  heirs: z.record(z.string(), z.string()),
});
export type CommanderRecord = z.infer<typeof commanderSchema>;

/** What one command shows of its commander. */
export type DetectedCommander = Omit<CommanderRecord, "projects" | "seenAt" | "gone" | "heirs">;
