import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import type { Log } from "../../base/log.ts";
import type { Relative } from "../../process/ancestry.ts";
import type { CommanderAdapter, EnvMarker, SessionAddress, SessionInfo } from "../commander.ts";
import type { DriverDeps } from "../soldier.ts";
import { callService } from "./commander-api.ts";
import { isMissing, ServiceInbox, sessionPath } from "./commander-inbox.ts";
import { readScreen } from "./commander-screen.ts";
import { guardAgainstTakeover } from "./commander-takeover.ts";
import { readReply, serviceFor } from "./service.ts";
import { sessionSchema } from "./wire.ts";

const titledSchema = sessionSchema.extend({ title: z.string().optional() });
const replySchema = z.object({ data: titledSchema });
type TitledSession = z.infer<typeof titledSchema>;

export function createCommander({ log }: DriverDeps): CommanderAdapter {
  return new OpenCodeCommander(log);
}

class OpenCodeCommander implements CommanderAdapter {
  readonly inbox: ServiceInbox;
  readonly readScreen = readScreen;
  readonly #log: Log;
  /** By session, the function that stops its takeover guard. */
  readonly #guards = new Map<string | null, () => void>();
  /** By session, its top-level ancestor session. */
  readonly #roots = new Map<string, string>();
  /** By session, the terminal title that last matched it. While that stays, the service need not be asked. */
  readonly #titles = new Map<string | null, string>();

  constructor(log: Log) {
    this.#log = log;
    this.inbox = new ServiceInbox(log);
  }

  async describeSession(
    marker: EnvMarker,
    pathVariables: Environment,
    harnessProcess: Relative | undefined,
  ): Promise<SessionInfo> {
    // Under 1.x, a session variable can only have leaked from a 2.x that started it.
    const session = harnessProcess && harnessProcess.pid === marker.pid ? null : marker.session;
    const isService =
      !harnessProcess ||
      harnessProcess.commandLine.includes(" --service") ||
      harnessProcess.pid === serviceFor(pathVariables, this.#log).address()?.pid;
    this.#guards.get(session)?.();
    this.#guards.delete(session);
    if (isService)
      return { session: session && (await this.#root(session, pathVariables)), isShared: true, noInbox: null };
    if (session)
      this.#guards.set(
        session,
        guardAgainstTakeover(serviceFor(pathVariables, this.#log), session, harnessProcess.pid, this.#log),
      );
    // A private server shares the service's database, so a post would succeed and run where the person never sees it.
    const noInbox = "it runs outside the OpenCode service (1.x, --standalone or --server)";
    return { session, isShared: false, noInbox };
  }

  async hasTitle(address: SessionAddress, title: string): Promise<boolean | undefined> {
    if (this.#titles.get(address.session) === title) return true;
    const own = (await this.#direct(address).catch(() => undefined))?.title;
    if (!own) return undefined;
    const shown = /^OC \| (.*?)(…|\.\.\.)?$/.exec(title);
    // The home screen has this title, but so has a session whose own is still being made.
    if (!shown) return title === "OpenCode" && this.#titles.has(address.session) ? false : undefined;
    // A terminal may change or drop what is not a letter.
    const [whole = "", start = ""] = [own, shown[1]].map((text) => text?.replace(/[^\p{L}\p{N}]/gu, ""));
    const matches = shown[2] ? whole.startsWith(start) : whole === start;
    if (matches) this.#titles.set(address.session, title);
    return matches;
  }

  isDeleted(address: SessionAddress): Promise<boolean> {
    return this.#direct(address).then(
      () => false,
      (error) => isMissing(error, "Session"),
    );
  }

  async model(address: SessionAddress): Promise<string | undefined> {
    const model = (await this.#direct(address).catch(() => undefined))?.model;
    const variant = model?.variant && model.variant !== "default" ? `#${model.variant}` : "";
    return model && `${model.providerID}/${model.id}${variant}`;
  }

  /** The top-level session, since a subagent's commands count as its commander's. */
  async #root(session: string, pathVariables: Environment): Promise<string> {
    const known = this.#roots.get(session);
    if (known) return known;
    const path = sessionPath(session);
    const found = await callService({ pathVariables, log: this.#log }, "GET", path)
      .then((reply) => readReply(path, replySchema, reply).data)
      .catch(() => undefined);
    const root = found?.parentID ? await this.#root(found.parentID, pathVariables) : session;
    if (found) this.#roots.set(session, root);
    return root;
  }

  /** Reads the session over HTTP only. For lookups that are not worth falling back to `opencode api`. */
  #direct({ pathVariables, session }: SessionAddress): Promise<TitledSession> {
    return serviceFor(pathVariables, this.#log).get(sessionPath(session), titledSchema);
  }
}
