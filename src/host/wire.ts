// What the sentinel and a worker in another process say to each other, as one line of JSON for each message.
import { z } from "zod";
import type { HostEvent, WorkerCalls } from "./host.ts";

/** The largest piece of a file in one message. */
export const CHUNK_BYTES = 1024 * 1024;

/** One file, folder or link of an upload. A file comes in pieces, of which the first has `offset` 0. */
export type UploadedEntry =
  | { kind: "folder" }
  | { kind: "link"; target: string }
  | { kind: "file"; offset: number; data: string; mode: number; modifiedAt: number };

/** The calls by which files cross the pipe. */
export interface FileCalls {
  /** Where an upload goes, and whether it is there already. `key` changes with its content. */
  beginUpload(request: { owner: string; key: string; name: string }): Promise<{ path: string; isComplete: boolean }>;
  writeEntry(request: { path: string; entry: UploadedEntry }): Promise<void>;
  finishUpload(request: { path: string }): Promise<void>;
  /** In base64, and empty at the file's end. */
  readChunk(request: { path: string; offset: number }): Promise<string>;
}

export type PipeCalls = WorkerCalls & FileCalls;

/** Both ends are the same build, so only the envelope is checked. */
export const requestSchema = z.union([
  z.object({ id: z.number(), call: z.string(), request: z.looseObject({}) }),
  z.object({ id: z.number(), abort: z.literal(true) }),
]);
export type PipeRequest = z.infer<typeof requestSchema>;

export const replySchema = z.union([
  z.object({ event: z.custom<HostEvent>((value) => typeof value === "object" && value !== null) }),
  z.object({ id: z.number(), progress: z.string() }),
  z.object({ id: z.number(), error: z.object({ code: z.string(), message: z.string(), hint: z.string() }) }),
  z.object({ id: z.number(), result: z.json() }),
]);
export type PipeReply = z.infer<typeof replySchema>;
