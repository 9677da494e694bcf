import { createHash } from "node:crypto";
import { z } from "zod";
import { errorMessage } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import type { Fate, Inbox, Letter, Posted, Seat } from "../commander.ts";
import { callService, NotSent } from "./commander-api.ts";
import { isRefusal, type Method, Refusal } from "./connection.ts";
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

  async post(seat: Seat, letter: Letter): Promise<Posted> {
    try {
      await this.#prompt(seat, letter);
      return { kind: "accepted" };
    } catch (error) {
      const reason = errorMessage(error);
      if (error instanceof NotSent) return { kind: "refused", reason };
      if (isMissing(error, "Session")) return { kind: "gone", reason: "its session was deleted" };
      // A service that answered with an error has finished with the request, and can say whether it kept the message.
      const fate = error instanceof Refusal ? await this.check(seat, letter.id).catch(() => undefined) : undefined;
      if (fate === "absent") return { kind: "refused", reason };
      return fate ? { kind: "accepted" } : { kind: "unsure", reason };
    }
  }

  async check(seat: Seat, id: string): Promise<Fate> {
    if (await this.#isDelivered(seat, id)) return "delivered";
    const inbox = await this.#call(seat, "GET", "/inbox").catch(unlessDeleted);
    const item = readReply("/inbox", inboxSchema, inbox ?? { data: [] }).data.find(
      (it) => it.id === messageId(seat, id),
    );
    // It may have left the queue between the two questions.
    if (!item) return (await this.#isDelivered(seat, id)) ? "delivered" : "absent";
    const active = await callService({ places: seat.places, log: this.#log }, "GET", "/session/active");
    // Interrupting a turn parks what is queued behind it, until it is posted again.
    if (!isActive(active, seat.session)) {
      await this.#prompt(seat, { id, text: item.payload?.text ?? "" });
    }
    return "queued";
  }

  async recall(seat: Seat, id: string): Promise<Fate> {
    // This succeeds even when it comes too late.
    await this.#call(seat, "DELETE", `/inbox/${messageId(seat, id)}`).catch(unlessDeleted);
    return (await this.#isDelivered(seat, id)) ? "delivered" : "absent";
  }

  watch(seat: Seat, onChange: () => void): () => void {
    return serviceFor(seat.places, this.#log).follow({
      connected: onChange,
      event({ type, data }) {
        const matters = /^session\.(deleted|inbox\.(delivered|cancelled)|execution\.(interrupted|failed))$/.test(type);
        if (matters && "sessionID" in data && data.sessionID === seat.session) onChange();
      },
    });
  }

  #prompt(seat: Seat, { id, text }: Letter): Promise<unknown> {
    return this.#call(seat, "POST", "/prompt", { id: messageId(seat, id), text, delivery: "queue" });
  }

  #isDelivered(seat: Seat, id: string): Promise<boolean> {
    return this.#call(seat, "GET", `/message/${messageId(seat, id)}`).then(
      () => true,
      (error) => (isMissing(error, "Message") ? false : (unlessDeleted(error) ?? false)),
    );
  }

  #call({ places, session }: Seat, method: Method, path: string, body?: object): Promise<unknown> {
    return callService({ places, log: this.#log }, method, sessionPath(session) + path, body);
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
  return isRefusal(error, 404) && error.tag === `${what}NotFoundError`;
}

function unlessDeleted(error: unknown): undefined {
  if (!isMissing(error, "Session")) throw error;
}

/** OpenCode refuses an id that another session has used. */
function messageId({ session }: Seat, id: string): string {
  return `msg_vx_${createHash("sha256").update(`${id} ${session}`).digest("hex").slice(0, 24)}`;
}
