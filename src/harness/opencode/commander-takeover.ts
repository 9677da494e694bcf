import type { Log } from "../../log.ts";
import { pidExists } from "../../process/ancestry.ts";
import { renderTemplate } from "../../template.ts";
import { activeSchema, sessionPath } from "./commander-inbox.ts";
import { readReply, type Service } from "./service.ts";

/** Longer than a commander is recognised without a new look, plus the time that a service may take to start. */
const WATCH = 120_000;
/** A service resumes sessions as it starts. A turn that begins later is the person's own doing. */
const STARTUP = 5000;

/**
 * A service that starts takes every session that is mid-turn for one that a crash cut off, and runs it on. That includes
 * a `--standalone` commander whose own `vx dispatch` starts the service, and OpenCode has no way to turn it off. So vx
 * ends that second, unseen turn, and tells the model that its command was not aborted after all.
 */
export class TakeoverGuard {
  readonly #log: Log;
  readonly #guarded = new Map<string, NodeJS.Timeout>();

  constructor(log: Log) {
    this.#log = log;
  }

  /** `server` is the process of the private server that really runs the session. */
  guard(service: Service, session: string, server: number): void {
    if (service.address() || this.#guarded.get(session)?.refresh()) return;
    const stop = (): boolean => {
      unfollow();
      clearTimeout(this.#guarded.get(session));
      return this.#guarded.delete(session);
    };
    const undo = async (): Promise<void> => {
      if (!stop() || !pidExists(server)) return;
      await service.send("POST", `${sessionPath(session)}/interrupt`);
      const note = { text: renderTemplate("takeover"), description: "vx started the OpenCode service", resume: false };
      await service.send("POST", `${sessionPath(session)}/synthetic`, note);
    };
    const look = async (): Promise<void> => {
      const active = readReply("/session/active", activeSchema, await service.send("GET", "/session/active")).data;
      if (Object.hasOwn(active, session)) await undo();
    };
    const report = (error: unknown): void =>
      this.#log.problem("Cannot keep the OpenCode service out of a session", error);
    const unfollow = service.follow({
      connected: () => {
        clearTimeout(this.#guarded.get(session));
        this.#guarded.set(session, setTimeout(stop, STARTUP).unref());
        look().catch(report);
      },
      event: ({ type, data }) =>
        void (type === "session.execution.started" && data.sessionID === session && undo().catch(report)),
    });
    this.#guarded.set(session, setTimeout(stop, WATCH).unref());
  }
}
