// Reading and stopping one soldier's session, together with the sessions of its subagents.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { VxError } from "../../base/error.ts";
import type { PendingRequest } from "./asks.ts";
import { isHttpError } from "./connection.ts";
import { readReply, type Service } from "./service.ts";
import {
  formSchema,
  inDirectory,
  messageSchema,
  permissionSchema,
  type Session,
  sessionSchema,
  shellSchema,
  type WireMessage,
} from "./wire.ts";

export interface SessionRef {
  id: string;
  directory: string;
}

/** Everything that is running. `family` is the soldier's own session, followed by those of its subagents. */
export interface Work {
  family: Session[];
  running: string[];
  shells: string[];
}

export interface Snapshot extends Work {
  requests: PendingRequest[];
  /** The ids of messages that the model has yet to see, oldest first. */
  inbox: string[];
  /** The id of the last message from vx that the model has seen. */
  delivered: string | undefined;
  newest: WireMessage[];
}

/** How long the service may take to tell a session that its background work has ended, which starts another turn. */
export const BACKGROUND_NOTICE_DELAY = 150;
const HALT_ROUNDS = 20;

const idsSchema = z.array(z.object({ id: z.string() }));
const directoriesSchema = z.array(z.object({ directory: z.string() }));

/** OpenCode wants a message's id to be unique across all sessions. */
export function messagePrefix(sessionId: string): string {
  return `${sessionId.replace(/^ses/, "msg")}_`;
}

/** Rejects with a 404 if the session does not exist. */
export async function readSnapshot(service: Service, ref: SessionRef): Promise<Snapshot> {
  const path = `/session/${ref.id}`;
  // The inbox is read before the history, so that a message moving between them is seen twice and never missed.
  const inbox = await service.get(`${path}/inbox`, idsSchema);
  const work = await readWork(service, ref);
  const [requests, delivered, newest] = await Promise.all([
    Promise.all(work.running.map((id) => readPendingRequests(service, id))),
    lastDelivered(service, ref.id),
    service.get(`${path}/message?order=desc&limit=20`, z.array(messageSchema)),
  ]);
  return { ...work, requests: requests.flat(), inbox: inbox.map(({ id }) => id), delivered, newest };
}

/** Ends the session's turn, its subagents and its background shells, and the turns that their ends set off. */
export async function haltSession(service: Service, ref: SessionRef): Promise<void> {
  for (let round = 0; round < HALT_ROUNDS; round++) {
    const { running, shells } = await readWork(service, ref);
    if (running.length + shells.length === 0) return;
    await Promise.all(
      shells.map((id) => unlessGone(service.send("DELETE", `/shell/${id}${inDirectory(ref.directory)}`))),
    );
    for (const id of new Set([...running.toReversed(), ref.id])) {
      await unlessGone(service.send("POST", `/session/${id}/interrupt`));
    }
    if (round > 0 || shells.length > 0 || running.some((id) => id !== ref.id)) await sleep(BACKGROUND_NOTICE_DELAY);
  }
  throw new VxError("opencode_busy", `OpenCode's session ${ref.id} would not stop.`, {
    hint: `Open it with \`opencode -s ${ref.id}\` and stop it there.`,
  });
}

export async function* readPages<T>(
  service: Service,
  path: string,
  order: "asc" | "desc",
  schema: z.ZodType<T>,
): AsyncGenerator<T> {
  const limit = 100;
  const pageSchema = z.object({ data: z.array(schema), cursor: z.object({ next: z.string().nullish() }) });
  const base = `${path}${path.includes("?") ? "&" : "?"}limit=${limit}`;
  for (let from = `order=${order}`; ; ) {
    const { data, cursor } = readReply(path, pageSchema, await service.send("GET", `${base}&${from}`));
    yield* data;
    if (!cursor.next || data.length < limit) return;
    from = `cursor=${encodeURIComponent(cursor.next)}`;
  }
}

/** Undefined where what was asked about does not exist, or no longer does. */
export async function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isHttpError(error, 404)) return undefined;
    throw error;
  }
}

async function readWork(service: Service, { id, directory }: SessionRef): Promise<Work> {
  const shells = await readShells(service, directory);
  const [active, own, descendants] = await Promise.all([
    service.get("/session/active", z.record(z.string(), z.unknown())),
    service.get(`/session/${id}`, sessionSchema),
    readDescendants(service, id),
  ]);
  const family = [own, ...descendants];
  const ids = family.map((session) => session.id);
  return {
    family,
    running: ids.filter((member) => member in active),
    shells: shells.filter(({ metadata }) => ids.includes(metadata.sessionID ?? "")).map((shell) => shell.id),
  };
}

async function readShells(service: Service, directory: string): Promise<z.infer<typeof shellSchema>[]> {
  // Asking about a directory makes the service load it, and one that is not loaded runs nothing.
  const loaded = directoriesSchema.safeParse(await unlessGone(service.send("GET", "/debug/location"))).data;
  if (loaded?.every((location) => location.directory !== directory)) return [];
  return (await unlessGone(service.get(`/shell${inDirectory(directory)}`, z.array(shellSchema)))) ?? [];
}

async function readDescendants(service: Service, id: string): Promise<Session[]> {
  const children: Session[] = [];
  for await (const child of readPages(service, `/session?parentID=${id}`, "asc", sessionSchema)) children.push(child);
  const below = await Promise.all(children.map((child) => readDescendants(service, child.id)));
  return [...children, ...below.flat()];
}

async function readPendingRequests(service: Service, id: string): Promise<PendingRequest[]> {
  const [permissions = [], forms = []] = await Promise.all([
    unlessGone(service.get(`/session/${id}/permission`, z.array(permissionSchema))),
    unlessGone(service.get(`/session/${id}/form`, z.array(formSchema))),
  ]);
  return [...permissions.map((permission) => ({ permission })), ...forms.map((form) => ({ form, answers: {} }))];
}

async function lastDelivered(service: Service, id: string): Promise<string | undefined> {
  // The person may have written to the session since.
  for await (const message of readPages(service, `/session/${id}/message?type=user`, "desc", idsSchema.element)) {
    if (message.id.startsWith(messagePrefix(id))) return message.id;
  }
  return undefined;
}
