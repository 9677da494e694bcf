import type { Environment } from "../../environment.ts";
import type { DriverDeps, SoldierDriver } from "../soldier.ts";
import { isAway } from "./connection.ts";
import { Exits } from "./exits.ts";
import { ensureService, findOpenCode, withService } from "./launcher.ts";
import { Locations } from "./locations.ts";
import { Models } from "./models.ts";
import { type Service, serviceFor } from "./service.ts";
import { type Garrison, OpenCodeSoldier } from "./soldier.ts";
import { Stops } from "./stops.ts";

export function createDriver(deps: DriverDeps): SoldierDriver {
  const { log } = deps;
  const stops = new Stops(deps);
  const exits = new Exits();
  const garrisons = new Map<Service, Garrison>();
  const garrisonOf = (env: Environment): Garrison => {
    const service = serviceFor(env, log);
    const garrison = garrisons.get(service) ?? {
      service,
      stops,
      exits,
      log,
      models: new Models(service),
      locations: new Locations(service),
    };
    garrisons.set(service, garrison);
    return garrison;
  };

  return {
    capabilities: { sharedUi: true, temperature: false },

    async ready({ env }) {
      findOpenCode(env);
      await ensureService(garrisonOf(env).service, env);
    },

    cannotEnforce: () => undefined,

    models({ env, directory }, options) {
      const { service, models } = garrisonOf(env);
      return withService(service, env, () => models.catalogue(directory, options?.fresh));
    },

    open: (spec, report) => new OpenCodeSoldier(spec, garrisonOf(spec.places), report),

    async warm({ env, directory }) {
      const { service, locations } = garrisonOf(env);
      if (!service.address()) return;
      try {
        await Promise.all([locations.refresh(directory), locations.unloadRemoved()]);
        await Promise.all([locations.load(directory), exits.findAhead(directory, env)]);
      } catch (error) {
        if (!isAway(error)) throw error;
      }
    },
  };
}
