import { z } from "zod";
import type { Environment } from "../../environment.ts";
import type { Log } from "../../log.ts";
import type { Relative } from "../../process/ancestry.ts";
import type { CommanderAdapter, Seat, Seating } from "../commander.ts";
import type { DriverDeps } from "../soldier.ts";
import { callService } from "./commander-api.ts";
import { isMissing, ServiceInbox, sessionPath } from "./commander-inbox.ts";
import { readScreen } from "./commander-screen.ts";
import { TakeoverGuard } from "./commander-takeover.ts";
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
  readonly #takeovers: TakeoverGuard;
  /** By session, the terminal title that last matched it. While that stays, the service need not be asked. */
  readonly #titles = new Map<string | null, string>();

  constructor(log: Log) {
    this.#log = log;
    this.#takeovers = new TakeoverGuard(log);
    this.inbox = new ServiceInbox(log);
  }

  async seat(session: string | null, places: Environment, host: Relative | undefined): Promise<Seating> {
    const isService =
      !host || host.commandLine.includes(" --service") || host.pid === serviceFor(places, this.#log).address()?.pid;
    if (isService) return { session: session && (await this.#root(session, places)), isShared: true, noInbox: null };
    if (session) this.#takeovers.guard(serviceFor(places, this.#log), session, host.pid);
    // A private server shares the service's database, so a post would succeed and run where the person never sees it.
    const noInbox = "it runs outside the OpenCode service (1.x, --standalone or --server)";
    return { session, isShared: false, noInbox };
  }

  async hasTitle(seat: Seat, title: string): Promise<boolean | undefined> {
    if (this.#titles.get(seat.session) === title) return true;
    const own = (await this.#direct(seat).catch(() => undefined))?.title;
    if (!own) return undefined;
    const shown = /^OC \| (.*?)(…|\.\.\.)?$/.exec(title);
    // The home screen has this title, but so has a session whose own is still being made.
    if (!shown) return title === "OpenCode" && this.#titles.has(seat.session) ? false : undefined;
    const matches = shown[2] ? own.startsWith(shown[1] ?? "") : own.trim() === shown[1];
    if (matches) this.#titles.set(seat.session, title);
    return matches;
  }

  isDeleted(seat: Seat): Promise<boolean> {
    return this.#direct(seat).then(
      () => false,
      (error) => isMissing(error, "Session"),
    );
  }

  async model(seat: Seat): Promise<string | undefined> {
    const model = (await this.#direct(seat).catch(() => undefined))?.model;
    const variant = model?.variant && model.variant !== "default" ? `#${model.variant}` : "";
    return model && `${model.providerID}/${model.id}${variant}`;
  }

  /** A subagent's commands are its commander's. */
  async #root(session: string, places: Environment): Promise<string> {
    const path = sessionPath(session);
    const parent = await callService({ places, log: this.#log }, "GET", path)
      .then((reply) => readReply(path, replySchema, reply).data.parentID)
      .catch(() => undefined);
    return parent ? this.#root(parent, places) : session;
  }

  /** For what is not worth starting a program. */
  #direct({ places, session }: Seat): Promise<TitledSession> {
    return serviceFor(places, this.#log).get(sessionPath(session), titledSchema);
  }
}
