import { join } from "node:path";
import { z } from "zod";
import { type Origin, originSchema } from "../../project/environments.ts";
import type { PageAddress } from "../../protocol/web.ts";
import { Records } from "../../store/records.ts";
import type { Invoke } from "../call.ts";
import type { Services } from "../services.ts";
import type { WebServer } from "./server.ts";

const siteSchema = z.object({
  /** Kept, with the secret, so that open pages find the next sentinel. */
  port: z.number(),
  secret: z.string(),
  usedAt: z.number(),
  /** By project: whose environment its muster's actions run in. */
  musters: z.record(z.string(), originSchema),
});
type SiteRecord = z.infer<typeof siteSchema>;

const DAY = 86_400_000;
/** After this long without a page, a new sentinel leaves the port closed. */
const REOPEN_WITHIN = 14 * DAY;

/** The pages on loopback. The server is loaded when first needed. */
export class Site {
  readonly #services: Services;
  readonly #invoke: Invoke;
  readonly #records: Records<SiteRecord>;
  #record: SiteRecord | undefined;
  #starting: Promise<WebServer> | undefined;
  #server: WebServer | undefined;

  /** `invoke` runs any of the protocol's methods, as the CLI would. */
  constructor(services: Services, invoke: Invoke) {
    this.#services = services;
    this.#invoke = invoke;
    this.#records = new Records(join(services.home, "web"), siteSchema, services.log);
  }

  /** Listens again if pages may still be open. */
  start(): void {
    this.#record = this.#records.read("site");
    if (!this.#record || Date.now() - this.#record.usedAt > REOPEN_WITHIN) return;
    this.#listen().catch((error) => this.#services.log.problem("The pages cannot be served", error));
  }

  get busy(): boolean {
    return this.#server?.busy ?? false;
  }

  async address(page: "forum" | "muster", id: string, origin?: Origin): Promise<PageAddress> {
    const server = await this.#listen();
    this.#remember(server, origin && { [id]: origin });
    return server.address(page, id);
  }

  #listen(): Promise<WebServer> {
    this.#starting ??= import("./server.ts")
      .then(async ({ WebServer }) => {
        const server = new WebServer({
          services: this.#services,
          invoke: this.#invoke,
          musterOrigin: (projectId) => this.#record?.musters[projectId],
          used: () => this.#remember(server),
        });
        await server.listen(this.#record);
        this.#server = server;
        return server;
      })
      .catch((error) => {
        this.#starting = undefined;
        throw error;
      });
    return this.#starting;
  }

  #remember({ port, secret }: WebServer, musters?: SiteRecord["musters"]): void {
    const before = this.#record;
    if (!musters && before?.secret === secret && Date.now() - before.usedAt < DAY) return;
    const record = { port, secret, usedAt: Date.now(), musters: { ...before?.musters, ...musters } };
    this.#records.write("site", record);
    this.#record = record;
  }
}
