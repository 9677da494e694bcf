import { createHash } from "node:crypto";
import { z } from "zod";
import { errorMessage } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import type { Inbox, InboxMessage, MessageStatus, PostResult, SessionAddress } from "../commander.ts";
import { callService, NotSent } from "./commander-api.ts";
import { HttpError, isHttpError, type Method } from "./connection.ts";
import { readReply, serviceFor } from "./service.ts";

const inboxSchema = z.object({
  data: z.array(z.object({ id: z.string(), payload: z.object({ text: z.string().optional() }).optional() })),
});
const activeSchema = z.object({ data: z.record(z.string(), z.unknown()) });

/** The session's own queue in the OpenCode service. */
export class ServiceInbox implements Inbox {
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  async post(address: SessionAddress, message: InboxMessage): Promise<PostResult> {
    try {
      await this.#prompt(address, message);
      return { kind: "accepted" };
    } catch (error) {
      const reason = errorMessage(error);
      if (error instanceof NotSent) return { kind: "refused", reason };
      if (isMissing(error, "Session")) return { kind: "gone", reason: "its session was deleted" };
      // A service that answered with an error has finished with the request, and can say whether it kept the message.
      const status =
        error instanceof HttpError ? await this.check(address, message.id).catch(() => undefined) : undefined;
      if (status === "absent") return { kind: "refused", reason };
      return status ? { kind: "accepted" } : { kind: "unsure", reason };
    }
  }

  async check(address: SessionAddress, id: string): Promise<MessageStatus> {
    if (await this.#isDelivered(address, id)) return "delivered";
    const inbox = await this.#call(address, "GET", "/inbox").catch(unlessDeleted);
    const item = readReply("/inbox", inboxSchema, inbox ?? { data: [] }).data.find(
      (it) => it.id === messageId(address, id),
    );
    // It may have been delivered between the two requests.
    if (!item) return (await this.#isDelivered(address, id)) ? "delivered" : "absent";
    const active = await callService(
      { pathVariables: address.pathVariables, log: this.#log },
      "GET",
      "/session/active",
    );
    // Interrupting a turn parks what is queued behind it, until it is posted again.
    if (!isActive(active, address.session)) {
      await this.#prompt(address, { id, text: item.payload?.text ?? "" });
    }
    return "queued";
  }

  async cancel(address: SessionAddress, id: string): Promise<MessageStatus> {
    // This succeeds even when it comes too late.
    await this.#call(address, "DELETE", `/inbox/${messageId(address, id)}`).catch(unlessDeleted);
    return (await this.#isDelivered(address, id)) ? "delivered" : "absent";
  }

  watch(address: SessionAddress, onChange: () => void): () => void {
    return serviceFor(address.pathVariables, this.#log).follow({
      connected: onChange,
      event({ type, data }) {
        const matters = /^session\.(deleted|inbox\.(delivered|cancelled)|execution\.(interrupted|failed))$/.test(type);
        if (matters && "sessionID" in data && data.sessionID === address.session) onChange();
      },
    });
  }

  #prompt(address: SessionAddress, { id, text }: InboxMessage): Promise<unknown> {
    return this.#call(address, "POST", "/prompt", { id: messageId(address, id), text, delivery: "queue" });
  }

  #isDelivered(address: SessionAddress, id: string): Promise<boolean> {
    return this.#call(address, "GET", `/message/${messageId(address, id)}`).then(
      () => true,
      (error) => (isMissing(error, "Message") ? false : (unlessDeleted(error) ?? false)),
    );
  }

  #call({ pathVariables, session }: SessionAddress, method: Method, path: string, body?: object): Promise<unknown> {
    return callService({ pathVariables, log: this.#log }, method, sessionPath(session) + path, body);
  }
}

export function sessionPath(session: string | null): string {
  return `/session/${encodeURIComponent(session ?? "")}`;
}

/** Whether a reply to `GET /session/active` lists the session. */
export function isActive(reply: unknown, session: string | null): boolean {
  return Object.hasOwn(readReply("/session/active", activeSchema, reply).data, session ?? "");
}

export function isMissing(error: unknown, what: "Session" | "Message"): boolean {
  return isHttpError(error, 404) && error.tag === `${what}NotFoundError`;
}

function unlessDeleted(error: unknown): undefined {
  if (!isMissing(error, "Session")) throw error;
}

/** OpenCode refuses an id that another session has used. */
function messageId({ session }: SessionAddress, id: string): string {
  return `msg_vx_${createHash("sha256").update(`${id} ${session}`).digest("hex").slice(0, 24)}`;
}
