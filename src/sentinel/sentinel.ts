import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Problem } from "../base/error.ts";
import { createLog } from "../base/file-log.ts";
import { build } from "../base/installation.ts";
import { socketPath } from "../protocol/address.ts";
import type { Methods } from "../protocol/methods.ts";
import type { Handlers, Invoke } from "./call.ts";
import { campaignHandlers } from "./handlers/campaigns.ts";
import { landingHandlers } from "./handlers/landing.ts";
import { readHandlers } from "./handlers/reading.ts";
import { rosterHandlers } from "./handlers/roster.ts";
import { setupHandlers } from "./handlers/setup.ts";
import { shippingHandlers } from "./handlers/shipping.ts";
import { taskHandlers } from "./handlers/tasks.ts";
import { wakeHandlers } from "./handlers/wakes.ts";
import { webHandlers } from "./handlers/web.ts";
import { whenIdle, whenRemoved, whenReplaced } from "./lifetime.ts";
import { createRouter } from "./router.ts";
import { Server } from "./server.ts";
import { createServices, isBusy, startServices } from "./services.ts";
import { Site } from "./web/site.ts";

/** Any exit code but 0 and EXIT_FATAL has the parent start the sentinel again. */
const EXIT_RESTART = 75;
/** How long commands under way get to finish. All of them survive being cut off. */
const LEAVING_TIME = 5000;

const STOPPED: Problem = {
  code: "sentinel_stopped",
  message: "The sentinel was stopped.",
  hint: "Run the command again to start it. Soldiers keep working meanwhile.",
};

export async function runSentinel(home: string, lock: string): Promise<void> {
  const log = createLog(join(home, "sentinel.log"));
  process.on("unhandledRejection", (error) => log.problem("A background job failed", error));
  process.on("uncaughtException", (error) => {
    log.problem("The sentinel crashed", error);
    process.exit(1);
  });

  const startedAt = new Date().toISOString();
  const services = createServices(home, log);
  const invoke: Invoke = (request, client) => route(request, client);
  const site = new Site(services, invoke);
  const server = new Server(invoke, log);

  let isLeaving = false;
  const leave = async (why: string, exitCode: number, farewell?: Problem): Promise<void> => {
    if (isLeaving) return;
    isLeaving = true;
    log.info(`Leaving: ${why}`);
    try {
      await Promise.race([server.close(farewell), delay(LEAVING_TIME)]);
      services.tasks.close();
      services.wakes.close();
      services.ledger.flush();
      services.camps.spares.stop();
      await Promise.race([services.host.close(), delay(LEAVING_TIME)]);
    } finally {
      process.exit(exitCode);
    }
  };

  const handlers: Handlers<Methods> = {
    ...readHandlers(services),
    ...taskHandlers(services),
    ...wakeHandlers(services),
    ...setupHandlers(services),
    ...rosterHandlers(services),
    ...landingHandlers(services),
    ...shippingHandlers(services),
    ...campaignHandlers(services),
    ...webHandlers(services, site),
    sentinelFacts: () => ({
      pid: process.pid,
      ...build,
      startedAt,
      home,
      openTasks: services.tasks.open().length,
      heldWakes: services.wakes.held().length,
    }),
    sentinelStop: () => {
      setImmediate(() => leave("stopped", 0, STOPPED));
      return { pid: process.pid };
    },
  };
  const route = createRouter(services, handlers);

  startServices(services);
  site.start();
  const socket = socketPath(home);
  await server.listen(socket);
  log.info("Started", { version: build.version });

  server.outdated.add(() => leave("a newer vx called", 0));
  whenReplaced(() => leave("vx was replaced", EXIT_RESTART));
  whenRemoved(socket, () => leave("its socket was removed", EXIT_RESTART));
  // Without its lock it is no longer the only writer, so it writes nothing more.
  whenRemoved(lock, () => process.exit(EXIT_RESTART));
  whenIdle({ isBusy: () => isBusy(services) || server.busy || site.busy, lastUsed: () => server.lastUsed }, () =>
    leave("idle", 0),
  );
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => leave(signal, 0, STOPPED));
}
