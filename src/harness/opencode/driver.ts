import type { Environment } from "../../base/environment.ts";
import type { DriverDeps, SoldierDriver } from "../soldier.ts";
import { isUnavailable } from "./connection.ts";
import { EscapingLinks } from "./escaping-links.ts";
import { ensureService, findOpenCode, withService } from "./launcher.ts";
import { Locations } from "./locations.ts";
import { Models } from "./models.ts";
import { type Service, serviceFor } from "./service.ts";
import { SessionStopper } from "./session-stopper.ts";
import { OpenCodeSoldier, type SharedService } from "./soldier.ts";

export function createDriver(deps: DriverDeps): SoldierDriver {
  const { log } = deps;
  const stopper = new SessionStopper(deps);
  const escapingLinks = new EscapingLinks();
  const sharedServices = new Map<Service, SharedService>();
  const sharedServiceOf = (env: Environment): SharedService => {
    const service = serviceFor(env, log);
    const shared = sharedServices.get(service) ?? {
      service,
      stopper,
      escapingLinks,
      log,
      models: new Models(service),
      locations: new Locations(service),
    };
    sharedServices.set(service, shared);
    return shared;
  };

  return {
    capabilities: { sharedUi: true, temperature: false },

    async ready({ env }) {
      findOpenCode(env);
      await ensureService(sharedServiceOf(env).service, env);
    },

    cannotEnforce: () => undefined,

    models({ env, directory }, options) {
      const { service, models } = sharedServiceOf(env);
      return withService(service, env, () => models.catalogue(directory, options?.fresh));
    },

    open: (spec, report) => new OpenCodeSoldier(spec, sharedServiceOf(spec.pathVariables), report),

    async warm({ env, directory }) {
      const { service, locations } = sharedServiceOf(env);
      if (!service.address()) return;
      try {
        await Promise.all([locations.refresh(directory), locations.unloadRemoved()]);
        await Promise.all([locations.load(directory), escapingLinks.scanAhead(directory, env)]);
      } catch (error) {
        if (!isUnavailable(error)) throw error;
      }
    },
  };
}
