import type { Log } from "../../base/log.ts";
import { pidExists } from "../../base/pid.ts";
import { renderTemplate } from "../../base/template.ts";
import { isActive, sessionPath } from "./commander-inbox.ts";
import type { Service } from "./service.ts";

/** A service resumes sessions as it starts. A turn that begins later is the person's own doing. */
const STARTUP = 5000;

/**
 * A service that starts takes every session that is mid-turn for one that a crash cut off, and runs it on. That includes
 * a `--standalone` commander whose own `vx dispatch` starts the service, and OpenCode has no way to turn it off. So vx
 * ends that second, unseen turn, and tells the model that its command was not aborted after all.
 *
 * `server` is the process of the private server that really runs the session. Returns the function that ends the watch.
 */
export function guardAgainstTakeover(service: Service, session: string, server: number, log: Log): () => void {
  let knownService = service.address()?.pid;
  let until = 0;
  const report = (error: unknown): void => log.problem("Cannot keep the OpenCode service out of a session", error);

  async function undo(): Promise<void> {
    if (Date.now() > until) return;
    until = 0;
    await service.send("POST", `${sessionPath(session)}/interrupt`);
    const note = { text: renderTemplate("takeover"), description: "The OpenCode service started", resume: false };
    await service.send("POST", `${sessionPath(session)}/synthetic`, note);
  }

  const stop = service.follow({
    connected() {
      if (!pidExists(server)) return stop();
      if (service.address()?.pid === knownService) return;
      knownService = service.address()?.pid;
      until = Date.now() + STARTUP;
      service
        .send("GET", "/session/active")
        .then((reply) => (isActive(reply, session) ? undo() : undefined))
        .catch(report);
    },
    event({ type, data }) {
      if (type !== "session.execution.started") return;
      if (!pidExists(server)) stop();
      else if (data.sessionID === session) undo().catch(report);
    },
  });
  return stop;
}
